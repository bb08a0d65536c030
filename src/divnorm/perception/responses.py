"""An image's normalized responses, in units of the faintest visible pattern."""

from collections.abc import Iterator
from functools import cache
from math import sqrt

import numpy as np

from divnorm.backends import Array, backend_of
from divnorm.model.equations import Equations
from divnorm.model.parameters import Model
from divnorm.perception.thresholds import MASKING_EXPONENT, UNIFORM_THRESHOLD, band_thresholds
from divnorm.pyramids.steerable import SteerablePyramid

_ORIENTATIONS = 4


def responses(channels: list[Array]) -> Iterator[tuple[int, Array]]:
    """Yield (level, stack of responses) for Y' alone, or for Y', Cb and Cr.

    The residual bands come as stacks of one, and take the level of their resolution.
    """
    model, ops = _masking_model(), backend_of(channels[0])
    equations = Equations(model, channels[0])
    luma_masks: list[Array] = []
    for channel, plane in enumerate(channels):
        subbands = model.pyramid.decompose(plane)
        count = len(subbands.bands)
        yield count, subbands.lowpass[None] / UNIFORM_THRESHOLD

        levels = [*subbands.bands, model.pyramid.top_parents(subbands)]
        for octave, x in enumerate(levels, 1):
            # Each orientation holds only its share of a level's energy.
            x *= float(sqrt(_ORIENTATIONS) / band_thresholds(octave)[channel])
        highpass_mask = None if count else ops.xp.ones_like(plane[None])
        for index, (y, variance, _) in enumerate(equations.forward(levels[:-1], levels[-1])):
            if channel:
                # Brightness masks colour, but not the other way round.
                variance = ops.pointwise(_joined, variance, luma_masks[index], reuse=True)
            elif len(channels) > 1:
                luma_masks.append(variance * 1)
            if index == count - 1:
                highpass_mask = variance.mean(0)[None]
            yield count - 1 - index, ops.pointwise(_masked, variance, y, reuse=True)
        highpass = subbands.highpass[None] * float(1 / band_thresholds(0)[channel])
        yield 0, ops.pointwise(_masked, highpass_mask, highpass, reuse=True)


def _joined(variance: Array, other: Array) -> Array:
    """Pool two channels' masks, counting the threshold once."""
    return variance + (other - 1)


def _masked(variance: Array, y: Array) -> Array:
    return y * variance ** (-MASKING_EXPONENT / 2)


@cache
def _masking_model() -> Model:
    """The built-in model's pool on fewer orientations, with no mean, and b at the threshold."""
    default = Model.default()
    in_parent = default.neighbourhood.in_parent
    c = np.where(in_parent, default.c[:, in_parent].mean(), default.c[:, ~in_parent].mean())
    return Model(a=0, b=1, c=c, pyramid=SteerablePyramid(orientations=_ORIENTATIONS))
