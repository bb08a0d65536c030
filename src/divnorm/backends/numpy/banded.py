"""Solving one sparse system for many right sides. SciPy would take them one at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from divnorm.backends.jit import fast_kernel
from divnorm.backends.numpy.window import Floats, Integers
from divnorm.backends.threads import parallel_rows


class _Triangle(NamedTuple):
    """A triangular matrix: its diagonal, and the rest as compressed rows."""

    diagonal: Floats
    starts: Integers
    columns: Integers
    weights: Floats
    upper: bool


def solver(matrix: Any) -> Callable[[Floats], Floats]:
    """Return a function that solves `matrix @ x = rhs` for each column of `rhs`."""
    from scipy.sparse.linalg import splu  # Slow to import.

    factors = splu(matrix.tocsc())
    triangles = _triangle(factors.L, upper=False), _triangle(factors.U, upper=True)
    row_order, column_order = factors.perm_r.argsort(), factors.perm_c.copy()

    def solve(rhs: Floats) -> Floats:
        values = np.ascontiguousarray(rhs[row_order], float)
        for triangle in triangles:
            parallel_rows(partial(_substitute, values, triangle), values.shape[1], len(values))
        return np.asarray(values[column_order])

    return solve


def _triangle(factor: Any, upper: bool) -> _Triangle:
    rest, diagonal = factor.tocsr(), factor.diagonal()
    rest.setdiag(0)
    rest.eliminate_zeros()
    return _Triangle(diagonal, rest.indptr, rest.indices, rest.data, upper)


@fast_kernel
def _substitute(values: Floats, triangle: _Triangle, first: int, last: int) -> None:
    diagonal, starts, columns, weights, upper = triangle
    for step in range(len(values)):
        row = len(values) - 1 - step if upper else step
        line = values[row, first:last]
        for entry in range(starts[row], starts[row + 1]):
            known, weight = values[columns[entry], first:last], weights[entry]
            for x in range(len(line)):
                line[x] -= weight * known[x]
        line *= 1 / diagonal[row]
