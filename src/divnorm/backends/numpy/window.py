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


class Taps(NamedTuple):
    """The nonzero weights of band `k` and their distances, from `starts[k]` to `starts[k + 1]`."""

    offsets: Integers
    weights: Floats
    starts: Integers


def lay_out(weights: Floats, height: int, width: int) -> Layout:
    """Return a layout for windows up to this size, with the rim that `weights` need."""
    rim, line = weights.shape[-1] // 2, simd.CACHE_LINE // weights.itemsize
    pitch = -(-(width + 2 * rim) // line) * line
    plane = (height + 2 * rim) * pitch
    slack = pitch + simd.VECTOR_BYTES
    return Layout(rim, pitch, plane, (rim + 1) * pitch, len(weights) * plane + slack)


def new_buffer(size: int, like: Floats) -> Floats:
    """Return zeros that start on a cache line."""
    memory = np.zeros(size + simd.CACHE_LINE, like.dtype)
    skip = -memory.ctypes.data % simd.CACHE_LINE // like.itemsize
    return memory[skip : skip + size]


def find_taps(weights: Floats, layout: Layout) -> Taps:
    band, source, y, x = places = weights.nonzero()
    offsets = (source - band) * layout.plane + (y - layout.rim) * layout.pitch + x - layout.rim
    return Taps(offsets, weights[places], band.searchsorted(np.arange(len(weights) + 1)))


def as_stack(bands: Floats) -> Floats:
    """Return the one kind of array that the kernels are compiled for: (bands, images, H, W)."""
    if not (bands.flags.c_contiguous and bands.flags.writeable):
        bands = bands.copy()
    return bands.reshape(len(bands), prod(bands.shape[1:-2]), *bands.shape[-2:])


@inlined
def sum_neighbours(buffer: Floats, at: int, taps: Taps, band: int) -> Any:
    """Return the weighted sums of the neighbours of one vector of samples."""
    total = simd.zeros(buffer)
    for tap in range(np.uintp(taps.starts[band]), np.uintp(taps.starts[band + 1])):
        total += simd.load(buffer, at + taps.offsets[tap]) * taps.weights[tap]
    return total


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
