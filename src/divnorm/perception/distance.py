"""The perceptual distance between two images, and its map."""

from collections.abc import Iterator

import numpy as np
from scipy.fft import next_fast_len

from divnorm.backends import Array, backend_of, is_tensor
from divnorm.errors import DivnormError
from divnorm.model.planes import to_planes
from divnorm.perception.responses import responses
from divnorm.perception.thresholds import TO_LUMA_AND_CHROMA
from divnorm.pixels import WHITE, DataRange, PixelFormat


def distance(
    a: Array, b: Array, *, channel_axis: int | None = None, data_range: DataRange = None
) -> Array:
    """Return how different two images look: 0 if equal, and the same either way round.

    It is the root of the summed mean squared differences of normalized responses, over scales
    and colour channels.

    Parameters
    ----------
    a, b : arrays of one shape, (H, W) or (H, W, channels), or tensors of shape (..., H, W)
        Gray or sRGB. An array's alpha channel lets mid-gray show through.
    channel_axis : int, optional
        Where the channels are: -1 for a 3-D array. A tensor holds gray images unless this is
        given; for (N, 3, H, W), pass -3.
    data_range : float or (float, float), optional
        As for `transform`.

    Returns
    -------
    float, or for tensors a tensor with one value per image

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> image = photograph()
    >>> distance(image, image)
    0.0
    >>> distance(image, image // 4 * 4) < distance(image, image // 32 * 32)
    True
    """
    squared = sum(errors.mean((-2, -1)) for _, errors in _errors(a, b, channel_axis, data_range))
    return _root(squared) if is_tensor(squared) else float(np.sqrt(squared))


def distance_map(
    a: Array, b: Array, *, channel_axis: int | None = None, data_range: DataRange = None
) -> Array:
    """Return where two images differ, one value per pixel, whose root mean square is `distance`.

    Takes the arguments of `distance`.

    Examples
    --------
    >>> image = np.full((64, 64), 0.5)
    >>> marked = image.copy()
    >>> marked[10, 50] = 1
    >>> where = distance_map(image, marked)
    >>> bool(where[10, 50] > 10 * where[50, 10])
    True
    """
    by_level: dict[int, Array] = {}
    for level, errors in _errors(a, b, channel_axis, data_range):
        by_level[level] = by_level.get(level, 0) + errors
    total = by_level[max(by_level)]
    for level in reversed(range(max(by_level))):
        total = by_level[level] + _enlarged(total, by_level[level].shape[-2:])
    return _root(total)


def _errors(
    a: Array, b: Array, channel_axis: int | None, data_range: DataRange
) -> Iterator[tuple[int, Array]]:
    """Yield (level, squared difference of the responses, averaged over orientations)."""
    if is_tensor(a) != is_tensor(b):
        raise DivnormError("compare two arrays or two tensors, not one of each")
    (first, form), (second, other_form) = (
        _channels(image, channel_axis, data_range) for image in (a, b)
    )
    if form.dtype == other_form.dtype and form.white != other_form.white:
        raise DivnormError(f"the two {form.dtype} images use different ranges; pass data_range")
    if (len(first), first[0].shape) != (len(second), second[0].shape):
        raise DivnormError(f"the images differ in shape: {np.shape(a)} and {np.shape(b)}")
    ops = backend_of(first[0])
    wider = max(first[0], second[0], key=lambda plane: plane.itemsize)
    height, width = wider.shape[-2:]
    steps = (
        responses([_padded(ops.constant(plane, wider)) for plane in image])
        for image in (first, second)
    )
    for (level, one), (_, other) in zip(*steps, strict=True):
        errors = ops.pointwise(lambda p, q: (p - q) ** 2, one, other, reuse=True).mean(0)
        yield level, errors[..., : -(-height >> level), : -(-width >> level)]


def _padded(plane: Array) -> Array:
    """Mirror a large plane out to a size at which the FFTs of its finer levels are quick."""
    for axis, size in zip((-2, -1), plane.shape[-2:], strict=True):
        quick = 8 * next_fast_len(-(-size // 8), real=True)
        if 256 < size < quick:
            xp = backend_of(plane).xp
            beyond = xp.flip(plane, (axis,)).swapaxes(axis, 0)[: quick - size].swapaxes(axis, 0)
            plane = xp.concatenate([plane, beyond], axis)
    return plane


def _channels(
    image: Array, channel_axis: int | None, data_range: DataRange
) -> tuple[list[Array], PixelFormat]:
    """Return Y', or Y', Cb and Cr, in gray levels, and the image's format."""
    planes, alpha, form = to_planes(image, channel_axis, data_range)
    if form.black:
        planes = planes - form.black / form.gray_level
    if not is_tensor(planes):
        if alpha is not None:
            opacity = (alpha.astype(planes.dtype) - form.black) / (form.white - form.black)
            planes = planes * opacity + (1 - opacity) * (WHITE / 2)
        planes = planes.astype(np.float32, copy=False)
        colours = list(planes.reshape(-1, *planes.shape[-2:]))
    else:
        colours = [planes] if channel_axis is None else list(planes.unbind(-3))
    if len(colours) == 1:
        return colours, form
    if len(colours) != 3:
        raise DivnormError(f"channel_axis must hold 1 or 3 channels, not {len(colours)}")
    return [
        sum(weight * colour for weight, colour in zip(row, colours, strict=True))
        for row in TO_LUMA_AND_CHROMA.tolist()
    ], form


def _enlarged(errors: Array, shape: tuple[int, ...]) -> Array:
    """Interpolate linearly to the next finer grid, keeping the mean."""
    ops, enlarged = backend_of(errors), errors
    for size in shape:
        last = enlarged.shape[-2] - 1
        places = ((np.arange(size) + 0.5) * (last + 1) / size - 0.5).clip(0, last)
        below = places.astype(int)
        lower, upper = (
            enlarged[..., ops.constant(index, errors), :]
            for index in (below, (below + 1).clip(max=last))
        )
        enlarged = (lower + (upper - lower) * ops.constant((places - below)[:, None], errors)).mT
    before, after = (values.mean((-2, -1))[..., None, None] for values in (errors, enlarged))
    return enlarged * (before / ops.xp.where(after > 0, after, 1))


def _root(squared: Array) -> Array:
    """A square root whose gradient at 0 is 0."""
    zero = squared == 0
    return backend_of(squared).xp.sqrt(squared + zero) * ~zero
