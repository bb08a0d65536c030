"""The two Fourier bases of the steerable pyramid: cosines for mirror edges, or periodic."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from divnorm.backends import Array, backend_of
from divnorm.backends.derivatives import Derivatives


class MirrorBasis:
    """The orthonormal DCT-II."""

    def frequencies(self, size: int, kept: int) -> NDArray[np.float64]:
        """Return the `kept` lowest frequencies of `size` samples, in units of π per sample."""
        return np.arange(kept) / size

    def region(self, spectrum: Array, shape: tuple[int, int]) -> tuple[Array, ...]:
        """Return the index of the lowest frequencies, as many as an image of `shape` has."""
        return ..., slice(shape[0]), slice(shape[1])

    def differentiate(self, spectrum: Array, derivatives: Derivatives) -> Array:
        return backend_of(spectrum).differentiate(spectrum, derivatives)

    def differentiate_adjoint(self, bands: Array, derivatives: Derivatives) -> Array:
        return backend_of(bands).differentiate_adjoint(bands, derivatives)


class PeriodicBasis:
    """The orthonormal Hartley transform, which is the Fourier transform kept real."""

    def frequencies(self, size: int, kept: int) -> NDArray[np.float64]:
        return 2 * _cycles(kept) / size

    def region(self, spectrum: Array, shape: tuple[int, int]) -> tuple[Array, ...]:
        ops = backend_of(spectrum)
        return ..., *(ops.constant(index, spectrum) for index in np.ix_(*map(_cycles, shape)))

    def differentiate(self, spectrum: Array, derivatives: Derivatives) -> Array:
        ops = backend_of(spectrum)
        terms = (
            ops.fft.ifft2(spectrum * ops.constant(gain, spectrum) * phase, norm="ortho").real
            for gain, phase in _filters(derivatives)
        )
        return ops.xp.stack(list(terms))

    def differentiate_adjoint(self, bands: Array, derivatives: Derivatives) -> Array:
        ops = backend_of(bands)
        return sum(
            (ops.fft.fft2(band, norm="ortho") * phase.conjugate()).real * ops.constant(gain, band)
            for band, (gain, phase) in zip(bands, _filters(derivatives), strict=True)
        )


def _cycles(count: int) -> NDArray[np.int64]:
    return np.fft.ifftshift(np.arange(count) - count // 2)


def _filters(derivatives: Derivatives) -> Iterator[tuple[NDArray[np.float64], complex]]:
    """Yield each output's filter as a real gain and a phase that includes Hartley's cos + sin."""
    turn = 1j**derivatives.order
    down, across = derivatives.gains
    for weights in derivatives.mixing:
        yield ((down.T * weights) @ across / turn).real, turn * (1 - 1j)
