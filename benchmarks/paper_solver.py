"""The paper's inverse (Eq. 14): conjugate gradients on the normal equations of all levels.

It runs on divnorm's kernels, in float64, so that only the method differs.
"""

import time
from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

import divnorm as dn
from divnorm.backends.numpy.pooling import halve, pool
from divnorm.model.equations import Equations


class OutOfTimeError(Exception):
    pass


def inverse(coefficients, tolerance, time_limit):
    """Return the image as gray levels, and the iterations that Eq. 11 took before it ended."""
    pyramid, lowpass = coefficients.model.pyramid, coefficients.lowpass.astype(float)
    subbands = dn.Subbands([], coefficients.highpass.astype(float), lowpass, coefficients.shape)
    equations, top = Equations(coefficients.model, lowpass), pyramid.top_parents(subbands)
    shapes = [level.shape for level in coefficients.bands]
    deadline = time.perf_counter() + time_limit

    def split(vector):
        parts = np.split(vector, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def join(levels):
        return np.concatenate([level.ravel() for level in levels], dtype=float)

    def matrix(stencils, vector, top=None):
        levels = [*split(vector), top]
        return join(
            pool(stencils.level, level, base=None if up is None else pool(stencils.parent, up))
            for level, up in pairwise(levels)
        )

    def transpose(stencils, vector):
        levels = split(vector)
        sums = [pool(stencils.level, level) for level in levels]
        for total, child in zip(sums[1:], levels, strict=False):
            total += pool(stencils.parent.transposed(), halve(child))
        return join(sums)

    def solve(stencils, gain, rhs, timed):
        """Solve (I − D(gain) M) v = rhs in the least-squares sense."""
        latest, count = np.zeros_like(rhs), 0

        def keep(value):
            nonlocal latest, count
            latest, count = value, count + 1
            if timed and time.perf_counter() > deadline:
                raise OutOfTimeError

        def adjoint(vector):
            return vector - transpose(stencils, gain * vector)

        normal = LinearOperator(
            (rhs.size,) * 2, lambda v: adjoint(v - gain * matrix(stencils, v)), dtype=float
        )
        with suppress(OutOfTimeError):
            cg(normal, adjoint(rhs), rtol=tolerance, callback=keep)
        return latest, count

    r = join(coefficients.bands)
    u, nothing = r * r, np.zeros_like(r)
    known = equations.b + matrix(equations.c, nothing, equations.centre(top, None) ** 2)
    z, iterations = solve(equations.c, u, u * known, timed=True)
    y = np.sign(r) * np.sqrt(abs(z))
    x, _ = solve(equations.a, 1, y + matrix(equations.a, nothing, top), timed=False)
    subbands.bands[:] = split(x)
    return pyramid.reconstruct(subbands), iterations
