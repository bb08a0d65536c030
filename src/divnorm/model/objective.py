"""Eq. 4, the negative log pseudo-likelihood, and its gradient."""

from typing import NamedTuple

import numpy as np

from divnorm.backends import Array
from divnorm.backends import numpy as ops
from divnorm.backends.numpy.pooling import correlate, halve
from divnorm.model.equations import Equations
from divnorm.model.parameters import Model
from divnorm.model.wiring import wirings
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
    a, c = equations.a, equations.c
    steps = list(equations.forward(subbands.bands, top))[::-1]
    xs = [*subbands.bands, top]
    ys = [*(y for y, _, _ in steps), equations.centre(top, None)]

    value = by_b = 0.0
    by_a, by_c = np.zeros((2, 2, *a.level.used.shape))
    from_child = np.zeros((), top.dtype)
    for level, (y, s, _) in enumerate(steps):
        value += _total(ops.pointwise(lambda s, y: np.log(s) + y * y / s, s, y))
        by_s = ops.pointwise(lambda s, y: (1 - y * y / s) / s, s, y)
        by_base = halve(by_s)
        by_b += _total(by_base)
        by_c[0] += correlate(c.level, by_s, y, squared=True)
        by_c[1] += correlate(c.parent, by_base, ys[level + 1], squared=True)

        # y² also enters the variance of its neighbours, and of its children.
        by_z = ops.pool(c.level, by_s)
        by_z += from_child
        by_y = ops.pointwise(lambda by_z, s, y: 2 * y * (1 / s + by_z), by_z, s, y, reuse=True)
        by_a[0] -= correlate(a.level, by_y, xs[level])
        by_a[1] -= correlate(a.parent, halve(by_y), xs[level + 1])
        from_child = ops.pool(c.parent.transposed(), by_base)
    by_a[0] -= correlate(a.level, 2 * ys[-1] * from_child, top)
    return Cost(
        value,
        mean.stencils_adjoint(by_a),
        by_b,
        variance.stencils_adjoint(by_c),
    )


def _total(values: Array) -> float:
    return float(values.sum(-1).sum(dtype=np.float64))
