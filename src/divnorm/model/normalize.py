"""From planes to r: for arrays in the precision that they need, for tensors with a gradient."""

from functools import partial

import numpy as np

from divnorm.backends import Array, Step, backend_of, is_tensor
from divnorm.backends.numpy import pointwise
from divnorm.model.equations import Equations
from divnorm.model.gradient import pull_back
from divnorm.model.parameters import Model
from divnorm.pyramids.base import Subbands

_FLOAT32_LIMIT = 2e4
"""The largest `_sensitivity` at which rounding r to float32 costs under 0.02 gray levels."""


def normalize(planes: Array, model: Model) -> Subbands:
    """Return r, with the pyramid's residuals.

    r keeps amplitude only through the part of σ² that b and the parent supply. In a full-contrast
    grating that part drowns in float32's rounding, as x does under an unbounded mean, so such
    arrays are done in float64. A tensor keeps its type.
    """
    narrow = not is_tensor(planes) and planes.dtype == np.float32
    if narrow and not model.has_bounded_mean:
        return normalize(planes.astype(np.float64), model)
    subbands = model.pyramid.decompose(planes)
    top = model.pyramid.top_parents(subbands)
    if is_tensor(planes):
        subbands.bands[:] = _with_gradient(model, [*subbands.bands, top])
        return subbands
    equations, levels = Equations(model, planes), []
    for y, variance, inherited in equations.forward(subbands.bands, top):
        if narrow and _sensitivity(variance, inherited) > _FLOAT32_LIMIT:
            return normalize(planes.astype(np.float64), model)
        levels.append(equations.divide(y, variance, reuse=True))
    subbands.bands[:] = levels[::-1]
    return subbands


def _with_gradient(model: Model, xs: list[Array]) -> list[Array]:
    """Normalize in one step of autograd, which spares it many passes over the bands."""

    def forward(a: Array, b: Array, c: Array, *xs: Array) -> Step:
        equations = Equations(model, xs[0], (a, b, c))
        steps = [step[:2] for step in equations.forward([*xs[:-1]], xs[-1])][::-1]
        ys, variances = zip(*steps, strict=True)
        rs = [equations.divide(*step) for step in steps]
        return Step(rs, [*xs, *ys, *variances], partial(_backward, equations))

    ops = backend_of(xs[0])
    weights = (ops.constant(value, xs[0]) for value in (model.a, model.b, model.c))
    return ops.one_step(forward, *weights, *xs) if xs[:-1] else []


def _backward(
    equations: Equations, kept: list[Array], by_r: list[Array], needed: tuple[bool, ...]
) -> list[Array]:
    count = len(by_r)
    xs, ys, variances = kept[: count + 1], kept[count + 1 : -count], kept[-count:]
    slopes = map(_divide_adjoint, by_r, ys, variances)
    found = pull_back(equations, xs, ys, slopes, to_weights=any(needed[:3]), to_x=any(needed[3:]))
    return [found.a, np.full_like(equations.b, found.b), found.c, *(found.x or [None] * len(xs))]


def _divide_adjoint(by_r: Array, y: Array, variance: Array) -> tuple[Array, Array]:
    by_y = pointwise(lambda g, s: g / np.sqrt(s), by_r, variance)
    return by_y, pointwise(lambda g, y, s: g * y / s * -0.5, by_y, y, variance)


def _sensitivity(variance: Array, inherited: Array) -> float:
    """Return how many gray levels a relative error in r can cost, in the worst block of 64×64."""
    samples = variance[..., ::4, ::4].mean(0), inherited[..., ::2, ::2].mean(0)
    blocks = np.stack([*samples, np.ones_like(samples[0])])
    for axis in -2, -1:
        starts = np.arange(0, max(1, blocks.shape[axis] - 15), 16)
        blocks = np.add.reduceat(blocks, starts, axis)
    whole, part, count = blocks
    return float((np.sqrt(whole / count) * whole / part).max())
