"""Eq. 4, the negative log pseudo-likelihood, and its gradient."""

from typing import NamedTuple

import numpy as np

from divnorm.backends import Array
from divnorm.backends import numpy as ops
from divnorm.backends.numpy.stencil import correlate, halve, transposed
from divnorm.model.equations import Equations
from divnorm.model.parameters import Model
from divnorm.model.wiring import Stencils, wirings
from divnorm.pyramids.base import Subbands


class Cost(NamedTuple):
    """The sum of log σ² + y²/σ², and its gradient among the symmetric models."""

    value: float
    a: Array
    b: float
    c: Array


def cost(model: Model, subbands: Subbands) -> Cost:
    """Evaluate Eq. 4 on every coefficient of `subbands`."""
    equations, top = Equations(model, subbands.lowpass), model.pyramid.top_parents(subbands)
    mean, variance = wirings(model.pyramid, model.neighbourhood)
    steps = list(equations.forward(subbands.bands, top))[::-1]
    xs = [*subbands.bands, top]
    ys = [*(y for y, _, _ in steps), equations.centre(top, None)]

    value = by_b = 0.0
    by_a, by_c = np.zeros((2, 2, *mean.used.level.shape))
    from_child = np.zeros((), top.dtype)
    for level, (y, s, _) in enumerate(steps):
        value += _total(ops.pointwise(lambda s, y: np.log(s) + y * y / s, s, y))
        by_s = ops.pointwise(lambda s, y: (1 - y * y / s) / s, s, y)
        by_base = halve(by_s)
        by_b += _total(by_base)
        by_c[0] += correlate(by_s, y, variance.edges, variance.used.level, squared=True)
        by_c[1] += correlate(by_base, ys[level + 1], variance.edges, variance.used.parent, squared=True)

        # y² also enters the variance of its neighbours, and of its children.
        by_z = ops.pool(equations.c.level, by_s, variance.edges)
        by_z += from_child
        by_y = ops.pointwise(lambda by_z, s, y: 2 * y * (1 / s + by_z), by_z, s, y, reuse=True)
        by_a[0] -= correlate(by_y, xs[level], mean.edges, mean.used.level)
        by_a[1] -= correlate(halve(by_y), xs[level + 1], mean.edges, mean.used.parent)
        from_child = ops.pool(transposed(equations.c.parent), by_base, variance.edges)
    by_a[0] -= correlate(2 * ys[-1] * from_child, top, mean.edges, mean.used.level)
    return Cost(
        value,
        mean.stencils_adjoint(Stencils(*by_a)),
        by_b,
        variance.stencils_adjoint(Stencils(*by_c)),
    )


def _total(values: Array) -> float:
    return float(values.sum(-1).sum(dtype=np.float64))
