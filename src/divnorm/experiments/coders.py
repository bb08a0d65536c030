"""The coders of the paper's section 5. Each lists, band by band, the ways to quantize an image."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import resources

import numpy as np

import divnorm as dn
from divnorm.experiments.photos import Plane
from divnorm.experiments.quantizers import (
    Option,
    Quantized,
    dead_zone,
    lloyd_max,
    step_sizes,
    uniform,
)
from divnorm.pixels import WHITE

REPAIR_EXPONENT = 0.25
FINEST_STEP = 1 / 4
"""The smallest bin that the DNT as written is tried with. It costs about 4 bits."""
_REPAIR_SWEEPS = 6

Options = list[list[Option]]


@cache
def generic_model() -> dn.Model:
    """Return Eq. 4's fit of a 3×3 neighbourhood on the QMF pyramid, to 79 training photographs."""
    with resources.files(__package__).joinpath("wavelet_model.npz").open("rb") as file:
        return dn.Model.load(file)


class WaveletCoders:
    """An image's QMF pyramid, less its mean. Bands are counted level by level, low-pass last."""

    def __init__(self, image: Plane) -> None:
        self.model, self.mean = generic_model(), float(image.mean())
        self.subbands = self.model.pyramid.decompose(image - self.mean)
        self.bands = _flat(self.subbands.bands)
        self.tried = self.inverted = 0
        """How many quantized bands of r were not all zero, and how many had an exact inverse."""

    def decode(self, chosen: list[Option]) -> Plane:
        *bands, lowpass = (option.values for option in chosen)
        subbands = replace(self.subbands, bands=_levels(bands), lowpass=lowpass)
        return np.asarray(self.model.pyramid.reconstruct(subbands) + self.mean)

    def lloyd_max(self) -> Options:
        return self._options(map(lloyd_max, self.bands), lloyd_max(self.subbands.lowpass))

    def dead_zone(self) -> Options:
        *bands, lowpass = (
            [dead_zone(band, step) for step in step_sizes(band)]
            for band in (*self.bands, self.subbands.lowpass)
        )
        return self._options(bands, lowpass)

    def as_written(self) -> Options:
        """Quantize r uniformly, at every bin size that leaves it an exact inverse."""
        normalized: list[Plane] = [(x - mean) / sigma for x, mean, sigma in self._terms()]
        return self._options(
            self._inverted(level, orientation)
            for level in _levels(normalized)
            for orientation in range(len(level))
        )

    def moments_known(self) -> Options:
        """Quantize r uniformly, and decode with the original's μ and σ, free of charge."""

        def decoded(x: Plane, mean: Plane, sigma: Plane) -> Iterator[Quantized]:
            r = (x - mean) / sigma
            for step in step_sizes(r):
                cost, values = uniform(r, step)
                yield Quantized(cost, mean + sigma * values)

        return self._options(decoded(*terms) for terms in self._terms())

    def repaired(self, quantize: Callable[[Plane, float], Quantized]) -> Options:
        """Quantize r = x/σ^0.25, with no mean. Then x ← r·σ(x)^0.25 is a contraction."""
        model = replace(self.model, a=0)

        def gains(bands: list[Plane]) -> list[Plane]:
            sigma = dn.moments(replace(self.subbands, bands=_levels(bands)), model=model).sigma
            return [band**REPAIR_EXPONENT for band in _flat(sigma)]

        normalized = [x / gain for x, gain in zip(self.bands, gains(self.bands), strict=True)]
        by_step = []
        # No band draws on another, so one inversion serves a bin size of each.
        for steps in zip(*map(step_sizes, normalized), strict=True):
            costs, values = zip(*map(quantize, normalized, steps), strict=True)
            bands = list(values)
            for _ in range(_REPAIR_SWEEPS):
                bands = [r * gain for r, gain in zip(values, gains(bands), strict=True)]
            by_step.append(list(map(Quantized, costs, bands)))
        return self._options(zip(*by_step, strict=True))

    def _terms(self) -> Iterator[tuple[Plane, Plane, Plane]]:
        moments = dn.moments(self.subbands, model=self.model)
        return zip(self.bands, _flat(moments.mean), _flat(moments.sigma), strict=True)

    def _inverted(self, level: Plane, orientation: int) -> Iterator[Quantized]:
        """Invert one band alone, as a pyramid of one level, so that it fails for itself only."""
        model = replace(self.model, pyramid=replace(self.model.pyramid, levels=1))
        r = level[orientation]
        blank = dn.transform(np.zeros(np.multiply(r.shape, 2)), model=model, data_range=WHITE)
        yield Quantized(0, np.zeros_like(r))
        for step in step_sizes(r, per_octave=1)[1:]:
            if step < FINEST_STEP:
                break
            cost, blank.bands[0][orientation] = uniform(r, step)
            self.tried += 1
            try:
                image = dn.inverse(blank)
            except dn.NoInverseError:
                continue
            self.inverted += 1
            yield Quantized(cost, model.pyramid.decompose(image).bands[0][orientation])

    def _options(
        self, bands: Iterable[Iterable[Quantized]], lowpass: Iterable[Quantized] | None = None
    ) -> Options:
        """Add each error. The low-pass band is linear, and by default is quantized uniformly."""
        residual, count = self.subbands.lowpass, self.model.pyramid.orientations
        lowpass = lowpass or (uniform(residual, step) for step in step_sizes(residual))
        # Bands are in pixel units, and a coefficient of level n stands for 4^(n + 1) pixels.
        weights = [4 ** (index // count + 1) for index in range(len(self.bands))]
        return list(
            map(options, (*self.bands, residual), (*bands, lowpass), (*weights, weights[-1]))
        )


def options(band: Plane, versions: Iterable[Quantized], weight: float = 1) -> list[Option]:
    return [
        Option(cost, weight * float(np.square(values - band).sum(dtype=float)), values)
        for cost, values in versions
    ]


def _flat(levels: list[Plane]) -> list[Plane]:
    return [band for level in levels for band in level]


def _levels(bands: list[Plane]) -> list[Plane]:
    count = dn.WaveletPyramid.orientations
    return [np.stack(bands[start : start + count]) for start in range(0, len(bands), count)]
