"""Divisive normalization of a neighbourhood, and the small integer network that reads it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import bare_kernel
from divnorm.codec.fixed import log2
from divnorm.codec.neighbourhood import NEIGHBOURS
from divnorm.codec.simd import LANES, ROWS, copy_run, dense, quotient, scale, weigh_magnitudes

Shorts = NDArray[np.int16]
Longs = NDArray[np.int64]

BATCH = 32
"""The most positions that `predict` takes at once."""
SIGNED = 96
"""The inputs are the neighbours, eight numbers about the position, and then magnitudes."""
STRIDE = 2 * SIGNED
"""Between the rows of a scratch area, which has one row per position."""
AREA = BATCH * STRIDE
SPREAD = NEIGHBOURS
"""The input that holds log₂(σ / step), in Q6."""
FINEST_STEP = 8
"""The quantizer's step where nothing masks it, in the units of the sheets."""

_POOL_FLOOR = 96


class Network(NamedTuple):
    """A network, set up for one workspace. Offsets are into the flattened workspace."""

    runs: Longs
    """For each row of neighbours: its offset, its first slot, and the offset of its centre."""
    pool: Shorts
    widths: Longs
    weights: Shorts
    biases: NDArray[np.int32]
    setting: Shorts
    """Six inputs that are the same all over the band."""
    step: int
    """The offset of the STEP sheet."""


@bare_kernel
def normalize(
    work: Shorts, network: Network, positions: Longs, count: int, scratch: Shorts
) -> None:
    """Write each position's neighbours, divided by their pooled magnitude σ, to the first area."""
    runs, pool, setting = network.runs, network.pool, network.setting
    for run in range(len(runs)):
        offset, slot, centre = runs[run, 0], runs[run, 1], runs[run, 2]
        for row in range(count):
            at = positions[row]
            middle = work[np.uint64(at + centre)] if centre else 0
            copy_run(scratch, row * STRIDE + slot, work, at + offset, middle)
    for row in range(count):
        start = row * STRIDE
        step = work[positions[row] + network.step]
        sigma = _POOL_FLOOR * step
        for slot in range(0, SIGNED, LANES):
            sigma += weigh_magnitudes(scratch, start + slot, pool, slot)
        factor = quotient(1 << 30, sigma)
        for slot in range(0, SIGNED, LANES):
            scale(scratch, start + slot, factor, start + SIGNED + slot)
        scratch[start + SPREAD] = (log2(sigma) - log2(step << 8)) >> 2
        scratch[start + SPREAD + 1] = (log2(step) - log2(FINEST_STEP)) >> 2
        for index in range(6):
            scratch[start + SPREAD + 2 + index] = setting[index]


@bare_kernel
def predict(work: Shorts, network: Network, positions: Longs, count: int, scratch: Shorts) -> int:
    """Run the network at `count` positions. Return where in `scratch` its outputs start, in Q8."""
    normalize(work, network, positions, count, scratch)
    widths, weights, biases = network.widths, network.weights, network.biases
    source, weight, bias = 0, 0, 0
    for layer in range(1, len(widths)):
        target = AREA if source != AREA else 2 * AREA
        floor = 0 if layer + 1 < len(widths) else -32768
        pairs = widths[layer - 1] // 2
        for unit in range(0, widths[layer], LANES):
            for row in range(0, count * STRIDE, ROWS * STRIDE):
                at, to = source + row, target + row + unit
                dense(scratch, at, to, STRIDE, pairs, weights, weight, biases, bias, floor)
            weight += 2 * pairs * LANES
            bias += LANES
        source = target
    return source


def new_scratch() -> Shorts:
    """Return room for the inputs and two layers of a batch."""
    return aligned(np.zeros(3 * AREA, np.int16))


def aligned(values: Shorts) -> Shorts:
    """Return a copy that starts on a cache line, so that no vector straddles two."""
    room = np.empty(len(values) + LANES, np.int16)
    start = -room.ctypes.data % 64 // 2
    copy = room[start : start + len(values)]
    copy[:] = values
    return copy
