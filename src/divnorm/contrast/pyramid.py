"""A light pyramid: binomial halving and doubling with mirror edges, and oriented derivatives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import kernel
from divnorm.backends.threads import parallel_rows

Plane = NDArray[Any]
"""A float32 array. NumPy's type stubs lose the precision in arithmetic, so it is not stated."""
Slopes = tuple[Plane, Plane]
"""Each pixel's difference to its right and to its lower neighbour; 0 where it has none."""
Rows = Callable[[slice], Plane]
"""A plane that is computed a strip at a time, so that it need never be whole in memory."""

# Pixels in a strip: a few float32 strips fit in a core's own cache.
_STRIP = 1 << 16


def for_strips(function: Callable[[slice], object], shape: tuple[int, ...]) -> None:
    """Call `function(rows)` on cache-sized strips that cover an image, on all threads."""
    step = max(1, _STRIP // shape[1])

    def run(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            function(slice(first, min(first + step, stop)))

    # The work per pixel is so light that a thread pays only for several strips.
    parallel_rows(run, shape[0], shape[1] // 4)


def assemble(rows: Rows, shape: tuple[int, ...]) -> Plane:
    """Return the whole of a plane that is computed in strips."""
    plane = np.empty(shape, np.float32)
    for_strips(lambda strip: np.copyto(plane[strip], rows(strip)), shape)
    return plane


def shrink(plane: Plane, *, energy: bool = False) -> Plane:
    """Return the plane, or the energy of its slopes, blurred and at half the size."""
    height, width = plane.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)

    def run(start: int, stop: int) -> None:
        line = np.empty(width + 3, np.float32)
        if not energy:
            _shrink(plane, 0, out[start:stop], start, line)
            return
        step = max(8, _STRIP // (2 * width))
        strip = np.empty((min(2 * step + 2, height), width), np.float32)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            top, bottom = max(2 * first - 1, 0), min(2 * last + 1, height)
            _slope_energy(plane, strip[: bottom - top], top)
            _shrink(strip[: bottom - top], top, out[first:last], first, line)

    parallel_rows(run, len(out), width // 2)
    return out


def grow(plane: Plane, shape: tuple[int, ...], rows: slice = slice(None)) -> Plane:
    """Return some rows of the plane interpolated to `shape`, the size it was shrunk from."""
    start, stop, _ = rows.indices(shape[0])
    out = np.empty((stop - start, shape[1]), np.float32)
    _grow(plane, out, start, np.empty(plane.shape[1] + 2, np.float32))
    return out


def blur(plane: Plane, octaves: int = 1) -> Plane:
    """Return local means over about `2 ** octaves` pixels each way."""
    coarse = shrink(plane)
    return grow(blur(coarse, octaves - 1) if octaves > 1 else coarse, plane.shape)


def slopes(plane: Plane) -> Slopes:
    """Return the two oriented bands of a level: a steerable basis of the first order."""
    across, down = np.zeros_like(plane), np.zeros_like(plane)
    np.subtract(plane[:, 1:], plane[:, :-1], out=across[:, :-1])
    np.subtract(plane[1:], plane[:-1], out=down[:-1])
    return across, down


def product(first: Slopes, second: Slopes) -> Plane:
    """Return the inner product of two slope fields at each pixel, from its four sides."""
    across, down = centred((first[0] * second[0], first[1] * second[1]))
    return across + down


def centred(bands: Slopes) -> tuple[Plane, Plane]:
    """Return each band's values at the pixels: the mean of the two sides."""
    across, down = bands[0] * 0.5, bands[1] * 0.5
    across[:, 1:] += across[:, :-1]
    down[1:] += down[:-1]
    return across, down


def between(plane: Plane) -> Slopes:
    """Return the plane's values where the slopes lie, midway between pixels."""
    across, down = np.zeros_like(plane), np.zeros_like(plane)
    across[:, :-1] = (plane[:, 1:] + plane[:, :-1]) * 0.5
    down[:-1] = (plane[1:] + plane[:-1]) * 0.5
    return across, down


@kernel
def _shrink(source: Plane, source_top: int, out: Plane, out_top: int, line: Plane) -> None:
    height, width = source.shape
    for row in range(len(out)):
        y = 2 * (out_top + row) - source_top
        a, b = source[max(y - 1, 0)], source[y]
        c, d = source[min(y + 1, height - 1)], source[min(y + 2, height - 1)]
        for x in range(width):
            line[x + 1] = (a[x] + d[x]) + np.float32(3) * (b[x] + c[x])
        line[0] = line[1]
        line[width + 1] = line[width + 2] = line[width]
        for x in range(out.shape[1]):
            outer, inner = line[2 * x] + line[2 * x + 3], line[2 * x + 1] + line[2 * x + 2]
            out[row, x] = (outer + np.float32(3) * inner) * np.float32(1 / 64)


@kernel
def _grow(source: Plane, out: Plane, out_top: int, line: Plane) -> None:
    height, width = source.shape
    quarter = np.float32(0.25)
    for row in range(len(out)):
        y = out_top + row
        near, far = source[y // 2], source[min(max(y // 2 + 2 * (y & 1) - 1, 0), height - 1)]
        for x in range(width):
            line[x + 1] = near[x] + quarter * (far[x] - near[x])
        line[0], line[width + 1] = line[1], line[width]
        target = out[row]
        target[-1] = line[width] + quarter * (line[width - 1] - line[width])
        for x in range(len(target) // 2):
            middle = line[x + 1]
            target[2 * x] = middle + quarter * (line[x] - middle)
            target[2 * x + 1] = middle + quarter * (line[x + 2] - middle)


@kernel
def _slope_energy(source: Plane, out: Plane, top: int) -> None:
    # Equal to product(slopes(source), slopes(source)), without the full-size temporaries.
    height, width = source.shape
    for row in range(len(out)):
        y = top + row
        above, here, below = source[max(y - 1, 0)], source[y], source[min(y + 1, height - 1)]
        for x in range(width):
            up, down = here[x] - above[x], here[x] - below[x]
            out[row, x] = np.float32(0.5) * (up * up + down * down)
        for x in range(width - 1):
            step = here[x + 1] - here[x]
            out[row, x] += np.float32(0.5) * step * step
        for x in range(width - 1):
            step = here[x + 1] - here[x]
            out[row, x + 1] += np.float32(0.5) * step * step
