"""From a user's array or tensor to planes of gray levels, shaped (..., H, W), and back."""

from typing import Any

import numpy as np

from divnorm.backends import Array, is_tensor
from divnorm.errors import DivnormError
from divnorm.pixels import (
    DataRange,
    PixelFormat,
    black_and_white,
    check_floats,
    check_image,
    working_type,
)
from divnorm.pyramids.base import as_planes


class TensorFormat(PixelFormat):
    """The format of a tensor, whose leading axes are all a batch and none of them alpha."""


def to_planes(
    image: Array, channel_axis: int | None, data_range: DataRange
) -> tuple[Array, Array | None, PixelFormat]:
    """Return the planes, the alpha and the format. Planes are scaled, but not shifted."""
    if is_tensor(image):
        return _tensor_planes(image, channel_axis, data_range)
    image, pixel_format = check_image(image, channel_axis=channel_axis, data_range=data_range)
    colour, alpha = pixel_format.split(image)
    planes = colour[..., 0] if colour.shape[-1] == 1 else np.moveaxis(colour, -1, 0)
    planes = np.multiply(
        planes, 1 / pixel_format.gray_level, dtype=working_type(image.dtype), order="C"
    )
    return planes, None if alpha is None else alpha.copy(), pixel_format


def from_planes(planes: Array, alpha: Array | None, form: PixelFormat) -> Array:
    """Undo `to_planes`."""
    values = planes * form.gray_level
    if not isinstance(form, TensorFormat):
        return form.join(np.moveaxis(values.reshape(-1, *values.shape[-2:]), 0, -1), alpha)
    if not form.dtype.is_floating_point:
        values = values.round().clip(*black_and_white(_like_numpy(form.dtype), None))
    if form.channel_axis is not None:
        values = values.movedim(-3, form.channel_axis)
    return values.to(form.dtype)


def _tensor_planes(
    image: Array, channel_axis: int | None, data_range: DataRange
) -> tuple[Array, None, TensorFormat]:
    if image.is_complex():
        raise DivnormError(f"an image holds integers or floats, not {image.dtype}")
    limits = black_and_white(_like_numpy(image.dtype), data_range)
    form = TensorFormat(image.dtype, channel_axis, *limits)
    planes = as_planes(image if channel_axis is None else image.movedim(channel_axis, -3))
    # On any other device, looking at the values would make every call wait for it.
    if image.is_floating_point() and image.device.type == "cpu":
        check_floats(planes.detach().numpy(), data_range)
    return planes / form.gray_level, None, form


def _like_numpy(dtype: Any) -> np.dtype[Any]:
    return np.dtype(float if dtype.is_floating_point else str(dtype).removeprefix("torch."))
