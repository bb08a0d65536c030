"""Tone mapping of high dynamic range pictures."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.contrast.normalized import Normalized, boost_curve
from divnorm.contrast.pyramid import between
from divnorm.contrast.rgb_space import SRGB_LUMINANCE, linear_to_srgb
from divnorm.pixels import PixelFormat, check_layout, finite_extremes


def tonemap(
    radiance: ArrayLike, *, gamma: float = 0.6, channel_axis: int | None = None
) -> NDArray[Any]:
    """Map linear radiance to sRGB display values from 0 to 1."""
    array, channel_axis = check_layout(radiance, channel_axis)
    finite_extremes(array)
    layout = PixelFormat(np.dtype(np.float32), channel_axis, 0, 1)
    light, alpha = layout.split(array)
    light = np.maximum(light, 0, dtype=np.float32)
    luminance = light @ SRGB_LUMINANCE.astype("f4") if light.shape[2] == 3 else light[..., 0]
    luminance = luminance + np.float32(1e-3 * luminance.mean() + 1e-30)
    plane = 25 * np.log2(luminance)
    normalized = Normalized(plane)
    target = boost_curve(np.sqrt(normalized.variance) / 3, (1 + gamma) / 2, 0.5)
    gain = normalized.anchored_gain(target)
    across, down = between(gain - 1)
    wanted = across * normalized.slopes[0], down * normalized.slopes[1]
    change = normalized.integrate(wanted, (gamma - 1) * normalized.base, np.full_like(gain, 9))
    plane += normalized.refine(change, gain)(slice(None))
    shown = np.exp2((plane - plane.mean()) / 25) * 0.2
    shown = light * (shown / (1 + shown) / luminance)[..., None]
    return layout.join(linear_to_srgb(np.minimum(shown, 1)), alpha)
