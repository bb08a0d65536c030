"""Eqs. 5 to 13 of the paper: the divisive normalization transform and its inverses.

    y = x − Ax        σ² = b + Cy²        r = y / σ

A level depends only on itself and its parent, so everything runs from coarse to fine. Lists of
levels are finest first, and `top` is the level after the last, known from the low-pass band.
"""

from collections.abc import Iterator

from divnorm.backends import Array, backend_of, is_tensor
from divnorm.backends.stencil import System
from divnorm.model import solvers
from divnorm.model.parameters import Model
from divnorm.model.wiring import wirings

_STRONG = 20.0
"""A large coefficient, in gray levels. Larger ones need more digits, and smaller ones fewer."""


class Equations:
    """A model's equations, for arrays of the kind, type and device of `like`."""

    def __init__(self, model: Model, like: Array, parameters: tuple[Array, ...] = ()) -> None:
        """`parameters` are the model's a, b and c in another form, such as views of its tensors."""
        self.ops = ops = backend_of(like)
        self.wirings = mean, variance = wirings(model.pyramid, model.neighbourhood)
        self.has_mean = is_tensor(model.a) or bool(model.a.any())
        in_parent = model.neighbourhood.in_parent
        self.has_parent_mean = is_tensor(model.a) or bool(model.a[:, in_parent].any())
        a, b, c = (ops.constant(value, like) for value in parameters or (model.a, model.b, model.c))
        self.a, self.b, self.c = mean.stencils(a), b, variance.stencils(c)
        self.identity_minus_a = mean.identity_minus(self.a.level)
        self.minus_parent_a = self.a.parent._replace(weights=-self.a.parent.weights)

    def centre(self, x: Array, parent_x: Array | None) -> Array:
        """Eq. 6: y = (I − A) x."""
        if not self.has_mean:
            return x
        inherits = self.has_parent_mean and parent_x is not None
        base = self.ops.pool(self.minus_parent_a, parent_x) if inherits else None
        return self.ops.pool(self.identity_minus_a, x, base=base)

    def inherited_variance(self, parent_y: Array) -> Array:
        """The part of σ² that is known before the level is: b and the parent's term."""
        base = self.ops.pool(self.c.parent, parent_y, squared=True)
        base += self.b
        return base

    def variance(self, y: Array, inherited: Array) -> Array:
        """Eqs. 2 and 7: σ² = b + C y²."""
        return self.ops.pool(self.c.level, y, squared=True, base=inherited)

    def divide(self, y: Array, variance: Array, reuse: bool = False) -> Array:
        """Eqs. 8 and 9: r = y / σ. With `reuse`, the variance may be overwritten."""
        return self.ops.pointwise(lambda s, y: y / s**0.5, variance, y, reuse=reuse)

    def forward(self, levels: list[Array], top: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield y, σ² and its inherited part for each level, coarsest first."""
        parent_x, y = top, self.centre(top, None)
        for x in reversed(levels):
            inherited = self.inherited_variance(y)
            parent_x, y = x, self.centre(x, parent_x)
            yield y, self.variance(y, inherited), inherited

    def inverse(
        self,
        levels: list[Array],
        top: Array,
        tolerance: float,
        anchors: list[Array] | None = None,
        coupling: float = 1,
    ) -> list[Array]:
        """Return x for each level of r: exactly, or with σ anchored to `anchors`."""
        ops, solved = self.ops, [top]
        y = self.centre(top, None)
        for level, r in reversed(list(enumerate(levels))):
            u = ops.pointwise(lambda r: r * r, r)  # Eq. 10
            system = System(self.c.level, self.inherited_variance(y), gain=u)
            if anchors is None:  # Eq. 11, solved for σ² = z / u
                # A level's error passes to all finer ones, and coarse ones are cheap to get right.
                allowed = tolerance / 3 ** min(level, 3)
                variance = solvers.exact_variance(system, allowed, 0 if level else _STRONG)
            else:
                variance = solvers.anchored_variance(system, anchors[level], coupling, tolerance)
            del system, u
            y = ops.pointwise(lambda s, r: r * s**0.5, variance, r, reuse=True)  # Eq. 12
            solved.insert(0, self._restore_mean(y, solved[0], tolerance))
        return solved[:-1]

    def _restore_mean(self, y: Array, parent_x: Array, tolerance: float) -> Array:
        """Eq. 13: x = (I − A)⁻¹ y."""
        if not self.has_mean:
            return y
        base = self.ops.pool(self.a.parent, parent_x)
        return solvers.with_mean(System(self.a.level, base, offset=y), tolerance, _STRONG)
