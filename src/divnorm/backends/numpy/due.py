"""Which tiles a sweep visits. `due[row, band, column]` is the last sweep that has to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import inlined
from divnorm.backends.numpy import simd


@inlined
def next_due(due: NDArray[np.int32], tile: tuple[int, int, int], now: int) -> tuple[int, int]:
    """Return the band and column of the row's next tile to visit, or else of this one."""
    row, band, column = tile
    for later in range(band, due.shape[1]):
        for across in range(column + 1 if later == band else 0, due.shape[2]):
            if due[row, later, across] >= now:
                return later, across
    return band, column


@inlined
def wake(
    due: NDArray[np.int32], tile: tuple[int, int, int], until: int, excess: Any, lanes: int
) -> None:
    """Keep a tile that still moves, and the tiles that can feel it, in the sweeps."""
    if simd.largest(excess) <= 0:
        return
    rows, count, columns = due.shape
    row, band, column = tile
    reach = lanes // 8
    left = simd.largest(simd.first(excess, reach)) > 0
    right = simd.largest(excess - simd.first(excess, lanes - reach)) > 0
    for step in range(-1, 2):
        _keep(due, (row, wrap(band + step, count), column), until)
        for across in range(-1 if left else 0, 2 if right else 1):
            _keep(due, (wrap(row + step, rows), band, wrap(column + across, columns)), until)


@inlined
def _keep(due: NDArray[np.int32], tile: tuple[int, int, int], until: int) -> None:
    due[tile] = max(due[tile], until)


@inlined
def wrap(index: int, size: int) -> int:
    # Index -1 wraps by itself.
    return 0 if index == size else index
