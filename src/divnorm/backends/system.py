"""The linear systems that the inverse has to solve."""

from typing import NamedTuple

from divnorm.backends import Array
from divnorm.backends.edges import Edges


class System(NamedTuple):
    """`v = gain * (base + W v)`, or without a gain `v = offset + base + W v`.

    W is `pool` under `weights`, which is symmetric, and `base` has half the resolution.
    With a gain, nothing is negative and neither may the solution be.
    """

    weights: Array
    edges: Edges
    base: Array
    gain: Array | None = None
    offset: Array | None = None


class Solution(NamedTuple):
    value: Array
    passes: float
    """The work done, in applications of W to the whole array."""
