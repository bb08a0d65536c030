"""Between pixels and the planes that are coded, in which white is 2²⁴. Alpha goes its own way."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import bare_kernel
from divnorm.codec.container import LARGEST_PEAK, Layout, damaged, inflate, is_valid_range
from divnorm.codec.network import Longs
from divnorm.codec.wavelet import Planes
from divnorm.depth import used_range, widened_range
from divnorm.errors import DivnormError
from divnorm.pixels import DataRange, PixelFormat

Samples = NDArray[np.uint16]

_WHITE_BITS, _MATRIX_BITS, _INVERSE_BITS = 24, 5, 16


def choose_layout(
    image: NDArray[Any], form: PixelFormat, data_range: DataRange, linear: bool
) -> Layout:
    """Describe an image, with a range of values that clips none of them."""
    pixels = form.channels_last(image)
    dtype = form.dtype.newbyteorder("=")
    colour, _ = form.split(image)
    if dtype.kind in "iu" and data_range is None:
        black, white = _used_in_16_bits(colour)
    else:
        black, white = widened_range(colour, form.black, form.white)
    if dtype.kind != "f":
        black, white = float(math.floor(black)), float(math.ceil(white))
    if dtype.itemsize > 8 or not is_valid_range(dtype, black, white):
        raise DivnormError(
            f"the codec holds 16 bits, which {dtype} from {black:g} to {white:g} exceeds; "
            "convert the image to uint16 or float32"
        )
    channels = 0 if form.channel_axis is None else pixels.shape[2]
    return Layout((pixels.shape[0], pixels.shape[1]), channels, dtype, black, white, linear)


def _used_in_16_bits(colour: NDArray[Any]) -> tuple[float, float]:
    """Wide integers far from zero fit if they are counted from the least of them."""
    black, white = used_range(colour)
    if white - black <= LARGEST_PEAK:
        return black, white
    least = float(colour.min())
    return least, max(float(colour.max()), least + 255)


def to_samples(colour: NDArray[Any], layout: Layout) -> Samples:
    """Map pixels to integers from 0 to the layout's peak."""
    if layout.is_rescaled:
        unit = (colour.astype(np.float64) - layout.black) / (layout.white - layout.black)
        colour = np.rint((np.sqrt(unit) if layout.linear else unit) * layout.peak)
    elif layout.black:
        colour = colour.astype(np.int64) - int(layout.black)
    return colour.astype(np.uint16, order="C")


def to_planes(colour: NDArray[Any], layout: Layout, inverse: Longs) -> Planes:
    """Convert rows of pixels, shaped (rows, width, planes), with `invert_matrix`'s result."""
    planes = np.empty((layout.planes, *colour.shape[:2]), np.int32)
    _separate(to_samples(colour, layout).reshape(-1), inverse, planes.reshape(layout.planes, -1))
    return planes


def to_pixels(planes: Planes, layout: Layout, matrix: tuple[int, ...]) -> NDArray[Any]:
    """Undo `to_planes`. The result has the right values, but not yet the right type."""
    samples = np.empty((*planes.shape[1:], layout.planes), np.uint16)
    flat = np.ascontiguousarray(planes).reshape(layout.planes, -1)
    _combine(flat, np.array(matrix, np.int64), layout.peak, samples.reshape(-1))
    if layout.is_rescaled:
        unit = samples / layout.peak
        values = (unit * unit if layout.linear else unit) * (layout.white - layout.black)
        values = np.minimum(layout.black + values, layout.white)
        return values if layout.dtype.kind == "f" else np.rint(values)
    return samples + np.int64(layout.black) if layout.black else samples


def invert_matrix(matrix: tuple[int, ...], peak: int) -> Longs:
    """Return the matrix from samples to planes, worked out in integers."""
    adjugate, determinant = np.array([1]), matrix[0]
    if len(matrix) == 9:
        rows = np.array(matrix, np.int64).reshape(3, 3)
        adjugate = np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]]).T
        determinant = int(rows[0] @ adjugate[:, 0])
    bits = _WHITE_BITS + _MATRIX_BITS + _INVERSE_BITS
    entries = [(entry << bits) // (determinant * peak) for entry in adjugate.ravel().tolist()]
    return np.array(entries, np.int64)


@bare_kernel
def _separate(samples: Samples, inverse: Longs, planes: Planes) -> None:
    half = 1 << _INVERSE_BITS - 1
    for index in range(len(planes)):
        plane, gain = planes[index], inverse[0]
        if len(planes) == 1:
            for at in range(len(plane)):
                plane[at] = (np.int64(samples[at]) * gain + half) >> _INVERSE_BITS
        else:
            red, green, blue = inverse[3 * index], inverse[3 * index + 1], inverse[3 * index + 2]
            for at in range(len(plane)):
                total = red * samples[3 * at] + green * samples[3 * at + 1] + half
                plane[at] = (total + blue * samples[3 * at + 2]) >> _INVERSE_BITS


@bare_kernel
def _combine(planes: Planes, matrix: Longs, peak: int, samples: Samples) -> None:
    bits = _WHITE_BITS + _MATRIX_BITS
    half, luma = 1 << bits - 1, planes[0]
    m = matrix
    if len(planes) == 1:
        gain = m[0] * peak
        for at in range(len(luma)):
            samples[at] = min(max((luma[at] * gain + half) >> bits, 0), peak)
        return
    first, second = planes[1], planes[2]
    rows = ((m[0], m[1], m[2]), (m[3], m[4], m[5]), (m[6], m[7], m[8]))
    for at in range(len(luma)):
        for channel in range(3):
            a, b, c = rows[channel]
            total = (a * luma[at] + b * first[at] + c * second[at]) * peak
            samples[3 * at + channel] = min(max((total + half) >> bits, 0), peak)


def pack_alpha(alpha: NDArray[Any]) -> bytes:
    """Compress alpha without loss: its one value, or the bytes of its differences both ways."""
    size = alpha.dtype.itemsize
    codes = alpha.astype(alpha.dtype.newbyteorder("<"), order="C").view(f"<u{size}")
    if codes.min() == codes.max():
        codes = codes[:1, :1]
    codes[1:] -= codes[:-1]
    codes[:, 1:] -= codes[:, :-1]
    return zlib.compress(codes.view(np.uint8).reshape(-1, size).T.tobytes())


def unpack_alpha(section: bytes, layout: Layout) -> NDArray[Any]:
    """Undo `pack_alpha`. The result broadcasts to the picture's shape."""
    size, (height, width) = layout.dtype.itemsize, layout.shape
    plain = inflate(section, size * height * width)
    if len(plain) not in (size, size * height * width):
        raise damaged("its alpha channel has the wrong size")
    codes = np.frombuffer(plain, np.uint8).reshape(size, -1).T.copy().view(f"<u{size}")
    codes = codes.reshape(-1, 1 if len(plain) == size else width)
    for axis in (0, 1):
        np.cumsum(codes, axis, codes.dtype, out=codes)
    return codes != 0 if layout.dtype.kind == "b" else codes.view(layout.dtype.newbyteorder("<"))
