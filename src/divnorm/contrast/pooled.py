"""The default enhancement: Eq. 15 gives σ a target, and r is kept."""

import numpy as np

from divnorm.contrast.colour import Picture
from divnorm.contrast.normalized import Normalized, boost_curve
from divnorm.contrast.pyramid import Plane, Rows, blur

_EPSILON = 0.1
# τ of Eq. 15 is the σ² of the picture's strongest edges, or the least τ if they are all weak.
_STRONG_QUANTILE = 0.975
_LEAST_TAU = 26.0**2
# How firmly brightness is held in busy regions, in shadows, and where the range runs out.
_BUSY_PULL = 22.0
_SHADOW_PULL = 36.0
_RANGE_PULL = 12.0
_MOST_PULL = 8000.0
# Shadows, below this lightness, rise by a multiple of the contrast that they gain.
_SHADOW = 100.0
_LIFT = 2.0
_MOST_LIFT = 2.5


def pooled_change(lightness: Plane, picture: Picture, gamma: float) -> Rows:
    """Return what to add to the picture's lightness."""
    normalized = Normalized(lightness)
    base, variance = normalized.base, normalized.variance
    rank = int(_STRONG_QUANTILE * variance.size)
    tau = max(_LEAST_TAU, float(np.partition(variance, rank, axis=None)[rank]))
    target = boost_curve(np.minimum(variance / tau, 1), gamma, _EPSILON)
    gain = normalized.confined(normalized.anchored_gain(target))

    # Shadows have no room below them for more contrast.
    darkness = np.maximum(1 - base / _SHADOW, 0)
    gained = blur((gain - 1) * np.sqrt(normalized.energy), 3)
    lift = darkness * np.minimum(_LIFT * gained, _MOST_LIFT * (1 - gamma) * base)
    pull = _BUSY_PULL * normalized.busyness() + _SHADOW_PULL * np.square(darkness * darkness)
    change = normalized.integrate(gain, lift, pull)

    # Regions that this would push out of range are held back, and their edges give way.
    room = np.where(change > 0, picture.headroom(len(normalized.levels) - 1), base)
    pull += np.minimum(_RANGE_PULL * np.square(change / (room + 2)), _MOST_PULL)
    return normalized.refine(normalized.integrate(gain, lift, pull, change), gain)
