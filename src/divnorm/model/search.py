"""Minimizing Eq. 4, with and without constraints, in coordinates where that is quick."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, minimize

from divnorm.backends.numpy.pooling import correlate, halve
from divnorm.model.equations import Equations
from divnorm.model.objective import cost
from divnorm.model.parameters import Model
from divnorm.model.wiring import wirings
from divnorm.pyramids.base import Subbands

MEAN_BOUND = 0.25
"""The constrained fit keeps Σ|a| within this, which bounds the norm of A."""
LEAST_B = 0.002
"""Its floor under b: about half the variance that rounding to 8 bits leaves in a finest band."""
PARENT_SHARE = 0.5
"""The share of c that its prior expects on the parent level; the rest is spread evenly."""
PRIOR_STRENGTH = 3.0
"""The weight of that prior, against Eq. 4 per coefficient."""

Vector = NDArray[np.float64]


class _Search:
    """A point holds coordinates for the free weights of a, then log b, then the logs of free c."""

    mean_axes: Vector
    """What each coordinate of a adds to the free weights."""

    def __init__(self, start: Model, data: list[Subbands]) -> None:
        self.start, self.data = start, data
        self.mean, self.variance = wirings(start.pyramid, start.neighbourhood)
        self.count = sum(level.size for subbands in data for level in subbands.bands)
        # Steps in log b and log c are scaled to the curvature, which is about each one's share.
        self.log_steps = np.append(2, np.sqrt(start.c.size / self.variance.sizes))

    def prior(self, c: Vector) -> tuple[float, Vector]:
        """Return the penalty on c and its gradient."""
        return 0, np.zeros_like(c)

    def model(self, point: Vector) -> Model:
        for_mean, logs = np.split(point, [self.mean_axes.shape[1]])
        factors = np.exp((logs * self.log_steps).clip(-40, 40))
        return replace(
            self.start,
            a=self.start.a + self.mean.spread(self.mean_axes @ for_mean),
            b=self.start.b * factors[0],
            c=self.start.c * self.variance.spread(factors[1:]),
        )

    def objective(self, point: Vector) -> tuple[float, Vector]:
        model = self.model(point)
        costs = [cost(model, subbands) for subbands in self.data]
        value, by_a, by_b, by_c = (sum(terms) / self.count for terms in zip(*costs, strict=True))
        penalty, penalty_by_c = self.prior(model.c)
        by_logs = np.append(by_b * model.b, self.variance.gather((by_c + penalty_by_c) * model.c))
        by_mean = self.mean.gather(by_a) @ self.mean_axes
        return value + penalty, np.append(by_mean, by_logs * self.log_steps)

    def minimize(self, least_mean: float, least_b: float, **options: Any) -> Model:
        size = self.mean_axes.shape[1]
        lower = np.full(size + len(self.log_steps), -np.inf)
        lower[:size], lower[size] = least_mean, np.log(least_b / self.start.b) / self.log_steps[0]
        start = np.zeros(len(lower)).clip(min=lower)
        result = minimize(self.objective, start, jac=True, bounds=Bounds(lower), **options)
        return self.model(result.x)


class ConstrainedSearch(_Search):
    """Each free weight of a is a positive part minus a negative one, which makes Σ|a| linear."""

    def __init__(self, start: Model, data: list[Subbands]) -> None:
        in_parent = start.neighbourhood.in_parent
        shares = np.where(in_parent, PARENT_SHARE, 1 - PARENT_SHARE)
        shares /= np.where(in_parent, in_parent.sum(), (~in_parent).sum())
        self.shares = shares / shares.sum()
        super().__init__(replace(start, c=self.shares), data)
        # The prior supplies most of the curvature here.
        curvature = (PRIOR_STRENGTH + 0.3) * self.variance.gather(self.start.c) / len(start.c)
        self.log_steps[1:] = curvature**-0.5
        steps = np.diag(2 * self.mean.sizes**-0.5)
        self.mean_axes = np.hstack([steps, -steps])

    def prior(self, c: Vector) -> tuple[float, Vector]:
        """The divergence of each band's shares of c from the expected ones; their sum is free."""
        sums, weight = c.sum(1, keepdims=True), PRIOR_STRENGTH / len(c)
        divergence = (self.shares * np.log(self.shares * sums / c)).sum()
        return weight * divergence, weight * (1 / sums - self.shares / c)

    def run(self) -> Model:
        by_axis = [abs(self.mean.spread(axis)).sum(1) for axis in self.mean_axes.T]
        sums = np.unique(np.pad(np.transpose(by_axis), ((0, 0), (0, len(self.log_steps)))), axis=0)
        bound = LinearConstraint(sums, ub=MEAN_BOUND)
        options = {"ftol": 5e-4, "maxiter": 30}
        model = self.minimize(0, LEAST_B, method="SLSQP", constraints=bound, options=options)
        # Weights that the bound drove to zero are left as rounding errors, which cost time.
        a = np.where(abs(model.a) < 1e-6, 0, model.a)
        shrink = MEAN_BOUND / max(MEAN_BOUND, abs(a).sum(1).max() * (1 + 1e-12))
        return replace(model, a=a * shrink, b=max(LEAST_B, model.b))


class UnconstrainedSearch(_Search):
    """Neighbours are near copies of each other, so a is searched in whitened coordinates."""

    def run(self) -> Model:
        for _ in range(2):
            moments = np.sum([self._weighted_moments(subbands) for subbands in self.data], axis=0)
            covariance, target = moments[:-1] / self.count, moments[-1] / self.count
            variances, directions = np.linalg.eigh(covariance)
            kept = variances > 1e-13 * variances.max()
            self.mean_axes = directions[:, kept] / np.sqrt(2 * variances[kept])
            least_squares = 2 * self.mean_axes @ (target @ self.mean_axes)
            self.start = replace(self.start, a=self.mean.spread(least_squares), b=1e-6)
        options = {"ftol": 1e-5, "maxiter": 150, "maxcor": 30}
        return self.minimize(-np.inf, 1e-12, method="L-BFGS-B", options=options)

    def _weighted_moments(self, subbands: Subbands) -> Vector:
        """Return Σ f·g/σ², for f each free weight's feature and then x, and g each feature."""
        xs = [*subbands.bands, self.start.pyramid.top_parents(subbands)]
        steps = Equations(self.start, xs[0]).forward(xs[:-1], xs[-1])
        precisions = [1 / variance for _, variance, _ in steps][::-1]
        rows = []
        for axis in *np.eye(len(self.mean.sizes)), None:
            a = 0 if axis is None else self.mean.spread(axis)
            equations = Equations(replace(self.start, a=a), xs[0])
            sums = np.zeros((2, *equations.a.level.used.shape))
            for x, parent, precision in zip(xs, xs[1:], precisions, strict=False):
                weighted = precision * (x if axis is None else x - equations.centre(x, parent))
                sums[0] += correlate(equations.a.level, weighted, x)
                sums[1] += correlate(equations.a.parent, halve(weighted), parent)
            rows.append(self.mean.gather(self.mean.stencils_adjoint(sums)))
        return np.array(rows)
