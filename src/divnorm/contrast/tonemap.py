"""Tone mapping: the normalized representation of log luminance, with strong contrast reduced."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.contrast.normalized import Normalized, boost_curve, check_gamma
from divnorm.contrast.pyramid import Plane, Rows, assemble, for_strips
from divnorm.contrast.radiance import STOP, black_level, luminance, sample
from divnorm.contrast.rgb_space import linear_to_srgb, srgb_to_linear
from divnorm.pixels import PixelFormat, black_and_white, check_layout, finite_extremes

# Light up to this many times black has little colour.
_COLOURLESS = 8
# Eq. 15, with the σ that stays as it is.
_EPSILON = 0.3
_TAU = 20.0
# Differences between regions are compressed once the picture spans more than these stops.
_EASY_STOPS = 3.0
_RANGE_STRENGTH = 1.7
_PULL = 30.0
# The display shows at least these stops, and its curve bends towards this mean sRGB value.
_LEAST_STOPS = 5.0
_MEAN = 0.43
_BENDS = 0.625, 1.25
_SATURATION = 0.8


def tonemap(
    radiance: ArrayLike, *, gamma: float = 0.6, channel_axis: int | None = None
) -> NDArray[Any]:
    """Map a high dynamic range picture to a display, with windows and shadows both readable.

    Parameters
    ----------
    radiance
        Linear light in any unit, as gray (H, W) or (H, W, channels) with sRGB primaries.
        Negative values count as zero. A second or fourth channel is alpha.
    gamma
        From 0 to 1. Smaller compresses more, and 1 applies only a global curve.
    channel_axis
        The axis of the channels, if it is not the last.

    Returns
    -------
    ndarray
        sRGB display values from 0 to 1, in float32 and the same shape.

    Examples
    --------
    >>> room = np.random.default_rng(0).uniform(1, 2, (64, 64))
    >>> room[16:48, 16:48] *= 1000
    >>> shown = tonemap(room)
    >>> bool(shown[:8].mean() > 0.1 and shown[24:40, 24:40].mean() < 0.95)
    True
    """
    check_gamma(gamma)
    array, channel_axis = check_layout(radiance, channel_axis)
    finite_extremes(array)
    layout = PixelFormat(array.dtype, channel_axis, 0, 1)
    pixels, alpha = layout.split(array)
    result = np.zeros(array.shape, np.float32)
    out, out_alpha = layout.split(result)
    if alpha is not None and out_alpha is not None:
        out_alpha[...] = (alpha / black_and_white(array.dtype, None)[1]).clip(0, 1)
    peak = float(pixels.max())
    if peak <= 0:
        return result

    def light(rows: slice) -> Plane:
        planes = np.moveaxis(pixels[rows], 2, 0).astype(np.result_type(pixels, "f4"), order="C")
        scaled: Plane = (planes.clip(0) / peak).astype(np.float32, copy=False)
        return scaled

    brightness = assemble(lambda rows: luminance(light(rows)), out.shape[:2])
    lit = sample(brightness)
    black = black_level(luminance(np.moveaxis(sample(pixels), 2, 0).astype(float) / peak))
    plane = assemble(lambda rows: STOP * np.log2(brightness[rows] + black), brightness.shape)
    plane = assemble(_compressed(plane, STOP * np.log2(2 * black), float(gamma)), plane.shape)
    curve = _display_curve(sample(plane)[lit >= min(black, lit.max())])

    def show(rows: slice) -> None:
        shown = srgb_to_linear(curve(plane[rows])) * brightness[rows] / (brightness[rows] + black)
        out[rows] = np.moveaxis(
            linear_to_srgb(_coloured(shown, light(rows) + _COLOURLESS * black)), 0, 2
        )

    for_strips(show, plane.shape)
    return result.clip(0, 1, out=result)


def _compressed(plane: Plane, black: float, gamma: float) -> Rows:
    """Return log luminance with weak contrast raised, and strong contrast and range reduced."""
    normalized = Normalized(plane, gamma)
    base = normalized.base
    target = boost_curve(np.sqrt(normalized.variance) / _TAU, gamma, _EPSILON)
    gain = normalized.confined(normalized.anchored_gain(target))

    low, high = np.quantile(base[base >= min(black, base.max())], [0.01, 0.99]).tolist()
    kept = max((high - low) / (_EASY_STOPS * STOP), 1) ** (_RANGE_STRENGTH * (gamma - 1))
    anchor = (kept - 1) * (np.maximum(base, low) - high)
    pull = _PULL * normalized.busyness()
    change = normalized.refine(normalized.integrate(gain, anchor, pull), gain)
    return lambda rows: plane[rows] + change(rows)


def _display_curve(samples: Plane) -> Callable[[Plane], Plane]:
    """Return the curve from log luminance to sRGB gray that spreads these samples well."""
    darkest, dark, bright, brightest = np.quantile(samples, [0.003, 0.03, 0.97, 0.997]).tolist()
    # Large regions, such as a window, keep clear of the curve's flat ends.
    low, high = min(darkest, dark - STOP), max(brightest, bright + STOP)
    centre, span = (low + high) / 2, max(high - low, _LEAST_STOPS * STOP)

    def curve(plane: Plane, bend: float) -> Plane:
        spread = ((plane - centre) * (2 / span)).clip(-8, 8)
        eased = 0.5 + 0.5 * spread / (1 + np.square(spread * spread * spread)) ** (1 / 6)
        shown: Plane = eased / (eased + bend * (1 - eased))
        return shown

    few = np.sort(samples, axis=None)[:: samples.size // 1000 + 1]
    bends = np.geomspace(*_BENDS, 33).tolist()
    means = [curve(few, bend).mean() for bend in bends]
    return partial(curve, bend=float(np.interp(_MEAN, means[::-1], bends[::-1])))


def _coloured(shown: Plane, light: Plane) -> Plane:
    """Return planes of the luminance `shown` and the hue of `light`, paled to fit the display."""
    tint = light**_SATURATION
    tint = tint / np.maximum(luminance(tint), 1e-30) - 1
    excess = shown * tint.max(axis=0) / (1.000001 - shown)
    fitted: Plane = shown * (1 + tint / np.sqrt(np.sqrt(1 + np.square(excess * excess))))
    return fitted.clip(0, 1)
