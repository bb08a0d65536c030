"""One sweep of over-relaxation on v = gain · (base + W v), or on v = offset + base + W v."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import bare_kernel, inlined
from divnorm.backends.numpy import simd
from divnorm.backends.numpy.dealt import Rows, dealt, gathered, sum_rows
from divnorm.backends.numpy.due import next_due, wake, wrap
from divnorm.backends.numpy.window import (
    Floats,
    Layout,
    flat_index,
    load_base,
)

TILE_ROWS = 8
PHASES = 8

SWEEPS_PER_TEST = 2
"""Testing a tile costs a third as much as sweeping it."""

_LEAST_MARGIN = 0.08
_ECHO_MARGIN = 0.45
_LEAST_SLACK, _MOST_SLACK = 0.3, 30.0
_DIVERGED = 1e30
_BOLDNESS = 0.3
_ROOM = 4.0
"""By how much the test on the worst sample of a tile overstates the error."""


class Rim(NamedTuple):
    """The copies that keep the rim true, grouped by their source's band, tile column and row."""

    places: NDArray[np.uintp]
    sources: NDArray[np.uintp]
    signs: Floats
    starts: NDArray[np.uintp]


class Problem(NamedTuple):
    fine: Floats
    """The gain if `multiplies`, else the offset."""
    multiplies: bool
    base: Floats
    layout: Layout
    rows: Rows
    own_rows: Rows
    """Those of `rows` that are the very row being updated."""
    rim: Rim
    tolerance: float
    amplitude: float
    epsilon: float


class State(NamedTuple):
    values: Floats
    """Laid out as `Problem.layout` says, with each vector dealt."""
    leaks: Floats
    """Per tile, 1 minus the local spectral radius: the share of the sums that `base` supplies."""
    margins: Floats
    """Per tile, 2 minus the factor of over-relaxation."""
    tolerances: Floats
    """Per tile, relative to each value. Without a gain they stay 0, and the peak is the scale."""
    due: NDArray[np.int32]
    """Per tile, the last sweep that has to visit it."""


@bare_kernel
def sweep(
    problem: Problem,
    state: State,
    scratch: Floats,
    image: int,
    first_sweep: int,
    top: int,
    bottom: int,
    slope: int,
) -> float:
    """Run `PHASES` phases on a trapezoid of tile rows; return the tiles visited, or infinity.

    Even rows move in even phases and odd rows in odd ones, so a row needs only its two
    neighbours' last phase. That lets a wavefront take rows through every phase while they are in
    the cache. The rows from `top` to `bottom` lose `slope` rows at each end per phase, so a slope
    of -1 fills in the gap between two trapezoids. The result is that of plain sweeps.
    """
    rows, count, columns = state.due.shape
    visits = 0.0
    for front in range(top + top % 2, bottom + 2 * PHASES, 2):
        for phase in range(PHASES):
            if not top + slope * phase <= front - phase < bottom - slope * phase:
                continue
            row, now = (front - phase) % rows, first_sweep + phase // 2
            for band in range(count):
                for column in range(columns):
                    if state.due[row, band, column] >= now:
                        tile = row, band, column
                        upcoming = next_due(state.due, tile, now)
                        visits += _relax_tile(problem, state, scratch, image, tile, upcoming, now)
    return visits


@bare_kernel
def unload(out: Floats, values: Floats, layout: Layout, image: int, first: int, last: int) -> None:
    """Copy these bands of the solution to `out`."""
    height, width = out.shape[2:]
    for band in range(first, last):
        for y in range(height):
            at = layout.origin + band * layout.plane + y * layout.pitch
            for x in range(0, width, simd.lanes(out)):
                vector = gathered(simd.load(values, at + x))
                simd.store_some(out, flat_index(out, band, image, y, x), width - x, vector)


