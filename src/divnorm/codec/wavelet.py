"""The CDF 9/7 wavelet in integers, with mirrored edges and a low-pass gain of one.

One level is an array (planes, 4, rows, columns) of the low-pass band and the bands that are
high-pass across, down, and both. All four have the low-pass band's size; the rest is unused.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import bare_kernel, inlined
from divnorm.backends.threads import parallel_map

Planes = NDArray[np.int32]
Shape = tuple[int, int]

_BITS = 28
_LIFTS = (-425774695, -14221742, 237004637, 119052964)
# The gains of the (low, high) halves: applied last in analysis, and undone first in synthesis.
_ANALYSIS_GAINS = (218209321, 165111173)
_SYNTHESIS_GAINS = (330222347, 436418642)
_REACH = 2
_PIECE = 1 << 15


def level_shapes(shape: Shape) -> list[Shape]:
    """Return the size of the picture that each level splits, finest first, down to one pixel."""
    shapes = []
    while shape != (1, 1):
        shapes.append(shape)
        shape = band_shape(shape, 0)
    return shapes


def band_shape(shape: Shape, band: int) -> Shape:
    """Return how much of a band is in use, when a picture of this shape is split."""
    return (shape[0] + 1 - band // 2) // 2, (shape[1] + 1 - band % 2) // 2


def analyze(read_rows: Callable[[slice], Planes], planes: int, shape: Shape) -> Planes:
    """Split a picture, whose rows `read_rows` returns as (planes, rows, width), into one level."""
    level = np.empty((planes, 4, *band_shape(shape, 0)), np.int32)

    def split(rows: slice, wider: slice, inner: slice) -> None:
        picture = read_rows(slice(2 * wider.start, 2 * wider.stop))
        bands = np.zeros_like(level[:, :, wider], order="C")
        _transform(np.ascontiguousarray(picture), bands, True)
        level[:, :, rows] = bands[:, :, inner]

    _in_pieces(split, level)
    return level


def synthesize(level: Planes, shape: Shape, write_rows: Callable[[slice, Planes], None]) -> None:
    """Undo `analyze`, handing each stretch of rows to `write_rows`."""

    def merge(rows: slice, wider: slice, inner: slice) -> None:
        height = min(2 * wider.stop, shape[0]) - 2 * wider.start
        picture = np.empty((len(level), height, shape[1]), np.int32)
        _transform(picture, level[:, :, wider].copy(), False)
        write_rows(
            slice(2 * rows.start, 2 * rows.stop), picture[:, 2 * inner.start : 2 * inner.stop]
        )

    _in_pieces(merge, level)


def _in_pieces(function: Callable[[slice, slice, slice], None], level: Planes) -> None:
    """Call `function(rows, those rows with a margin, the rows within that)` on all threads."""
    rows, columns = level.shape[2:]
    height = max(32, _PIECE // columns)

    def run(start: int) -> None:
        stop = min(start + height, rows)
        top = max(start - _REACH, 0)
        wider = slice(top, min(stop + _REACH, rows))
        function(slice(start, stop), wider, slice(start - top, stop - top))

    parallel_map(run, range(0, rows, height))


@bare_kernel
def _transform(picture: Planes, level: Planes, forward: bool) -> None:
    planes, height, width = picture.shape
    for plane in range(planes):
        bands = level[plane]
        if not forward:
            _lift_down(bands, height, forward)
        for y in range(height):
            row, low, high = (
                picture[plane, y],
                bands[y % 2 * 2, y // 2],
                bands[y % 2 * 2 + 1, y // 2],
            )
            if forward:
                for x in range(width // 2):
                    low[x], high[x] = row[2 * x], row[2 * x + 1]
                if width % 2:
                    low[-1] = row[-1]
            _lift_across(low, high[: width // 2], forward)
            if not forward:
                for x in range(width // 2):
                    row[2 * x], row[2 * x + 1] = low[x], high[x]
                if width % 2:
                    row[-1] = low[-1]
        if forward:
            _lift_down(bands, height, forward)


@inlined
def _lift_across(low: Planes, high: Planes, forward: bool) -> None:
    if len(high) == 0:
        return
    if not forward:
        _amplify(low, high, _SYNTHESIS_GAINS)
    for turn in range(4):
        step, sign = (turn, 1) if forward else (3 - turn, -1)
        if step % 2 == 0:
            inside = len(low) - 1
            _lift(high[:inside], low, low[1:], _LIFTS[step], sign)
            _lift(high[inside:], low[inside:], low[inside:], _LIFTS[step], sign)
        else:
            inside = len(high)
            _lift(low[:1], high, high, _LIFTS[step], sign)
            _lift(low[1:inside], high, high[1:], _LIFTS[step], sign)
            _lift(low[inside:], high[-1:], high[-1:], _LIFTS[step], sign)
    if forward:
        _amplify(low, high, _ANALYSIS_GAINS)


@inlined
def _lift_down(bands: Planes, height: int, forward: bool) -> None:
    lows, highs = (height + 1) // 2, height // 2
    for side in range(2 if highs else 0):
        low, high = bands[side], bands[side + 2]
        if not forward:
            for y in range(lows):
                _amplify(low[y], high[y], _SYNTHESIS_GAINS)
        for turn in range(4):
            step, sign = (turn, 1) if forward else (3 - turn, -1)
            if step % 2 == 0:
                for y in range(highs):
                    _lift(high[y], low[y], low[min(y + 1, lows - 1)], _LIFTS[step], sign)
            else:
                for y in range(lows):
                    _lift(low[y], high[max(y - 1, 0)], high[min(y, highs - 1)], _LIFTS[step], sign)
        if forward:
            for y in range(lows):
                _amplify(low[y], high[y], _ANALYSIS_GAINS)


@inlined
def _lift(target: Planes, before: Planes, after: Planes, weight: int, sign: int) -> None:
    for x in range(len(target)):
        change = (
            np.int64(np.int32(before[x] + after[x])) * np.int32(weight) + (1 << _BITS - 1)
        ) >> _BITS
        target[x] += change if sign > 0 else -change


@inlined
def _amplify(low: Planes, high: Planes, gains: tuple[int, int]) -> None:
    for half, gain in ((low, gains[0]), (high, gains[1])):
        for x in range(len(half)):
            half[x] = (np.int64(half[x]) * np.int32(gain) + (1 << _BITS - 1)) >> _BITS
