"""What an image array means: its channels, its alpha and the values of black and white."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.errors import DivnormError

DataRange = float | tuple[float, float] | None
"""The value of white, or of (black, white). None: an integer type's range, or 0 to 1."""

WHITE = 255.0
"""Models and thresholds are stated in gray levels: black is 0 and white is this."""

LEAST_FLOAT, GREATEST_FLOAT = -2.0, 3.0
"""Filtering, noise and optimizers overshoot 0 to 1. Floats beyond these are on another scale."""


@dataclass(frozen=True)
class PixelFormat:
    """How an image was laid out, so that a result can be handed back the same way."""

    dtype: Any
    channel_axis: int | None
    black: float
    white: float

    @property
    def gray_level(self) -> float:
        """The size of one gray level in the image's own units."""
        return (self.white - self.black) / WHITE

    def split(self, image: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Return views of the colour, as (H, W, 1 or 3), and of the alpha, as (H, W) or None."""
        pixels = self.channels_last(image)
        if pixels.shape[-1] in (2, 4):
            return pixels[..., :-1], pixels[..., -1]
        return pixels, None

    def join(self, colour: NDArray[Any], alpha: NDArray[Any] | None) -> NDArray[Any]:
        """Undo `split`. Floats in the image's units are rounded and saturated for integer types."""
        if self.dtype.kind != "f" and colour.dtype.kind == "f":
            colour = np.rint(colour).clip(*_type_range(self.dtype))
        pixels = colour.astype(self.dtype, order="C", copy=False)
        if alpha is not None:
            pixels = np.concatenate([pixels, alpha[..., None]], axis=-1, dtype=self.dtype)
        if self.channel_axis is None:
            return pixels[..., 0]
        return np.moveaxis(pixels, -1, self.channel_axis)

    def channels_last(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a view of the image as (H, W, channels)."""
        if self.channel_axis is None:
            return image[..., None]
        return np.moveaxis(image, self.channel_axis, -1)


def check_image(
    image: ArrayLike, *, channel_axis: int | None = None, data_range: DataRange = None
) -> tuple[NDArray[Any], PixelFormat]:
    """Return the image as an array, with its format, or say what is wrong with it."""
    array, channel_axis = check_layout(image, channel_axis)
    if array.dtype.kind == "f":
        check_floats(array, data_range)
    elif data_range is None and array.itemsize >= 4:
        data_range = _narrowest_range(array)
    return array, PixelFormat(array.dtype, channel_axis, *black_and_white(array.dtype, data_range))


def check_layout(image: ArrayLike, channel_axis: int | None) -> tuple[NDArray[Any], int | None]:
    """Return the image as an array and its channel axis, which for a 3-D array defaults to -1."""
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise DivnormError(f"an image holds integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3) or array.size == 0:
        raise DivnormError(f"an image has shape (H, W) or (H, W, channels), not {array.shape}")
    if array.ndim == 2:
        if channel_axis is not None:
            raise DivnormError(f"an image of shape {array.shape} has no channel_axis; leave it out")
        return array, None
    channel_axis = -1 if channel_axis is None else channel_axis
    if not -3 <= channel_axis < 3 or array.shape[channel_axis] > 4:
        raise DivnormError(
            f"axis {channel_axis} of shape {array.shape} does not hold 1 to 4 channels; "
            "pass the channel_axis that does"
        )
    return array, channel_axis


def check_floats(array: NDArray[Any], data_range: DataRange) -> None:
    """Refuse floats that are not finite, or plainly not on the scale that they are taken to be."""
    low, high = finite_extremes(array)
    if data_range is None and (low < LEAST_FLOAT or high > GREATEST_FLOAT):
        raise DivnormError(
            f"floats are taken to span 0 to 1, but these run from {low:g} to {high:g}; "
            "pass data_range, such as data_range=255"
        )


def finite_extremes(array: NDArray[Any]) -> tuple[float, float]:
    """Return the least and greatest value, or say how many are NaN or infinite, and where."""
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        bad = ~np.isfinite(array)
        first = tuple(int(index) for index in np.unravel_index(bad.argmax(), bad.shape))
        raise DivnormError(f"NaN or infinite values: {bad.sum()}, the first at index {first}")
    return low, high


def black_and_white(dtype: np.dtype[Any], data_range: DataRange) -> tuple[float, float]:
    """Return the values that stand for black and for white."""
    if data_range is None:
        return _type_range(dtype)
    black, white = data_range if isinstance(data_range, tuple | list) else (0, data_range)
    if not -np.inf < black < white < np.inf:
        raise DivnormError(f"data_range must be positive or (low, high), not {data_range}")
    return float(black), float(white)


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the narrowest float in which values of this type survive a round trip."""
    narrow = dtype.itemsize <= (4 if dtype.kind == "f" else 1)
    return np.dtype(np.float32 if narrow else np.float64)


def _narrowest_range(array: NDArray[Any]) -> DataRange:
    """Wide integers, as Python and `astype(int)` make, mostly hold 8 or 16 bits."""
    low, high = array.min(), array.max()
    ranges = (_type_range(np.dtype(narrow)) for narrow in (np.uint8, np.uint16, np.int16))
    return next((limits for limits in ranges if limits[0] <= low and high <= limits[1]), None)


def _type_range(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind in "bf":
        return 0.0, 1.0
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
