"""Weighted sums over a neighbourhood, and the linear systems that they make."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.backends import Array
from divnorm.backends.edges import Edges


class Stencil(NamedTuple):
    """Weights `[band, source band, y, x]`, which look the same in the mirrors of `edges`."""

    weights: Array
    used: NDArray[np.bool_]
    """The weights that could be other than zero, and so need a gradient."""
    edges: Edges

    def transposed(self) -> "Stencil":
        """Return the adjoint. Mirror symmetry makes the weights even in (y, x) already."""
        return Stencil(self.weights.swapaxes(0, 1), self.used.swapaxes(0, 1), self.edges)


class System(NamedTuple):
    """`v = gain * (base + W v)`, or without a gain `v = offset + base + W v`.

    W is a symmetric stencil, and `base` has half the resolution. With a gain, nothing is negative
    and neither may the solution be.
    """

    stencil: Stencil
    base: Array
    gain: Array = None
    offset: Array = None


class Solution(NamedTuple):
    value: Array
    passes: float
    """The work done, in applications of W to the whole array."""
