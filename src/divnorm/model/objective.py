"""Eq. 4, the negative log pseudo-likelihood, and its gradient."""

from typing import NamedTuple

import numpy as np

from divnorm.backends import Array
from divnorm.backends.numpy import pointwise
from divnorm.model.equations import Equations
from divnorm.model.gradient import pull_back, total
from divnorm.model.parameters import Model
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
    steps = [(y, variance) for y, variance, _ in equations.forward(subbands.bands, top)][::-1]
    value = sum(total(pointwise(lambda y, s: np.log(s) + y * y / s, *step)) for step in steps)
    slopes = (
        (
            pointwise(lambda y, s: 2 * y / s, *step),
            pointwise(lambda y, s: (1 - y * y / s) / s, *step),
        )
        for step in steps
    )
    ys = [y for y, _ in steps]
    gradient = pull_back(equations, [*subbands.bands, top], ys, slopes, to_weights=True, to_x=False)
    return Cost(value, gradient.a, gradient.b, gradient.c)
