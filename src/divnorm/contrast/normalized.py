"""The normalized representation on the light pyramid, and the way back from it.

Planes are in gray levels. Gains are decided on the base level, which has about the same size
whatever the picture's, so that copies of different sizes get the same look.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.contrast import pyramid
from divnorm.contrast.integrate import integrate
from divnorm.contrast.pyramid import Plane, Rows, Slopes, blur, grow, product, shrink, slopes
from divnorm.errors import DivnormError

_BASE_PIXELS = 50_000
# b of Eq. 2, then C's weights on the parent level and on all finer levels.
_FLOOR = 0.1
_PARENT_WEIGHT = 0.3
_CHILD_WEIGHT = 0.5
# λ of the anchored inverse.
_ANCHORING = 0.5
_SWEEPS = 2
_MEAN_OCTAVES = 4
# Grain is taken to leave this much energy in the finest level's parent, a ninth of that in each
# next level, and on top of it a share of the energy of the level below.
_GRAIN = 7.0
_GRAIN_DECAY = 9
_GRAIN_SHARE = 0.2
# Cameras clump their grain, so that it reaches this many levels. It still has less than this share
# of level 1's energy in level 3, where texture has as much; and level 1's is less than this.
_CLUMP_LEVELS = 3
_CLUMP_SHARE = 0.3
_CLUMP_ENERGY = 100.0
# How much a clear sky may brighten from one side of the picture to the other.
_SKY_SPAN = 60.0
# The share of the boost that pure grain gets, between two values of γ. Whoever asks for a strong
# effect wants it on fine texture too, which looks like grain.
_GRAIN_BOOST = (0.0, 0.55), (0.5, 0.18)
# The energy of rounding to 8 bits. Boosting it would show as banding.
_ROUNDING = 0.2
# The slope energy up to which a region counts as flat, and the energy from which it is busy.
_FLAT = 0.3
_BUSY = 4.0


def check_gamma(gamma: float) -> None:
    """Raise unless γ is one that Eq. 15 can take."""
    if not 0 <= gamma <= 1:
        raise DivnormError(f"gamma must be from 0 (strongest) to 1 (weakest), not {gamma}")


def boost_curve(ratio: NDArray[Any], gamma: float, epsilon: float) -> NDArray[Any]:
    """Return the gain g(x)/x of Eq. 15, for `ratio` = |x|/τ."""
    gain: NDArray[Any] = ((1 - epsilon) * ratio + epsilon) ** (gamma - 1)
    return gain


class Normalized:
    """A plane's oriented coefficients y = x − μ and their variance σ², so that r = y/σ."""

    def __init__(self, plane: Plane, gamma: float) -> None:
        self._grain_boost = float(np.interp(gamma, *_GRAIN_BOOST))
        self.levels = [plane]
        # Item i is the energy of level i, at the size of level i + 1.
        self._energies = [shrink(plane, energy=True)]
        children = None
        while self.base.size > _BASE_PIXELS:
            children = self._energies[-1] + (0 if children is None else shrink(children))
            self.levels.append(shrink(self.base))
            self._energies.append(shrink(self.base, energy=True))
        coarser = self.base
        while len(self._energies) <= max(len(self.levels), _CLUMP_LEVELS + 1):
            coarser = shrink(coarser)
            self._energies.append(shrink(coarser, energy=True))
        self._unclumped = _unclumped(self._energies)

        self.slopes = slopes(self.base)
        self._slope_energy = product(self.slopes, self.slopes)
        detail = _less_mean(self.slopes, self._slope_energy)
        self.energy = product(detail, detail)
        self._base_energy = blur(self.energy)
        if children is not None:
            self.energy += _CHILD_WEIGHT * children
        self.variance = _FLOOR + _pool(self.energy)

    @property
    def base(self) -> Plane:
        """The coarsest level."""
        return self.levels[-1]

    def busyness(self) -> Plane:
        """Return how well, from 0 to 1, each region would hide a slow drift in brightness."""
        # The harmonic mean, because a lone edge hides nothing in the flat regions beside it.
        return 1 / (1 + _BUSY * blur(1 / self.variance, 3))

    def anchored_gain(self, target: Plane) -> Plane:
        """Return each coefficient's gain when r is kept and σ is drawn to `target` times itself.

        This is the anchored inverse s ← (b + C(r²s))^λ · t^(1−λ), divided through by σ².
        A coefficient inherits the gain of those that mask it, so edges keep their shape.
        """
        squared = target * target
        anchor = squared ** (1 - _ANCHORING)
        for _ in range(_SWEEPS):
            implied = (_FLOOR + _pool(squared * self.energy)) / self.variance
            squared = implied**_ANCHORING * anchor
        gain: Plane = np.sqrt(squared)
        return gain

    def confined(self, gain: Plane) -> Plane:
        """Return the gain on x that boosts y, and spares noise and smooth shading.

        Adding a multiple of y to x would reverse slopes, so x gets y's share of the boost.
        """
        level = len(self.levels) - 1
        share = (self._base_energy - _ROUNDING / 4**level) / (blur(self._slope_energy) + 1e-6)
        share = share.clip(0, 1) * grow(self._significance(level), gain.shape)
        confined: Plane = np.minimum(gain, 1 + (gain - 1) * share)
        return confined

    def integrate(
        self, gain: Plane, anchor: Plane, pull: Plane, start: Plane | None = None
    ) -> Plane:
        """Return the change of the base level that comes nearest to giving its slopes `gain`.

        Errors count by how visible they are, so they gather at strong edges and leave flat
        regions flat. The change is drawn to `anchor` over about 1/√`pull` of the picture's side.
        """
        across, down = pyramid.between(gain - 1)
        wanted = across * self.slopes[0], down * self.slopes[1]
        # An edge gives way in proportion to its own slope, which keeps its shape.
        squares = np.square(self.slopes[0]), np.square(self.slopes[1])
        centred = pyramid.centred(squares)
        across = squares[0] + pyramid.between(centred[1])[0]
        down = squares[1] + pyramid.between(centred[0])[1]
        stiffness = 1 / np.sqrt(1 + across / _FLAT), 1 / np.sqrt(1 + down / _FLAT)
        stiffness[0][:, -1] = stiffness[1][-1] = 0
        return integrate(wanted, stiffness, anchor, pull / self.base.size, start)

    def refine(self, change: Plane, gain: Plane) -> Rows:
        """Carry a change of the base level, made for `gain`, down to the full size."""
        if len(self.levels) == 1:
            return change.__getitem__
        # Edges go on with the gain that they really got; any other would leave a rim.
        achieved = blur(product(slopes(change), self.slopes)) + _FLOOR * (gain - 1)
        boost = achieved / (blur(self._slope_energy) + _FLOOR)
        for level in range(len(self.levels) - 2, 0, -1):
            change = pyramid.assemble(self._finer(level, change, boost), self.levels[level].shape)
            boost = grow(boost, change.shape)
        return self._finer(0, change, boost)

    def _finer(self, level: int, change: Plane, boost: Plane) -> Rows:
        """Add a level's boosted band to the change of its parent."""
        plane, parent = self.levels[level : level + 2]
        significant = self._significance(level)
        significant *= boost
        np.minimum(significant, boost, out=significant)  # Reductions apply to grain too.

        def rows(strip: slice) -> Plane:
            band = plane[strip] - grow(parent, plane.shape, strip)
            band *= grow(significant, plane.shape, strip)
            band += grow(change, plane.shape, strip)
            return band

        return rows

    def _significance(self, level: int) -> Plane:
        # Grain has little energy one level up, where edges and texture have as much.
        own, parent = self._energies[level : level + 2]
        noise = _ROUNDING + _GRAIN / _GRAIN_DECAY**level + _GRAIN_SHARE * shrink(own)
        odds = np.square(parent / noise)
        share = odds / (odds + 1)
        if level < _CLUMP_LEVELS:
            share *= self._unclumped[level]
        return grow(self._grain_boost + (1 - self._grain_boost) * share, own.shape)


