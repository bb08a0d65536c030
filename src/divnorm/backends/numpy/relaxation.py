"""Successive over-relaxation that visits only the tiles that have not converged.

Most of a photograph settles in a few sweeps. Only narrow-band textures, whose variance owes almost
nothing to the parent level, need many. So each tile has its own factor and its own stopping test.
This file sets the work up and shares it among threads; `sweep` does it.
"""

from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from divnorm.backends.edges import Edges, fold
from divnorm.backends.numpy.dealt import find_rows, place
from divnorm.backends.numpy.lowering import VECTOR_BYTES
from divnorm.backends.numpy.sweep import (
    PHASES,
    SWEEPS_PER_TEST,
    TILE_ROWS,
    Problem,
    Rim,
    State,
    best_margin,
    sweep,
    unload,
)
from divnorm.backends.numpy.window import Floats, Layout, as_stack, lay_out, new_buffer
from divnorm.backends.stencil import Solution, System
from divnorm.backends.threads import parallel_map, parallel_rows, threads_for

_MOST_SWEEPS = 10_000
_REBALANCE_PASSES = 50.0
_REBALANCE_SAMPLES = 4e6
"""A rebalance costs about this many passes, or on a small level this many samples swept."""
_FAINTEST_FLOAT32_LEAK = 1e-4
_LARGE_IMAGE = 1 << 17


class _TooFaintError(Exception):
    """Somewhere the leak is too small for float32 to show the error that remains."""


def relax(system: System, tolerance: float, amplitude: float = 0) -> Solution | None:
    weights, multiplies = system.stencil.weights, system.gain is not None
    # With a gain the leak is measured as the sweeps go; without one, the weights bound it.
    leak = 0.5 if multiplies else 1 - float(abs(weights).sum((1, 2, 3)).max())
    if leak < 0.1:
        return None
    given = system.offset if system.gain is None else system.gain
    fine = as_stack(given)
    _, images, height, width = fine.shape
    layout = lay_out(weights, height, width)
    in_own_row = np.zeros(weights.shape, bool)
    in_own_row[:, :, layout.rim] = np.eye(len(weights))[..., None]
    problem = Problem(
        fine,
        multiplies,
        as_stack(system.base),
        layout,
        find_rows(weights, layout),
        find_rows(weights * in_own_row, layout),
        _list_rim(layout, height, width, system.stencil.edges, fine.dtype),
        float(tolerance),
        float(amplitude),
        float(np.finfo(fine.dtype).eps),
    )
    out = np.empty_like(fine)
    # A large image keeps all the threads busy by itself.
    each = map if height * width >= _LARGE_IMAGE else parallel_map
    try:
        passes = sum(each(partial(_solve_image, out, system, problem, leak), range(images)))
    except _TooFaintError:
        stencil = system.stencil._replace(weights=weights.astype(float))
        wide = System(stencil, system.base.astype(float), gain=given.astype(float))
        found = relax(wide, tolerance, amplitude)
        return found and found._replace(value=found.value.astype(given.dtype))
    return Solution(out.reshape(given.shape), passes / images) if np.isfinite(passes) else None


