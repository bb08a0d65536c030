"""Solvers for one level of Eqs. 11 and 13, and for the anchored variance.

Each tries the back end's own fast method, and otherwise conjugate gradients. Tests of
convergence make the host wait for a GPU, so they come only every few iterations.
"""

import logging
from functools import partial
from math import ceil, log

from divnorm.backends import Array, backend_of
from divnorm.backends.numpy.fourier import solve_by_fourier
from divnorm.backends.stencil import Solution, Stencil, System
from divnorm.errors import NoInverseError

_MOST_ITERATIONS = 40_000
_ITERATIONS_PER_TEST = 8
_SWEEPS_PER_TEST = 3
_LARGEST_VARIANCE = 1e20
"""Keeps the anchored inverse of absurd edits finite in float32."""

_log = logging.getLogger("divnorm.inverse")


def exact_variance(system: System, tolerance: float, amplitude: float) -> Array:
    """Solve s = base + C(u·s), where u is the system's gain."""
    ops, known = backend_of(system.base), _detached(system)
    fast = ops.relax(known, tolerance, amplitude)
    if fast is None:
        inherited = _pool(known, ops.xp.zeros_like(known.gain))
        # A residual this small in every place bounds the relative error of s by the tolerance.
        found = conjugate_gradients(known.stencil, known.gain, inherited, tolerance * inherited)
        variance, passes = found.value, found.passes
    else:
        variance, passes = _pool(known, fast.value), fast.passes + 1
    _log.debug("variance of %s: %.1f passes", tuple(variance.shape), passes)
    return ops.implicit(
        variance,
        [system.stencil.weights, system.base, system.gain],
        lambda: _pool(system, system.gain * variance),
        partial(_solve_adjoint, known.stencil, tolerance),
        known.gain,
    )


def anchored_variance(system: System, sigma: Array, coupling: float, tolerance: float) -> Array:
    """Solve s = (base + C(u·s))^coupling · (σ²)^(1 − coupling), a contraction in log s."""
    ops, known = backend_of(system.base), _detached(system)
    anchor = ops.pointwise(lambda sigma: sigma ** (2 - 2 * coupling), sigma)
    if coupling == 0:
        return anchor

    def blend(pooled: Array, factor: Array) -> Array:
        # A sum that overflowed is NaN where a weight is zero, and `fmin` passes over that too.
        own = backend_of(pooled)
        bounded = own.xp.fmin(pooled, own.constant(_LARGEST_VARIANCE, pooled))
        return bounded**coupling * factor

    def changed(new: Array, old: Array) -> Array:
        return abs(new - old) - min(10 * tolerance, 2e-3) * new

    factor = ops.pointwise(lambda u, anchor: u * anchor, known.gain, ops.detach(anchor))
    z = ops.pointwise(lambda u, sigma: u * sigma * sigma, known.gain, ops.detach(sigma))
    # The contraction bounds the count; the test only ends it sooner.
    for sweep in range(ceil(log(tolerance) / log(coupling))):
        old, z = z, ops.pointwise(blend, _pool(known, z), factor, reuse=True)
        if sweep % _SWEEPS_PER_TEST == 0 and not ops.pointwise(changed, z, old).max() > 0:
            break
    pooled = _pool(known, z)
    variance = ops.pointwise(blend, pooled, ops.detach(anchor))
    stencil = known.stencil

    def solve_adjoint(gradient: Array, u: Array, variance: Array, pooled: Array) -> Array:
        return _solve_adjoint(stencil, tolerance, gradient, u, coupling * variance / pooled)

    return ops.implicit(
        variance,
        [system.stencil.weights, system.base, system.gain, anchor],
        lambda: blend(_pool(system, system.gain * variance), anchor),
        solve_adjoint,
        known.gain,
        variance,
        pooled,
    )


