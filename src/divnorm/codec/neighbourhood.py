"""Which values each network sees, and how much each counts in the pool that divides them all.

They lie in the sheets of a stripe's workspace: int16 arrays of one size, one entry per position.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.codec.simd import RUN

MARGIN = 4
"""Rows and columns around each sheet."""

# Sheets that the planes share.
ZERO, STEP, WAKE, ENERGY = range(4)
# Each plane's own sheets. DETAIL, PARENT and GUESS are the first of three, one per orientation.
LOW, DETAIL, PARENT, GUESS = 0, 1, 4, 7

NEIGHBOURS = 88
"""Slots for neighbours in a network's input."""
REFINE = 3
"""The task of the network that refines a stripe. Tasks 0 to 2 predict one orientation each."""


def sheet(plane: int, kind: int) -> int:
    """Return the index in the workspace of one of a plane's own sheets."""
    return 4 + (0, 7, 17)[plane] + kind


def sheet_count(planes: int) -> int:
    """Return how many sheets a workspace has. Luma has no guesses."""
    return sheet(0, GUESS) if planes == 1 else sheet(2, GUESS + 3)


class Window(NamedTuple):
    """A rectangle of neighbours in one sheet. Its bounds are inclusive offsets."""

    sheet: int
    top: int
    bottom: int
    left: int
    right: int
    weight: int
    """In the pool, out of 256; four times this at offsets of at most one step along an axis."""
    centred: bool = False
    """Whether the value at the position itself is subtracted."""


def windows(plane: int, task: int) -> list[Window]:
    """Return the neighbourhood of a task in a plane, in the order of the network's inputs."""
    detail, low = sheet(plane, DETAIL), sheet(plane, LOW)
    luma, luma_low = sheet(0, DETAIL), sheet(0, LOW)
    if task == REFINE and plane == 0:
        return [
            Window(detail + 2, -1, 1, -1, 1, 3),
            Window(detail, -2, 2, -2, 1, 3),
            Window(detail + 1, -2, 1, -2, 2, 3),
            Window(low, -2, 3, -2, 3, 1, centred=True),
        ]
    if task == REFINE:
        return [
            *(Window(detail + band, -1, 1, -1, 1, 3) for band in range(3)),
            *(Window(sheet(plane, GUESS) + band, 0, 0, 0, 0, 3) for band in range(3)),
            *(Window(luma + band, 0, 0, 0, 0, 1) for band in range(3)),
            Window(sheet(plane, GUESS), 0, 1, -1, 1, 1),
            Window(sheet(plane, GUESS) + 1, -1, 1, 0, 1, 1),
            Window(low, -2, 2, -2, 2, 1, centred=True),
            Window(luma_low, -1, 2, -1, 2, 1, centred=True),
        ]
    own, parent = detail + task, sheet(plane, PARENT)
    if plane == 0:
        earlier = (
            [Window(parent + 1, 0, 0, -1, 1, 1), Window(parent + 2, 0, 0, -1, 1, 1)],
            [Window(detail, -1, 2, -2, 1, 2), Window(parent + 2, 0, 0, -1, 1, 1)],
            [Window(detail, -1, 2, -1, 1, 2), Window(detail + 1, -1, 1, -1, 2, 2)],
        )
        lows = ((-3, 3, -2, 3), (-2, 3, -2, 3), (-2, 2, -2, 3))
        return [
            Window(own, 0, 0, -4, -1, 7),
            Window(own, -1, -1, -3, 2, 7),
            Window(own, -2, -2, -3, 3, 4),
            Window(own, -3, -3, -2, 2, 2),
            Window(parent + task, -1, 1, -1, 1, 1),
            *earlier[task],
            Window(low, *lows[task], 1, centred=True),
        ]
    siblings = [detail + band if band < task else ZERO for band in range(2)]
    return [
        Window(own, 0, 0, -2, -1, 8),
        Window(own, -2, -1, -2, 2, 6),
        Window(sheet(plane, GUESS) + task, -1, 1, -1, 1, 2),
        Window(luma + task, -1, 1, -1, 1, 1),
        Window(sheet(1, DETAIL) + task if plane == 2 else ZERO, -1, 1, -1, 1, 2),
        Window(parent + task, -1, 1, -1, 1, 1),
        Window(siblings[0], 0, 1, -1, 1, 2),
        Window(siblings[1], 0, 0, -1, 1, 2),
        Window(low, -1, 2, -1, 2, 1, centred=True),
        Window(luma_low, -1, 1, -1, 2, 1, centred=True),
    ]


def compile_windows(plane: int, task: int) -> tuple[NDArray[np.int64], NDArray[np.int16]]:
    """Return the rows of all windows, as (sheet, dy, dx, slot, centred), and each slot's weight."""
    runs: list[tuple[int, int, int, int, bool]] = []
    weights: list[int] = []
    for window in windows(plane, task):
        for dy in range(window.top, window.bottom + 1):
            runs.append((window.sheet, dy, window.left, len(weights), window.centred))
            for dx in range(window.left, window.right + 1):
                near = abs(dy) + abs(dx) <= 1 and not window.centred
                weights.append(window.weight * (4 if near else 1))
    # Runs are copied whole, so the slots after the last neighbour have to be wiped.
    runs += [(ZERO, 0, 0, slot, False) for slot in range(len(weights), NEIGHBOURS, RUN)]
    weights += [0] * (NEIGHBOURS + RUN - len(weights))
    return np.array(runs, np.int64), np.array(weights, np.int16)
