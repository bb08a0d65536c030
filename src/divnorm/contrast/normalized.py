"""The normalized representation on the light pyramid, and the way back from it.

Planes are in gray levels. Gains are decided on the base level, which has about the same size
whatever the picture's, so that copies of different sizes get the same look.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.contrast import pyramid
from divnorm.contrast.integrate import integrate
from divnorm.contrast.pyramid import Plane, Slopes, blur, grow, product, shrink, slopes

Rows = Callable[[slice], Plane]
"""A full-size plane that is computed a strip at a time."""

_BASE_PIXELS = 200_000
# b of Eq. 2. Contrast well below its root is taken for noise or quantization.
_FLOOR = 0.1
_PARENT_WEIGHT = 0.3
_CHILD_WEIGHT = 0.5
_ANCHORING = 0.5
_SWEEPS = 2
_MEAN_OCTAVES = 4
# The parent's energy at which the finest level gets half of its gain.
_GRAIN = 8.0
# The slope energy up to which a region counts as flat.
_FLAT = 0.5
# The variance from which a region is busy enough to hide a slow drift in brightness.
_BUSY = 4.0


def boost_curve(ratio: NDArray[Any], gamma: float, epsilon: float) -> NDArray[Any]:
    """Return the gain g(x)/x of Eq. 15, for `ratio` = |x|/τ."""
    gain: NDArray[Any] = ((1 - epsilon) * ratio + epsilon) ** (gamma - 1)
    return gain


class Normalized:
    """A plane's oriented coefficients y = x − μ and their variance σ², so that r = y/σ."""

    def __init__(self, plane: Plane) -> None:
        self.levels = [plane, shrink(plane)]
        children = shrink(plane, energy=True)
        self._parent_energy = [shrink(self.base, energy=True)]
        while self.base.size > _BASE_PIXELS:
            children = shrink(children) + self._parent_energy[-1]
            self.levels.append(shrink(self.base))
            self._parent_energy.append(shrink(self.base, energy=True))

        self.slopes = slopes(self.base)
        self._slope_energy = product(self.slopes, self.slopes)
        self.detail = _less_mean(self.slopes, self._slope_energy)
        self._energy = product(self.detail, self.detail) + _CHILD_WEIGHT * children
        self.variance = _FLOOR + _pool(self._energy)

    @property
    def base(self) -> Plane:
        """The coarsest level."""
        return self.levels[-1]

    def anchored_gain(self, target: Plane) -> Plane:
        """Return each coefficient's gain when r is kept and σ is drawn to `target` times itself.

        This is the anchored inverse s ← (b + C(r²s))^λ · t^(1−λ), divided through by σ².
        A coefficient inherits the gain of those that mask it, so edges keep their shape.
        """
        squared = target * target
        anchor = squared ** (1 - _ANCHORING)
        for _ in range(_SWEEPS):
            implied = (_FLOOR + _pool(squared * self._energy)) / self.variance
            squared = implied**_ANCHORING * anchor
        return np.sqrt(squared)

    def integrate(
        self, wanted: Slopes, anchor: Plane, pull: Plane | float, start: Plane | None = None
    ) -> Plane:
        """Return the change of the base level whose slopes are nearest to `wanted`.

        Errors count in proportion to how visible they are, so they gather at strong edges and
        leave flat regions flat. Busy regions are drawn to `anchor`, over a distance of about
        1/`pull` of the picture.
        """
        across, down = pyramid.between(self._slope_energy)
        stiffness = 1 / np.sqrt(1 + across / _FLAT), 1 / np.sqrt(1 + down / _FLAT)
        stiffness[0][:, -1] = stiffness[1][-1] = 0
        mass = self.variance / (self.variance + _BUSY) * (pull * pull / self.base.size)
        return integrate(wanted, stiffness, anchor, mass, start)

    def refine(self, change: Plane, gain: Plane) -> Rows:
        """Carry a change of the base level, made for `gain`, down to the full size."""
        # Edges go on with the gain that they really got; any other would leave a rim.
        achieved = blur(product(slopes(change), self.slopes)) + _FLOOR * (gain - 1)
        extra = achieved / (blur(self._slope_energy) + _FLOOR)
        for level in range(len(self.levels) - 2, 0, -1):
            rows = self._finer(level, change, extra)
            change = np.empty_like(self.levels[level])
            pyramid.for_strips(partial(_fill, change, rows), change.shape)
            extra = grow(extra, change.shape)
        return self._finer(0, change, extra)

    def _finer(self, level: int, change: Plane, extra: Plane) -> Rows:
        plane, parent = self.levels[level : level + 2]
        # Grain has little energy one level up, where edges and texture have as much.
        energy = self._parent_energy[level]
        gated = grow(energy / (energy + _GRAIN / 4**level), parent.shape)
        gated *= extra

        def rows(strip: slice) -> Plane:
            band = plane[strip] - grow(parent, plane.shape, strip)
            band *= grow(gated, plane.shape, strip)
            band += grow(change, plane.shape, strip)
            return band

        return rows


def _fill(plane: Plane, rows: Rows, strip: slice) -> None:
    plane[strip] = rows(strip)


def _pool(energy: Plane) -> Plane:
    """Return C·energy: the mean over neighbours in space and in the parent level."""
    near = shrink(energy)
    return grow((1 - _PARENT_WEIGHT) * near + _PARENT_WEIGHT * blur(near), energy.shape)


def _less_mean(bands: Slopes, energy: Plane) -> Slopes:
    """Return x − μ, where μ is the slope of the smooth shading around each coefficient."""
    # Edges get almost no weight, or their mean would come back as a halo.
    weights = 1 / (_FLOOR + energy), 1 / (_FLOOR + energy)
    weights[0][:, -1] = weights[1][-1] = 1e-9
    detail = []
    for band, weight in zip(bands, weights, strict=True):
        mean = blur(weight * band, _MEAN_OCTAVES) / blur(weight, _MEAN_OCTAVES)
        # With μ between 0 and x, no gain can reverse a slope.
        detail.append(band - np.minimum(np.maximum(mean, np.minimum(band, 0)), np.maximum(band, 0)))
    return detail[0], detail[1]
