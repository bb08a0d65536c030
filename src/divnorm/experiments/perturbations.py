"""Ways to add noise to an image through a representation, at a chosen PSNR."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy import fft
from scipy.optimize import least_squares

import divnorm as dn
from divnorm.experiments.photos import Plane
from divnorm.pixels import WHITE

Draw = Callable[[float], Plane]
"""One draw of noise: from a PSNR to the noisy image."""

COUPLING = 0.5
"""Of the anchored inverse. Its default gives much the same result, more slowly."""
_MOST_TRIES = 20


class Domain(Protocol):
    def draw(self, random: np.random.Generator) -> Draw: ...


class Pixels:
    def __init__(self, image: Plane) -> None:
        self.image = image

    def draw(self, random: np.random.Generator) -> Draw:
        error = self._error(random)
        return lambda psnr: _at_psnr(self.image, error, psnr)

    def _error(self, random: np.random.Generator) -> Plane:
        return _white(random, self.image)


class Fourier(Pixels):
    """Noise with the power spectrum 1/(a + b·f^γ) that fits the image's own."""

    def __init__(self, image: Plane) -> None:
        super().__init__(image)
        frequency = np.hypot(fft.fftfreq(len(image))[:, None], fft.rfftfreq(image.shape[1]))
        varying = frequency > 0
        power = abs(fft.rfft2(image.astype(float), norm="ortho")[varying]) ** 2
        ring = np.unique(np.rint(frequency[varying] * min(image.shape)), return_inverse=True)[1]
        ring_frequency, ring_power = (
            np.bincount(ring, values) / np.bincount(ring) for values in (frequency[varying], power)
        )
        measured = np.log(ring_power + 1e-9 * ring_power.max())

        def log_power(point: Plane, frequency: Plane) -> Any:
            log_a, log_b, gamma = point
            return -np.logaddexp(log_a, log_b + gamma * np.log(frequency))

        start = [-measured.max(), -measured[-1], 2]
        best = least_squares(lambda point: log_power(point, ring_frequency) - measured, start).x
        self.amplitude = np.zeros(frequency.shape, np.float32)
        self.amplitude[varying] = np.exp(log_power(best, frequency[varying]) / 2)

    def _error(self, random: np.random.Generator) -> Plane:
        spectrum = fft.rfft2(_white(random, self.image)) * self.amplitude
        return np.asarray(fft.irfft2(spectrum, self.image.shape))


class Subbands(Pixels):
    """Noise in each subband of a linear pyramid, in proportion to its standard deviation."""

    def __init__(
        self, image: Plane, pyramid: dn.SteerablePyramid | dn.WaveletPyramid, residuals: bool
    ) -> None:
        super().__init__(image)
        self.pyramid, self.subbands = pyramid, pyramid.decompose(image)
        self.noise = _SubbandNoise(self.subbands, residuals)

    def _error(self, random: np.random.Generator) -> Plane:
        noise = _with_arrays(self.subbands, self.noise.draw(random))
        return np.asarray(self.pyramid.reconstruct(noise))


class Normalized:
    """The same noise in each band of r. With a `model` the inverse is exact, else anchored."""

    def __init__(self, image: Plane, residuals: bool, model: dn.Model | None = None) -> None:
        self.image = image
        self.coefficients = dn.transform(image, model=model, data_range=WHITE)
        self.near = None if model else dn.moments(image, data_range=WHITE)
        self.noise = _SubbandNoise(self.coefficients, residuals)
        # An exact inverse exists only for faint noise, so its search starts from there.
        self._level_per_error = 1e-9 if model else 0.03
        self._levels: dict[float, float] = {}

    def draw(self, random: np.random.Generator) -> Draw:
        """The first draw at each PSNR leaves its noise level as the start for all later ones."""
        noise = self.noise.draw(random)

        def error_at(level: float) -> Plane:
            pairs = zip(_arrays(self.coefficients), noise, strict=True)
            noisy = _with_arrays(self.coefficients, [clean + level * n for clean, n in pairs])
            return np.asarray(dn.inverse(noisy, near=self.near, coupling=COUPLING) - self.image)

        def at(psnr: float) -> Plane:
            start = self._levels.get(psnr, self._level_per_error * _rms(psnr))
            level, error = _search(self.image, error_at, start, _rms(psnr))
            if psnr not in self._levels:
                self._levels[psnr], self._level_per_error = level, level / _rms(psnr)
            return _at_psnr(self.image, error, psnr)

        return at


class _SubbandNoise:
    """White noise for each subband, with that subband's standard deviation."""

    def __init__(self, subbands: dn.Subbands | dn.Coefficients, residuals: bool) -> None:
        self.arrays = _arrays(subbands)
        self.spreads = [array.std((-2, -1), keepdims=True) for array in self.arrays]
        for spread in self.spreads[len(subbands.bands) :]:
            spread *= residuals

    def draw(self, random: np.random.Generator) -> list[Plane]:
        noise = [_white(random, array) for array in self.arrays]
        # The low-pass band has so few samples that a draw's own spread would vary by a tenth.
        noise[-1] /= np.sqrt(np.mean(noise[-1] ** 2))
        return [white * spread for white, spread in zip(noise, self.spreads, strict=True)]


def _arrays(subbands: dn.Subbands | dn.Coefficients) -> list[Plane]:
    highpass = [] if subbands.highpass is None else [subbands.highpass]
    return [*subbands.bands, *highpass, subbands.lowpass]


def _with_arrays(subbands: Any, arrays: list[Plane]) -> Any:
    """Undo `_arrays`."""
    highpass = None if subbands.highpass is None else arrays[-2]
    bands = arrays[: len(subbands.bands)]
    return replace(subbands, bands=bands, highpass=highpass, lowpass=arrays[-1])


def _search(
    image: Plane, error_at: Callable[[float], Plane], level: float, rms: float, within: float = 0.5
) -> tuple[float, Plane]:
    """Find the noise level that gives this RMS error, `within` so many dB, by secants in logs."""
    slope, last = 1.0, None
    for _ in range(_MOST_TRIES):
        error = error_at(level)
        shown = (image + error).clip(0, WHITE) - image
        miss = float(np.log(np.mean(shown**2, dtype=float) / rms**2) / 2)
        if abs(miss) < within * np.log(10) / 20:
            return level * float(np.exp(-miss / slope)), error
        if last is not None:
            slope = float(np.clip((miss - last[1]) / np.log(level / last[0]), 0.2, 20))
        last = level, miss
        level *= float(np.exp(-miss / slope))
    raise dn.NoInverseError(f"no level of noise gives an error of {rms:.1f} gray levels")


def _at_psnr(image: Plane, error: Plane, psnr: float) -> Plane:
    """Scale the error until the image, clipped as a display would, has this PSNR.

    That is exact for linear domains. For the DNT it only trims the last half decibel.
    """
    start = _rms(psnr) / float(np.sqrt(np.mean(error**2, dtype=float)))
    _, scaled = _search(image, lambda scale: scale * error, start, _rms(psnr), within=0.002)
    return (image + scaled).clip(0, WHITE)


def _rms(psnr: float) -> float:
    return float(WHITE * 10 ** (-psnr / 20))


def _white(random: np.random.Generator, like: Plane) -> Plane:
    return random.standard_normal(like.shape, np.float32)
