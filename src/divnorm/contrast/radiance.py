"""Linear light that has no white: its luminance, its black, and its enhancement in stops."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.contrast.pyramid import Plane, Rows, assemble
from divnorm.contrast.rgb_space import SRGB_LUMINANCE

STOP = 32.0
"""One stop is about this many gray levels around mid gray, which gives the model its usual unit."""

_SAMPLES = 40_000


def in_stops(light: NDArray[Any], change_of: Callable[[Plane], Rows]) -> NDArray[Any]:
    """Scale (H, W, 1 or 3) light by the change that `change_of` finds for its log luminance."""
    scaled = luminance(np.moveaxis(light / np.float64(light.max()), 2, 0).astype(np.float32))
    plane = STOP * np.log2(scaled.clip(0) + black_level(sample(scaled)), order="C")
    gain = np.exp2(assemble(change_of(plane), plane.shape) / STOP)
    largest = np.finfo(light.dtype).max
    changed: NDArray[Any] = (light * gain[..., None]).clip(-largest, largest)
    return changed


def luminance(planes: Plane) -> Plane:
    """Return the luminance of one gray plane, or of three with sRGB's primaries."""
    if len(planes) == 1:
        return planes.reshape(planes.shape[1:])
    total: Plane = np.einsum("c,cyx->yx", SRGB_LUMINANCE.astype(np.float32), planes)
    return total


def black_level(samples: NDArray[Any]) -> float:
    """Return the luminance below which there is nothing to show."""
    positive, negative = samples[samples > 0], samples[samples < 0]
    if positive.size == 0:
        return 1e-6
    shadows, median = np.quantile(positive, [0.02, 0.5]).tolist()
    # Negative light shows how much noise there is.
    noise = -2 * float(np.median(negative)) if negative.size else 0
    return float(max(np.clip(max(shadows / 10, noise), median / 2**30, median / 2**9), 1e-30))


def sample(plane: Plane) -> Plane:
    """Return a regular grid of pixels, enough for quantiles."""
    step = int((plane.shape[0] * plane.shape[1] / _SAMPLES) ** 0.5) + 1
    return plane[::step, ::step]
