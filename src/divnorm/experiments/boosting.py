"""The ways to enhance contrast that the paper's section 6 compares, on images in gray levels."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

import divnorm as dn
from divnorm.experiments.photos import Plane
from divnorm.pixels import WHITE

LARGE_B = 10.0
"""Under a fitted b, r is about 1 at weak and strong edges alike: Eq. 15 treats them the same."""
EQ_15_CHANGE = f"A constrained fit with b raised to {LARGE_B:g}, and the anchored inverse."
DEFAULT_CHANGE = (
    "divnorm's default method in place of Eq. 15 on r: it applies the curve to σ, keeps r, and"
    " integrates the boosted gradients."
)

_TWO_BANDS = dn.SteerablePyramid(orientations=2)
_EPSILON = 0.01
_POOL_WIDTH = 2


def unsharp(image: Plane, amount: float) -> Plane:
    """Multiply each level by a gain that rises with frequency, to 1 + `amount`."""
    subbands = _TWO_BANDS.decompose(image)
    gains = 1 + amount * np.linspace(1, 0, len(subbands.bands) + 2)
    bands = [gain * level for gain, level in zip(gains[1:], subbands.bands, strict=False)]
    boosted = replace(subbands, bands=bands, highpass=gains[0] * subbands.highpass)
    return np.asarray(_TWO_BANDS.reconstruct(boosted))


def local_gamma(image: Plane, gamma: float) -> Plane:
    """Apply Eq. 15 to linear coefficients, with their local standard deviation in place of |x|."""

    def boost(level: Plane) -> Plane:
        spread = np.sqrt(gaussian_filter(np.square(level).mean(0), _POOL_WIDTH))
        return level * _gain(spread, gamma)

    subbands = _TWO_BANDS.decompose(image)
    highpass = boost(np.asarray(subbands.highpass)[None])[0]
    boosted = replace(subbands, bands=list(map(boost, subbands.bands)), highpass=highpass)
    return np.asarray(_TWO_BANDS.reconstruct(boosted))


def as_written(image: Plane, gamma: float, model: dn.Model) -> Plane | None:
    """Apply Eq. 15 to r and invert exactly; None if no image has those coefficients."""
    coefficients = dn.transform(image, model=model, data_range=WHITE)
    try:
        return np.asarray(dn.inverse(coefficients.map(lambda r: r * _gain(abs(r), gamma))))
    except dn.NoInverseError:
        return None


def eq_15(image: Plane, gamma: float, model: dn.Model | None = None) -> Plane:
    """Apply Eq. 15 to r, with the changes that make it work."""
    model = replace(model or dn.Model.default(), b=LARGE_B)
    return dn.enhance(image, gamma=gamma, method="paper", model=model, data_range=WHITE)


def default(image: Plane, gamma: float) -> Plane:
    return dn.enhance(image, gamma=gamma, data_range=WHITE)


def _gain(size: Plane, gamma: float) -> Plane:
    """Return g(x)/x of Eq. 15, with τ the largest size in the band."""
    ratio = size / (size.max() or 1)
    return np.asarray(((1 - _EPSILON) * ratio + _EPSILON) ** (gamma - 1))