def _solve_image(out: Floats, system: System, problem: Problem, leak: float, image: int) -> float:
    """Return the passes that it took, or infinity if the sweeps diverge."""
    count, _, height, width = out.shape
    layout, lanes = problem.layout, VECTOR_BYTES // out.itemsize
    tiles = 2 * max(1, height // (2 * TILE_ROWS)), count, -(-width // lanes)
    values = new_buffer(layout.size, out)
    state = State(
        values,
        leaks=np.full(tiles, leak),
        margins=np.full(tiles, best_margin(leak, problem.multiplies)),
        tolerances=np.zeros(tiles),
        due=np.full(tiles, SWEEPS_PER_TEST - 1, np.int32),
    )

    rebalance_cost = max(_REBALANCE_PASSES, _REBALANCE_SAMPLES / (count * height * width))
    passes, rebalance_at = 0.0, 2 * rebalance_cost
    for now in range(0, _MOST_SWEEPS, PHASES // 2):
        active = int(np.count_nonzero(state.due >= now))
        if not active:
            parallel_rows(partial(unload, out, values, layout, image), count, height * width // 4)
            return passes
        # A rebalance waits until the sweeps have cost as much, and ever longer after that.
        if problem.multiplies and passes > rebalance_at:
            _rebalance(system, problem, values, image)
            state.due[...] = now + SWEEPS_PER_TEST - 1
            rebalance_at += max(rebalance_cost, rebalance_at / 4)
        visits = _share_sweeps(problem, state, image, now, active * TILE_ROWS * lanes * PHASES)
        passes += visits / state.due.size
        if not np.isfinite(passes):
            break
        if out.dtype == np.float32 and state.leaks.min() < _FAINTEST_FLOAT32_LEAK:
            raise _TooFaintError
    return np.inf


def _rebalance(system: System, problem: Problem, values: Floats, image: int) -> None:
    from divnorm.backends.numpy.rebalance import rebalanced  # SciPy's solvers are slow to import.

    layout, (count, _, height, width) = problem.layout, problem.fine.shape
    planes = values[layout.pitch :][: count * layout.plane].reshape(count, -1, layout.pitch)
    rows = planes[:, layout.rim : layout.rim + height]
    columns = place(np.arange(width), VECTOR_BYTES // values.itemsize)
    alone = system._replace(base=problem.base[:, image], gain=problem.fine[:, image])
    rows[..., columns] = rebalanced(alone, rows.take(columns, -1))
    places, sources, signs, _ = problem.rim
    values[places] = values[sources] * signs


def _share_sweeps(problem: Problem, state: State, image: int, now: int, work: int) -> float:
    """Run a few sweeps on all threads. How the rows are shared does not change the result."""

    def run(trapezoid: tuple[int, int, int]) -> float:
        scratch = new_buffer(3 * VECTOR_BYTES // state.values.itemsize, state.values)
        return sweep(problem, state, scratch, image, now, *trapezoid)

    rows, threads = len(state.due), threads_for(work)
    stretches = min(rows // (2 * PHASES), 1 if threads == 1 else 4 * threads)
    if not stretches:
        return run((0, rows, 0))
    bounds = [rows * index // stretches for index in range(stretches + 1)]
    visits = sum(parallel_map(run, [(top, bottom, 1) for top, bottom in pairwise(bounds)]))
    return visits + sum(parallel_map(run, [(gap, gap, -1) for gap in bounds[1:]]))


@lru_cache(maxsize=32)
def _list_rim(layout: Layout, height: int, width: int, edges: Edges, dtype: np.dtype[Any]) -> Rim:
    rim, count = layout.rim, len(edges.top_to_bottom)
    xs = np.arange(-rim, width + rim)
    beyond_y, beyond_x = (np.r_[-rim:0, size : size + rim] for size in (height, width))
    y = np.r_[beyond_y.repeat(len(xs)), np.arange(height).repeat(2 * rim)]
    x = np.r_[np.tile(xs, 2 * rim), np.tile(beyond_x, height)]
    (row, flipped), (column, turned) = (
        fold(places, size, edges.periodic) for places, size in ((y, height), (x, width))
    )
    source, sign = edges.mirrors[flipped, turned].T
    lanes = VECTOR_BYTES // dtype.itemsize
    places = np.arange(count)[:, None] * layout.plane + y * layout.pitch + place(x, lanes)
    sources = source * layout.plane + row * layout.pitch + place(column, lanes)
    columns = -(-width // lanes)
    groups = ((source * columns + column // lanes) * height + row).ravel()
    order = groups.argsort()
    return Rim(
        (places + layout.origin).ravel()[order].astype(np.uintp),
        (sources + layout.origin).ravel()[order].astype(np.uintp),
        sign.ravel()[order].astype(dtype),
        np.bincount(groups + 1, minlength=count * columns * height + 1).cumsum().astype(np.uintp),
    )
