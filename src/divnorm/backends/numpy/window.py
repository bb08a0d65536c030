"""A rectangle of all the bands of one image, laid out in a flat buffer.

The buffer has a rim around each band, so a neighbour is always a fixed distance away.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.backends import edges
from divnorm.backends.jit import inlined
from divnorm.backends.numpy import simd
from divnorm.backends.numpy.lowering import CACHE_LINE, VECTOR_BYTES

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

_fold = inlined(edges.fold)


class Layout(NamedTuple):
    """Sample (band, y, x) is at `origin + band * plane + y * pitch + x`."""

    rim: int
    pitch: int
    plane: int
    origin: int
    size: int


def lay_out(weights: Floats, height: int, width: int) -> Layout:
    """Return a layout for windows up to this size, with the rim that `weights` need.

    Rows start on a whole vector, an odd number apart so that they do not evict each other.
    """
    rim, step = weights.shape[-1] // 2, VECTOR_BYTES // weights.itemsize
    pitch = (-(-(width + 2 * rim) // step) | 1) * step
    plane = (height + 2 * rim) * pitch
    slack = pitch + VECTOR_BYTES
    return Layout(rim, pitch, plane, (rim + 1) * pitch, len(weights) * plane + slack)


def new_buffer(size: int, like: Floats) -> Floats:
    """Return zeros that start on a cache line."""
    memory = np.zeros(size + CACHE_LINE, like.dtype)
    skip = -memory.ctypes.data % CACHE_LINE // like.itemsize
    return memory[skip : skip + size]


def as_stack(bands: Floats) -> Floats:
    """Return the one kind of array that the kernels are compiled for: (bands, images, H, W)."""
    if not (bands.flags.c_contiguous and bands.flags.writeable):
        bands = bands.copy()
    return bands.reshape(len(bands), prod(bands.shape[1:-2]), *bands.shape[-2:])


@inlined
def flat_index(stack: Floats, band: int, image: int, y: int, x: int) -> int:
    return int(((band * stack.shape[1] + image) * stack.shape[2] + y) * stack.shape[3] + x)


@inlined
def load_base(base: Floats, band: int, image: int, y: int, x: int) -> Any:
    """Return a vector of `base` at twice its resolution, or zeros if it is empty."""
    count = min(base.shape[3] - x // 2, simd.lanes(base) // 2)
    return simd.doubled(simd.load_some(base, flat_index(base, band, image, y // 2, x // 2), count))


@inlined
def fold(index: int, size: int, periodic: bool) -> tuple[int, int]:
    """`edges.fold`, sparing the divisions where it changes nothing."""
    return (index, 0) if 0 <= index < size else _fold(index, size, periodic)