def with_mean(system: System, tolerance: float, amplitude: float) -> Array:
    """Solve x = y + base + A x, where y is the system's offset."""
    ops, known = backend_of(system.base), _detached(system)
    solve = partial(_solve_mean, known.stencil, tolerance)
    x, passes = ops.relax(known, tolerance, amplitude) or solve(
        known.offset + _pool(known, ops.xp.zeros_like(known.offset))
    )
    _log.debug("mean of %s: %.1f passes", tuple(x.shape), passes)
    return ops.implicit(
        x,
        [system.stencil.weights, system.base, system.offset],
        lambda: system.offset + _pool(system, x),
        lambda gradient: solve(gradient).value,
    )


def _solve_mean(stencil: Stencil, tolerance: float, rhs: Array) -> Solution:
    leak = 1 - float(abs(stencil.weights).sum((1, 2, 3)).max())
    if leak > 0.01:
        # Solved at a peak of 1, because the squares of an absurd edit would overflow.
        peak = _peak(rhs).clip(min=1e-30)
        found = conjugate_gradients(stencil, 1, rhs / peak, tolerance * leak)
        return found._replace(value=found.value * peak)
    # An unconstrained mean is all but singular, and no iteration would finish.
    direct = partial(solve_by_fourier, stencil)
    return Solution(backend_of(rhs).linear(rhs, direct, direct), 0)


def conjugate_gradients(stencil: Stencil, gain: Array, rhs: Array, allowed: Array) -> Solution:
    """Solve v = rhs + W(gain·v) for each image, until no residual is larger than `allowed`.

    The matrix is symmetric in the inner product that the gain weights.
    """
    ops = backend_of(rhs)
    apply = partial(ops.pool, stencil)

    def dot(left: Array, right: Array) -> Array:
        return (left * right).sum((0, -2, -1))[..., None, None]

    def ratio(top: Array, bottom: Array) -> Array:
        return top / ops.xp.where(bottom == 0, 1, bottom)

    value = rhs
    direction = residual = apply(gain * rhs)
    energy = dot(gain * residual, residual)
    least_curvature = energy * 0
    for iteration in range(_MOST_ITERATIONS):
        if iteration % _ITERATIONS_PER_TEST == 0:
            if not (least_curvature >= 0).all():
                raise _no_inverse()
            if not (abs(apply(gain * residual)) > allowed).any():
                return Solution(value + residual, iteration * (1 + 1 / _ITERATIONS_PER_TEST) + 2)
        weighted = gain * direction
        change = direction - apply(weighted)
        curvature = dot(weighted, change)
        least_curvature = ops.xp.minimum(least_curvature, curvature)
        step = ratio(energy, curvature)
        value, residual = value + step * direction, residual - step * change
        previous, energy = energy, dot(gain * residual, residual)
        direction = residual + ratio(energy, previous) * direction
    raise _no_inverse()


def _solve_adjoint(
    stencil: Stencil, tolerance: float, gradient: Array, u: Array, slope: Array = 1
) -> Array:
    """Solve m = gradient + u·C(slope·m)."""
    rhs = backend_of(gradient).pool(stencil, slope * gradient)
    found = conjugate_gradients(stencil, u * slope, rhs, tolerance / 100 * _peak(rhs))
    return gradient + u * found.value


def _pool(system: System, values: Array) -> Array:
    return backend_of(values).pool(system.stencil, values, base=system.base)


def _peak(values: Array) -> Array:
    return backend_of(values).xp.amax(abs(values), (0, -2, -1))[..., None, None]


def _detached(system: System) -> System:
    detach = backend_of(system.base).detach
    stencil, *arrays = system
    return System(
        stencil._replace(weights=detach(stencil.weights)),
        *(None if array is None else detach(array) for array in arrays),
    )


def _no_inverse() -> NoInverseError:
    return NoInverseError(
        "no image has these coefficients, because they are too large for their own normalization;"
        " pass near=image for the anchored inverse, which always exists"
    )
