"""What RGB values mean as light."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.errors import DivnormError

SRGB_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
OVERSHOOT = 1.25
"""Floats up to here are a display's values, overshot by filtering. Brighter ones are radiance."""


@dataclass(frozen=True, eq=False)
class RGBSpace:
    """An RGB space other than sRGB, for `enhance`.

    Parameters
    ----------
    curve
        Linear light, rising from 0 to 1, at evenly spaced values from black to white.
    to_srgb
        The 3×3 matrix from this space's linear RGB to linear sRGB. Gray images ignore it.

    Examples
    --------
    >>> linear_srgb = RGBSpace(curve=[0, 1])
    """

    curve: ArrayLike
    to_srgb: ArrayLike = field(default_factory=lambda: np.eye(3))

    def __post_init__(self) -> None:
        curve, matrix = np.asarray(self.curve, float), np.asarray(self.to_srgb, float)
        rising = curve.ndim == 1 and curve.size > 1 and (np.diff(curve) >= 0).all()
        if not (rising and -np.inf < curve[0] < curve[-1] < np.inf):
            raise DivnormError("an RGB space's curve is a 1-D array that rises from 0 to 1")
        if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
            raise DivnormError("an RGB space's to_srgb is a 3×3 matrix of finite numbers")

    @property
    def is_linear(self) -> bool:
        """Whether the values are about proportional to light."""
        return bool(np.median(np.asarray(self.curve)) > 0.45)


def srgb_to_linear(values: NDArray[Any]) -> NDArray[Any]:
    """Return the linear light of sRGB values from 0 to 1."""
    power: NDArray[Any] = ((values + 0.055) / 1.055) ** 2.4
    return np.where(values > 0.04045, power, values / 12.92)


def linear_to_srgb(light: NDArray[Any]) -> NDArray[Any]:
    """Return the sRGB values of linear light from 0 to 1."""
    power: NDArray[Any] = 1.055 * light ** (1 / 2.4) - 0.055
    return np.where(light > 0.0031308, power, light * 12.92)


SRGB = RGBSpace(srgb_to_linear(np.linspace(0, 1, 4096)))
