"""The encoder's choices. None of them is part of the format."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.codec.colour import to_samples
from divnorm.codec.container import Layout

_OPPONENT_AXES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]], object)
_SAMPLED_ROWS = 64


@dataclass(frozen=True)
class Tuning:
    """Where the bits go."""

    matrix: tuple[int, ...] | None
    """From planes to RGB, in Q5. The longer a column, the coarser its plane is quantized.
    None stands for the picture's `principal_axes`."""
    coarseness: int
    """At quality 0, in the header's unit."""
    tilts: tuple[int, ...] = (0,) * 8
    masking: int = 0
    knee: int = 0
    ceiling: int = 8

    def coarseness_at(self, quality: float) -> int:
        """Return the header's coarseness. The step halves every 16 points, and faster from 70."""
        beyond = max(quality - 70, 0)
        return self.coarseness - round(16 * quality + beyond * beyond / 2)


TUNINGS = {
    "perceptual": Tuning(
        matrix=(32, 0, 39, 32, -10, -20, 32, 53, 0),
        coarseness=4500,
        tilts=(17, 9, 4, 1, 22, 18, 13, 7),
        masking=76,
        knee=80,
        ceiling=28,
    ),
    "psnr": Tuning(matrix=None, coarseness=4850),
}


def principal_axes(colour: NDArray[Any], layout: Layout) -> tuple[int, ...]:
    """Return the orthogonal matrix that best decorrelates the detail in the three channels.

    It is worked out in integers, so that every machine writes the same file.
    """
    rows = to_samples(colour[:: max(len(colour) // _SAMPLED_ROWS, 1)], layout).astype(np.int64)
    changes = (rows[:, 2:] - rows[:, :-2]).reshape(-1, 3)
    # A trace of the usual covariance settles the axes that the picture leaves open.
    usual = _OPPONENT_AXES.T @ np.diag([64, 8, 1]) @ _OPPONENT_AXES
    covariance = (np.einsum("ij,ik", changes, changes).astype(object) << 16) + usual
    first = _dominant_axis(covariance, _OPPONENT_AXES[0])
    across = (first @ first) * np.eye(3, dtype=int).astype(object) - np.outer(first, first)
    second = _dominant_axis(across @ covariance @ across, _OPPONENT_AXES[1])
    # Not np.cross, which in NumPy 2.2 fails on unbounded integers that start small.
    third = np.roll(first * np.roll(second, -1) - np.roll(first, -1) * second, -1)
    axes = first, second, third
    # As long as (32, 32, 32), which takes gray's plane to three equal channels.
    columns = [((axis << 22) // math.isqrt((axis @ axis << 32) // 3) + 1) // 2 for axis in axes]
    return tuple(np.array(columns).T.ravel())


def _dominant_axis(matrix: NDArray[Any], side: NDArray[Any]) -> NDArray[Any]:
    """Return the leading eigenvector, by repeated squaring, turned towards `side`."""
    for _ in range(8):
        matrix = matrix @ matrix
        matrix >>= max(np.trace(matrix).bit_length() - 128, 0)
    axis: NDArray[Any] = matrix[np.argmax(np.diag(matrix))]
    return axis if axis @ side >= 0 else -axis
