"""How a model's weights are tied together and laid onto a pyramid's bands.

Weights are reciprocal (i weighs j as j weighs i), as in any Markov random field, and the same
for an image and its mirror image. Together these make A and C symmetric within a level, edges
included, which is what the inverse relies on.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from divnorm.backends import Array, backend_of, frozen
from divnorm.backends.stencil import Stencil
from divnorm.errors import DivnormError
from divnorm.model.neighbourhood import Neighbourhood, Offset
from divnorm.pyramids.base import Pyramid


class Stencils(NamedTuple):
    """The matrix A or C, in two parts: within a level, and from its parent."""

    level: Stencil
    parent: Stencil


class _Link(NamedTuple):
    level: int
    band: int
    source: int
    y: int
    x: int


class Wiring:
    """The linear maps between free parameters, weights `[band, neighbour]` and stencils."""

    def __init__(self, pyramid: Pyramid, neighbourhood: Neighbourhood, signed: bool) -> None:
        count = pyramid.orientations
        self.edges = pyramid.band_edges if signed else pyramid.band_edges.unsigned
        self.shape = count, len(neighbourhood)
        half_turn = pyramid.half_turn_sign if signed else 1
        links, turns = [], []
        for band in range(count):
            for offset in neighbourhood.offsets:
                half_turns, source = divmod(band + offset.orientation, count)
                links.append(_Link(offset.level, band, source, offset.y, offset.x))
                turns.append(half_turn if half_turns % 2 else 1)
        self._turns = frozen(np.array(turns, dtype=float))

        ties = self._tie(links, neighbourhood.offsets * count)
        self.groups = frozen(np.array([ties[link][0] for link in links]))
        """The free parameter behind each weight."""
        self.signs = frozen(np.array([ties[link][1] for link in links]) * self._turns)
        self.sizes = frozen(np.bincount(self.groups).astype(float))

        rim = max(max(abs(offset.y), abs(offset.x)) for offset in neighbourhood.offsets)
        self._dense = 2, count, count, 2 * rim + 1, 2 * rim + 1
        centred = np.add(links, [0, 0, 0, rim, rim])
        self._places = frozen(np.ravel_multi_index(tuple(centred.T), self._dense))
        self._identity = np.zeros(self._dense[1:])
        self._identity[..., rim, rim] = np.eye(count)
        frozen(self._identity)
        used = np.bincount(self._places, minlength=prod(self._dense)).reshape(self._dense)
        self._used = used > 0

    def gather(self, weights: Array) -> Array:
        """The adjoint of `spread`."""
        ops = backend_of(weights)
        signed = weights.reshape(-1) * ops.constant(self.signs, weights)
        return ops.scatter_add(signed, ops.constant(self.groups, weights), len(self.sizes))

    def spread(self, free: Array) -> Array:
        """Return the weights that these free parameters stand for."""
        ops = backend_of(free)
        weights = free[ops.constant(self.groups, free)] * ops.constant(self.signs, free)
        return weights.reshape(self.shape)

    def tied(self, weights: Array) -> Array:
        """Return the nearest weights that obey the symmetries."""
        return self.spread(self.gather(weights) / backend_of(weights).constant(self.sizes, weights))

    def stencils(self, weights: Array) -> Stencils:
        ops = backend_of(weights)
        values = self.tied(weights).reshape(-1) * ops.constant(self._turns, weights)
        dense = ops.scatter_add(values, ops.constant(self._places, weights), prod(self._dense))
        return Stencils(*map(Stencil, dense.reshape(self._dense), self._used, [self.edges] * 2))

    def identity_minus(self, stencil: Stencil) -> Stencil:
        identity = backend_of(stencil.weights).constant(self._identity, stencil.weights)
        return Stencil(identity - stencil.weights, stencil.used, self.edges)

    def stencils_adjoint(self, gradients: Array) -> Array:
        """Turn the gradients in a level's and a parent's stencil into one in the weights."""
        return self.tied(np.ravel(gradients)[self._places] * self._turns)

    def _tie(self, links: list[_Link], offsets: tuple[Offset, ...]) -> dict[_Link, tuple[int, int]]:
        """Give each link a group and a sign, which is 0 if symmetry makes it its own negative."""
        known = set(links)
        ties: dict[_Link, tuple[int, int]] = {}
        groups = 0
        for first, offset in zip(links, offsets, strict=True):
            if first == (0, first.band, first.band, 0, 0):
                raise DivnormError(f"the neighbour {tuple(offset)} is the coefficient itself")
            if first in ties:
                continue
            signs, waiting, alive = {first: 1}, [first], 1
            for link in waiting:
                for twin, sign in self._twins(link):
                    if twin not in known:
                        raise DivnormError(
                            f"the neighbourhood has {tuple(offset)} but not all its mirror images; "
                            "it must look the same from left and right, and from above and below"
                        )
                    if twin not in signs:
                        signs[twin] = signs[link] * sign
                        waiting.append(twin)
                    alive *= signs[twin] == signs[link] * sign
            ties |= {link: (groups, sign * alive) for link, sign in signs.items()}
            groups += 1
        return ties

    def _twins(self, link: _Link) -> Iterator[tuple[_Link, int]]:
        level, band, source, y, x = link
        mirrors = (self.edges.top_to_bottom, -y, x), (self.edges.left_to_right, y, -x)
        for mirror, *place in mirrors:
            (new_band, sign), (new_source, source_sign) = mirror[band], mirror[source]
            yield _Link(level, new_band, new_source, *place), sign * source_sign
        if level == 0:
            yield _Link(0, source, band, -y, -x), 1


@lru_cache(maxsize=16)
def wirings(pyramid: Pyramid, neighbourhood: Neighbourhood) -> tuple[Wiring, Wiring]:
    """Return the wiring of the mean's weights a, and of the variance's weights c."""
    return Wiring(pyramid, neighbourhood, True), Wiring(pyramid, neighbourhood, False)
