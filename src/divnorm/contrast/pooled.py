"""The default enhancement: Eq. 15 gives σ a target, and r is kept."""

import numpy as np

from divnorm.contrast.colour import Colours
from divnorm.contrast.normalized import Normalized, boost_curve
from divnorm.contrast.pyramid import Plane, Rows, blur

_EPSILON = 0.1
# τ of Eq. 15 is the σ² of the picture's strongest edges, within these bounds.
_STRONG_QUANTILE = 0.975
_TAU_BOUNDS = 26.0**2, 64.0**2
# How firmly brightness is held in busy regions, in shadows, and where the range runs out.
_BUSY_PULL = 22.0
_SHADOW_PULL = 36.0
_RANGE_PULL = 12.0
_MOST_PULL = 8000.0
# Shadows, below this lightness, rise by a multiple of the contrast that they gain.
_SHADOW = 100.0
_LIFT = 4.0
_MOST_LIFT = 3.0


def pooled_change(lightness: Plane, gamma: float, colours: Colours | None = None) -> Rows:
    """Return what to add to the lightness. Without `colours` it has no range to stay in."""
    normalized = Normalized(lightness, gamma)
    base, variance = normalized.base, normalized.variance
    rank = int(_STRONG_QUANTILE * variance.size)
    tau = float(np.clip(np.partition(variance, rank, axis=None)[rank], *_TAU_BOUNDS))
    target = boost_curve(np.minimum(variance / tau, 1), gamma, _EPSILON)
    gain = normalized.confined(normalized.anchored_gain(target))
    pull = _BUSY_PULL * normalized.busyness()
    if colours is None:
        return normalized.refine(normalized.integrate(gain, np.zeros_like(base), pull), gain)

    # Shadows have no room below them for more contrast.
    darkness = np.maximum(1 - base / _SHADOW, 0)
    gained = blur((gain - 1) * np.sqrt(normalized.energy), 3)
    lift = darkness * np.minimum(_LIFT * gained, _MOST_LIFT * (1 - gamma) * base)
    pull += _SHADOW_PULL * np.square(darkness * darkness)
    change = normalized.integrate(gain, lift, pull)

    # Regions that this would push out of range are held back, and their edges give way.
    room = np.where(change > 0, colours.headroom(len(normalized.levels) - 1), base)
    pull += np.minimum(_RANGE_PULL * np.square(change / (room + 2)), _MOST_PULL)
    return normalized.refine(normalized.integrate(gain, lift, pull, change), gain)
