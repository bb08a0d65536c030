"""Successive over-relaxation that only visits the tiles that have not converged.

It solves v = gain · (base + W v) + offset in place, for a W that is symmetric. Most of a
photograph settles in a few sweeps; only narrow-band textures, whose variance owes almost nothing
to `base`, need many. So each tile has its own over-relaxation factor and its own stopping test.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from divnorm.backends.jit import bare_kernel, inlined, kernel
from divnorm.backends.numpy import simd
from divnorm.backends.numpy.window import (
    Floats,
    Integers,
    Layout,
    Taps,
    as_stack,
    find_taps,
    flat_index,
    fold,
    lay_out,
    load_base,
    new_buffer,
    sum_neighbours,
)
from divnorm.backends.system import Solution, System
from divnorm.backends.threads import parallel_map, parallel_rows, threads_for

_TILE_ROWS = 8
_STRIPE_TILES = 4
_MOST_SWEEPS = 20_000
_LEAST_MARGIN = 0.01
"""The over-relaxation factor stays this far below 2, where rounding errors would never decay."""


class _Problem(NamedTuple):
    fine: Floats
    """The gain if `multiplies`, else the offset."""
    multiplies: bool
    base: Floats
    layout: Layout
    taps: Taps
    row_taps: Taps
    rim_copies: Integers
    rim_starts: Integers
    tolerance: float
    rounding: float


class _State(NamedTuple):
    values: Floats
    leaks: Floats
    """Per tile, 1 minus the local spectral radius: the share of the sum that `base` supplies."""
    due: Integers
    """Per tile, the last sweep that has to visit it."""


def relax(system: System, tolerance: float) -> Solution | None:
    weights, multiplies = system.weights, system.gain is not None
    # With a gain the leak is measured as the sweeps go; without one, the weights bound it.
    leak = 0.5 if multiplies else 1 - float(abs(weights).sum((1, 2, 3)).max())
    if leak < _LEAST_MARGIN:
        return None
    given = system.gain if system.gain is not None else system.offset
    fine, edges = as_stack(given), system.edges
    count, images, height, width = fine.shape
    layout = lay_out(weights, height, width)
    in_row = np.zeros_like(weights)
    own_rows = np.arange(count), np.arange(count), layout.rim
    in_row[own_rows] = weights[own_rows]
    problem = _Problem(
        fine,
        multiplies,
        as_stack(system.base),
        layout,
        find_taps(weights, layout),
        find_taps(in_row, layout),
        *_list_rim(layout, height, width, edges.periodic, edges.mirrors),
        float(tolerance),
        ROUNDING * float(np.finfo(fine.dtype).eps),
    )
    out = np.empty_like(fine)
    solve = partial(_solve_image, out, problem, leak)
    # A large image keeps all the threads busy by itself.
    passes = parallel_map(solve, range(images)) if height * width < 1 << 17 else map(solve, range(images))
    mean_passes = sum(passes) / images
    return Solution(out.reshape(given.shape), mean_passes) if np.isfinite(mean_passes) else None

ROUNDING=2

def _solve_image(out: Floats, problem: _Problem, leak: float, image: int) -> float:
    """Return the passes that it took, or infinity if the sweeps diverge."""
    count, _, height, width = out.shape
    layout, lanes = problem.layout, simd.VECTOR_BYTES // out.itemsize
    tiles = -(-height // _TILE_ROWS), count, -(-width // lanes)
    state = _State(new_buffer(layout.size, out), np.full(tiles, leak), np.ones(tiles, np.int64))
    # Alternate stripes do not touch, so threads can share them and still repeat the same result.
    stripes = 2 * max(1, tiles[0] // (2 * _STRIPE_TILES))
    visited, active, phase = 0.0, float(state.due.size), 0
    while state.due.max() >= phase // 2:
        if phase > 2 * _MOST_SWEEPS or not np.isfinite(visited):
            return np.inf
        threads = min(threads_for(int(active) * _TILE_ROWS * lanes), stripes // 2)
        phases = 1 if threads > 1 else 16
        sweep = partial(_sweep, problem, state, image, phase, phases, stripes, threads)
        visits = sum(parallel_map(lambda t: sweep(t, new_buffer(3 * lanes, out)), range(threads)))
        visited, active, phase = visited + visits, visits / phases, phase + phases

    planes = state.values[layout.pitch :][: count * layout.plane].reshape(count, -1, layout.pitch)
    solved = planes[:, layout.rim : layout.rim + height, :width]
    parallel_rows(lambda a, b: np.copyto(out[a:b, image], solved[a:b]), count, height * width // 4)
    return visited / state.due.size


@kernel
def _list_rim(
    layout: Layout, height: int, width: int, periodic: bool, mirrors: Integers
) -> tuple[Integers, Integers]:
    """List (place, source, sign) for the rim, grouped by the row and band of the source."""
    count, rim = mirrors.shape[2], layout.rim
    starts = np.zeros(height * count + 2, np.int64)
    copies = np.empty((count * 2 * rim * (height + width + 2 * rim), 3), np.int64)
    for filling in range(2):
        for y in range(-rim, height + rim):
            row, flipped = fold(y, height, periodic)
            skipped = width if 0 <= y < height else 0
            for step in range(-rim, width + rim - skipped):
                x = step if step < 0 else step + skipped
                column, turned = fold(x, width, periodic)
                for band in range(count):
                    source = mirrors[flipped, turned, band, 0]
                    group = row * count + source + 2 - filling
                    if filling:
                        entry = starts[group]
                        copies[entry, 0] = band * layout.plane + y * layout.pitch + x
                        copies[entry, 1] = source * layout.plane + row * layout.pitch + column
                        copies[entry, 2] = mirrors[flipped, turned, band, 1]
                    starts[group] += 1
        if not filling:
            for group in range(1, len(starts)):
                starts[group] += starts[group - 1]
    return copies, starts


@bare_kernel
def _sweep(
    problem: _Problem,
    state: _State,
    image: int,
    first_phase: int,
    phases: int,
    stripes: int,
    threads: int,
    thread: int,
    scratch: Floats,
) -> float:
    """Relax this thread's even stripes in even phases and odd ones in odd; count the tiles."""
    rows, count, columns = state.due.shape
    visits = 0.0
    for phase in range(first_phase, first_phase + phases):
        for stripe in range(phase % 2 + 2 * thread, stripes, 2 * threads):
            for row in range(rows * stripe // stripes, rows * (stripe + 1) // stripes):
                for band in range(count):
                    for column in range(columns):
                        if state.due[row, band, column] < phase // 2:
                            continue
                        excess = _relax_tile(problem, state, scratch, image, row, band, column)
                        visits += 1 if np.isfinite(excess) else np.inf
                        if excess > 0:
                            _wake(state.due, row, band, column, phase // 2 + 1)
    return visits


@inlined
def _wake(due: Integers, row: int, band: int, column: int, sweep: int) -> None:
    rows, count, columns = due.shape
    for step in range(-1, 2):
        due[row, (band + step) % count, column] = sweep
        for across in range(-1, 2):
            due[(row + step) % rows, band, (column + across) % columns] = sweep


@inlined
def _relax_tile(
    problem: _Problem, state: _State, scratch: Floats, image: int, row: int, band: int, column: int
) -> float:
    """Update one tile, and return by how much its estimated errors exceed the tolerance."""
    fine, layout, values = problem.fine, problem.layout, state.values
    lanes = simd.VECTOR_BYTES // fine.itemsize
    x, height = column * lanes, fine.shape[2]
    width = fine.shape[3] - x
    leak = state.leaks[row, band, column]
    # Young's optimum, or bolder with a gain, where the measured leak starts out too high.
    boldness = OVER if problem.multiplies else 1.0
    margin = max(_LEAST_MARGIN, 2 - 2 / (1 + np.sqrt(boldness * leak * (2 - leak))))
    # A smooth error e shows up as a step of about e * 2 * leak / margin.
    step_per_error = min(1.0, 2 * leak / margin)
    allowed = problem.tolerance * step_per_error
    # A variance must be right relative to itself, a signed value relative to the tile's peak.
    relative, of_peak = (allowed, 0.0) if problem.multiplies else (0.0, allowed)

    excess = peak = leaked = summed = simd.zeros(fine)
    for y in range(row * _TILE_ROWS, min(height, (row + 1) * _TILE_ROWS)):
        at = layout.origin + band * layout.plane + y * layout.pitch + x
        given = simd.load_some(fine, flat_index(fine, band, image, y, x), width)
        base = load_base(problem.base, band, image, y, x)
        sums = base + sum_neighbours(values, at, problem.taps, band)
        target = sums * given if problem.multiplies else sums + given
        old = simd.load(values, at)
        step = simd.first(target - old, width)
        size = simd.magnitude(target)
        excess = simd.larger(excess, simd.magnitude(step) - size * relative)
        peak = simd.larger(peak, size)
        if problem.multiplies and margin < _ECHO_MARGIN:
            # A row moves all at once. Letting it feel its own step keeps factors near 2 stable.
            simd.store_some(scratch, lanes, lanes, step)
            echo = sum_neighbours(scratch, lanes, problem.row_taps, band)
            step += echo * given
        simd.store_some(values, at, width, old + step * (2 - margin))
        leaked += size * base
        summed += size * simd.magnitude(sums)

        group = y * len(fine) + band
        if x == 0 or width <= lanes + layout.rim or not layout.rim <= y < height - layout.rim:
            for entry in range(problem.rim_starts[group], problem.rim_starts[group + 1]):
                source = values[layout.origin + problem.rim_copies[entry, 1]]
                sign = problem.rim_copies[entry, 2]
                values[layout.origin + problem.rim_copies[entry, 0]] = source * sign

    whole = simd.total(summed)
    if not np.isfinite(whole):
        return np.inf
    if problem.multiplies and whole > 0:
        state.leaks[row, band, column] = min(1.0, max(0.0, simd.total(leaked) / whole))
    of_peak += problem.rounding / np.sqrt(margin)
    return float(simd.largest(excess) - of_peak * simd.largest(peak))

OVER=0.5
_ECHO_MARGIN=0.5
