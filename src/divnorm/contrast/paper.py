"""Enhancement as in the paper's section 6: Eq. 15 on each band of r."""

from dataclasses import replace

import numpy as np

from divnorm.contrast.normalized import boost_curve
from divnorm.contrast.pyramid import Plane, Rows
from divnorm.model.parameters import Model
from divnorm.model.transform import inverse, transform
from divnorm.pixels import WHITE

_EPSILON = 0.01
# Under a fitted b, r is about 1 at weak and strong edges alike, and Eq. 15 cannot tell them apart.
_DEFAULT_B = 10.0
_COUPLING = 0.5


def paper_change(lightness: Plane, gamma: float, model: Model | None) -> Rows:
    """Return what to add to the lightness. Boosted r has no exact inverse, so it is anchored."""
    model = model or replace(Model.default(), b=_DEFAULT_B)

    def boost(band: Plane) -> Plane:
        size = np.abs(band)
        tau = max(size.max(), 1e-3)
        boosted: Plane = band * boost_curve(size / tau, gamma, _EPSILON)
        return boosted

    edited = transform(lightness, model=model, data_range=WHITE).map(boost)
    change: Plane = inverse(edited, near=lightness, coupling=_COUPLING) - lightness
    return change.__getitem__