def _unclumped(energies: list[Plane]) -> list[Plane]:
    """Return how likely each place is to hold more than clumped grain, for levels 0 to 2."""
    fine = np.minimum(shrink(shrink(energies[1])), _CLUMP_ENERGY)
    # A smooth sky's energy is four times as large in each next level, and is no texture.
    shading = np.minimum(grow(energies[4], fine.shape) / 4, _SKY_SPAN**2 / (4 * fine.size))
    coarse = np.maximum(energies[3] - shading, energies[3] / 5)
    odds = np.square(np.square(coarse / (_CLUMP_SHARE * fine + 0.01)))
    shares = [odds / (odds + 1)]
    for finer in energies[2], energies[1]:
        shares.insert(0, grow(shares[0], finer.shape))
    return shares


def _pool(energy: Plane) -> Plane:
    """Return C·energy: the mean over neighbours in space and in the parent level."""
    near = shrink(energy)
    return grow((1 - _PARENT_WEIGHT) * near + _PARENT_WEIGHT * blur(near), energy.shape)


def _less_mean(bands: Slopes, energy: Plane) -> Slopes:
    """Return y = x − μ, where μ is the slope of the smooth shading around each coefficient."""
    # Edges get almost no weight in the mean.
    weight = 1 / (_FLOOR + blur(energy))
    total = blur(weight, _MEAN_OCTAVES)
    across, down = (band.copy() for band in bands)
    # The last column and row have no slope of their own.
    across[:, -1], down[-1] = across[:, -2:][:, 0], down[-2:][0]
    across -= blur(weight * across, _MEAN_OCTAVES) / total
    down -= blur(weight * down, _MEAN_OCTAVES) / total
    across[:, -1] = down[-1] = 0
    return across, down
