"""The chain rule through y = x − Ax and σ² = b + Cy², on NumPy arrays."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from divnorm.backends import Array
from divnorm.backends import numpy as ops
from divnorm.backends.numpy.pooling import correlate, halve
from divnorm.model.equations import Equations


class Gradient(NamedTuple):
    """What was not asked for is left as zeros, or as an empty list."""

    a: Array
    """Among the symmetric weights, as is `c`."""
    b: float
    c: Array
    x: list[Array]
    """Each level, then the parents of the last."""


def pull_back(
    equations: Equations,
    xs: list[Array],
    ys: list[Array],
    slopes: Iterable[tuple[Array, Array]],
    *,
    to_weights: bool,
    to_x: bool,
) -> Gradient:
    """Given each level's gradients in y and in σ², finest first, return those behind them.

    `xs` ends with the parents of the last level. The gradients in y are overwritten.
    """
    a, c = equations.a, equations.c
    by_a, by_c = np.zeros((2, 2, *a.level.used.shape))
    by_b, by_x = 0.0, []
    ys = [*ys, equations.centre(xs[-1], None)]
    child_by_y: Array = None
    child_by_variance: Array = None
    top = np.zeros_like(xs[-1]), np.zeros_like(xs[-1])
    for x, y, (by_y, by_variance) in zip(xs, ys, chain(slopes, [top]), strict=True):
        # y² enters the variance of its neighbours, and of its children.
        by_z = [ops.pool(c.level, by_variance)]
        if child_by_variance is not None:
            by_z.append(ops.pool(c.parent.transposed(), child_by_variance))
        by_y = ops.pointwise(_through_squares, by_y, y, *by_z, reuse=True)
        del by_z

        if to_weights:
            by_a[0] -= correlate(a.level, by_y, x)
            by_c[0] += correlate(c.level, by_variance, y, squared=True)
            if child_by_variance is not None:
                by_a[1] -= correlate(a.parent, child_by_y, x)
                by_c[1] += correlate(c.parent, child_by_variance, y, squared=True)
                by_b += total(child_by_variance)
        if to_x:
            by_x.append(ops.pool(equations.identity_minus_a, by_y))
            if child_by_y is not None:
                by_x[-1] -= ops.pool(a.parent.transposed(), child_by_y)
        child_by_variance = halve(by_variance)
        if to_weights or equations.has_parent_mean:
            child_by_y = halve(by_y)
    mean, variance = equations.wirings
    return Gradient(mean.stencils_adjoint(by_a), by_b, variance.stencils_adjoint(by_c), by_x)


def _through_squares(by_y: Array, y: Array, by_z: Array, *more: Array) -> Array:
    return by_y + 2 * y * sum(more, by_z)


def total(values: Array) -> float:
    return float(values.sum(-1).sum(dtype=np.float64))