@inlined
def _relax_tile(
    problem: Problem,
    state: State,
    scratch: Floats,
    image: int,
    tile: tuple[int, int, int],
    upcoming: tuple[int, int],
    now: int,
) -> float:
    fine, base, layout, values = problem.fine, problem.base, problem.layout, state.values
    row, band, column = tile
    lanes = simd.lanes(fine)
    x, height = column * lanes, fine.shape[2]
    width, margin, tolerance = fine.shape[3] - x, state.margins[tile], state.tolerances[tile]
    if now == 0:
        margin = 1.0  # From zeros, over-relaxation would only overshoot.
    judged = now % SWEEPS_PER_TEST == SWEEPS_PER_TEST - 1

    excess = peak = leaked = summed = simd.zeros(fine)
    for y in range(height * row // len(state.due), height * (row + 1) // len(state.due)):
        at = layout.origin + band * layout.plane + y * layout.pitch + x
        given_at = flat_index(fine, band, image, y, x)
        _prefetch_row(problem, values, image, upcoming, y)
        given = dealt(simd.load_some(fine, given_at, width))
        inherited = dealt(load_base(base, band, image, y, x))
        sums = inherited + sum_rows(values, at, problem.rows, band)
        target = sums * given if problem.multiplies else sums + given
        old = simd.load(values, at)
        step = target - old
        if width < lanes:
            step = dealt(simd.first(gathered(step), width))

        if judged:
            size = simd.magnitude(target)
            peak = simd.larger(peak, size)
            unsettled = simd.magnitude(step)
            if problem.multiplies:
                # A smooth relative error shows only in the part of the value that `base` supplies.
                unsettled -= simd.smaller(size, given * inherited * (2 / margin)) * tolerance
                leaked += size * inherited
                summed += size * simd.magnitude(sums)
            else:
                summed += size
            excess = simd.larger(excess, unsettled)

        if problem.multiplies and margin < _ECHO_MARGIN:
            # A row moves all at once. Letting it feel its own step keeps factors near 2 stable.
            simd.store_some(scratch, lanes, lanes, step)
            step += sum_rows(scratch, lanes, problem.own_rows, band) * given
        simd.store_some(values, at, lanes, old + step * (2 - margin))
        _copy_to_rim(problem.rim, values, (band * state.due.shape[2] + column) * height + y)
    if not judged:
        return 1.0

    whole = simd.total(summed)
    if not whole < np.inf:
        return np.inf
    top = simd.largest(peak)
    if top > _DIVERGED:
        return np.inf
    # Rounding errors are relative to the tile's peak, and ring for longer as the margin shrinks.
    # The allowance grows with time, so that noise alone cannot keep a tile awake.
    floor = (2 + now / 50) * problem.epsilon / np.sqrt(margin)
    if not problem.multiplies:
        floor += _ROOM * state.leaks[tile] * _tolerance_at(problem, top)
    elif whole > 0:
        state.leaks[tile] = min(1.0, max(0.0, simd.total(leaked) / whole))
        state.margins[tile] = best_margin(state.leaks[tile], True)
        state.tolerances[tile] = _ROOM * _tolerance_at(problem, np.sqrt(top))
    wake(state.due, tile, now + SWEEPS_PER_TEST, gathered(excess) - floor * top, lanes)
    return 1.0


@inlined
def _prefetch_row(
    problem: Problem, values: Floats, image: int, upcoming: tuple[int, int], y: int
) -> None:
    """Fetch what a tile's row needs, unless the rows and bands before it do."""
    fine, base, layout = problem.fine, problem.base, problem.layout
    band, x = upcoming[0], upcoming[1] * simd.lanes(fine)
    below = layout.origin + (y + 1) * layout.pitch + x
    simd.prefetch(fine, flat_index(fine, band, image, y, x))
    simd.prefetch(values, below + band * layout.plane + layout.pitch)
    simd.prefetch(values, below + wrap(band + 1, len(fine)) * layout.plane)
    if band == 0:
        simd.prefetch(values, below + (len(fine) - 1) * layout.plane)
    if y % 2 == 0:
        simd.prefetch(base, flat_index(base, band, image, y // 2, x // 2))


@inlined
def best_margin(leak: float, multiplies: bool) -> float:
    """Young's optimum, or bolder with a gain, where the measured leak starts out too high."""
    boldness = _BOLDNESS if multiplies else 1.0
    return max(_LEAST_MARGIN, 2 - 2 / (1 + math.sqrt(boldness * leak * (2 - leak))))


@inlined
def _tolerance_at(problem: Problem, amplitude: float) -> float:
    if not problem.amplitude:
        return problem.tolerance
    return problem.tolerance * min(_MOST_SLACK, max(_LEAST_SLACK, problem.amplitude / amplitude))


@inlined
def _copy_to_rim(rim: Rim, values: Floats, group: int) -> None:
    for entry in range(rim.starts[np.uintp(group)], rim.starts[np.uintp(group + 1)]):
        values[rim.places[entry]] = values[rim.sources[entry]] * rim.signs[entry]
