"""Scalar quantizers, and the sharing of bits between bands."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.experiments.photos import Plane
from divnorm.experiments.statistics import bits

_OCTAVES = 12
_DEAD_ZONE_ROUNDING = 1 / 3
_MOST_LLOYD_STEPS = 300
_LLOYD_SIZES = np.unique(np.rint(2 ** np.arange(0, 8.1, 1 / 3)).astype(int))


class Quantized(NamedTuple):
    bits: float
    values: Plane


class Option(NamedTuple):
    """One way to code a band."""

    bits: float
    error: float
    """The squared error that it leaves in the image."""
    values: Plane


def step_sizes(band: Plane, per_octave: int = 3) -> list[float]:
    """Return bin sizes, falling from one so large that the whole band rounds to zero."""
    largest = 2.001 * float(abs(band).max()) or 1.0
    return [largest * 2 ** (-k / per_octave) for k in range(_OCTAVES * per_octave + 1)]


def uniform(band: Plane, step: float) -> Quantized:
    """Round to multiples of the step."""
    indices = np.rint(band / step)
    return Quantized(bits(np.bincount(_labels(indices))), indices * step)


def dead_zone(band: Plane, step: float) -> Quantized:
    """Like `uniform`, with a wider bin at zero, and each bin decoded to its centroid."""
    labels = _labels(np.sign(band) * np.floor(abs(band) / step + _DEAD_ZONE_ROUNDING))
    counts = np.bincount(labels)
    centroids = np.bincount(labels, band.ravel()) / counts.clip(min=1)
    return Quantized(bits(counts), centroids.astype(band.dtype)[labels].reshape(band.shape))


def lloyd_max(band: Plane) -> Iterator[Quantized]:
    """Yield the quantizers of least squared error for 1 to 256 bins, one bin centred on zero."""
    order = np.argsort(band, axis=None)
    values = band.ravel()[order].astype(float)
    sums = np.append(0, values.cumsum())
    # At high rates the best bins crowd as the cube root of the density does.
    counts, edges = np.histogram(values - values[0], 256)
    crowding = np.append(0, np.cbrt(counts).cumsum())
    for size in _LLOYD_SIZES:
        levels = values[0] + np.interp(
            (np.arange(size) + 0.5) / size, crowding / crowding[-1], edges
        )
        zero, bounds = abs(levels).argmin(), np.zeros(size + 1, int)
        levels[zero], bounds[-1] = 0, len(values)
        for _ in range(_MOST_LLOYD_STEPS):
            cuts = values.searchsorted((levels[1:] + levels[:-1]) / 2)
            if cuts.any() and np.array_equal(cuts, bounds[1:-1]):
                break
            bounds[1:-1] = cuts
            counts = np.diff(bounds)
            np.divide(np.diff(sums[bounds]), counts, out=levels, where=counts > 0)
            levels[zero] = 0
        decoded = np.empty(band.size, band.dtype)
        decoded[order] = levels.repeat(counts)
        yield Quantized(bits(counts), decoded.reshape(band.shape))


class Allocation:
    """The best way to share any number of bits: every band works at the same slope."""

    def __init__(self, bands: Sequence[Sequence[Option]]) -> None:
        self._hulls = [_lower_hull(options) for options in bands]
        self._steps = sorted(
            (_slope(cheap, dear), band, dear.bits - cheap.bits, dear.error - cheap.error)
            for band, hull in enumerate(self._hulls)
            for cheap, dear in pairwise(hull)
        )

    def error(self, budgets: Plane) -> Plane:
        """Return the squared error at these numbers of bits, interpolating between slopes."""
        start = np.sum([hull[0][:2] for hull in self._hulls], 0)
        spent, errors = np.cumsum([start, *(step[2:] for step in self._steps)], 0).T
        return np.interp(budgets, spent, errors)

    def choose(self, budget: float) -> list[Option]:
        """Return an option for each band, taking the steepest steps that still fit the budget."""
        places, stopped = [0] * len(self._hulls), set()
        for _, band, cost, _ in self._steps:
            if band in stopped or cost > budget:
                stopped.add(band)
            else:
                places[band] += 1
                budget -= cost
        return [hull[place] for hull, place in zip(self._hulls, places, strict=True)]


def _lower_hull(options: Sequence[Option]) -> list[Option]:
    hull: list[Option] = []
    for option in sorted(options, key=lambda option: option[:2]):
        if hull and option.error >= hull[-1].error:
            continue
        while len(hull) > 1 and _slope(hull[-1], option) <= _slope(hull[-2], hull[-1]):
            hull.pop()
        hull.append(option)
    return hull


def _slope(cheap: Option, dear: Option) -> float:
    return (dear.error - cheap.error) / (dear.bits - cheap.bits)


def _labels(indices: Plane) -> NDArray[Any]:
    return np.asarray(indices - indices.min(), np.intp).ravel()
