"""Derivatives of a mirrored image, straight from its cosine spectrum.

An odd derivative of a cosine is a sine, so each one is a DCT or a DST and needs no padding.
A sine spectrum starts at the first frequency above zero, which shifts it by one place.
"""

from functools import partial

import numpy as np
import scipy.fft

from divnorm.backends.derivatives import Derivatives
from divnorm.backends.jit import bare_kernel
from divnorm.backends.numpy import simd
from divnorm.backends.numpy.lowering import CACHE_LINE
from divnorm.backends.numpy.window import Floats, as_stack
from divnorm.backends.threads import parallel_rows


def differentiate(spectrum: Floats, derivatives: Derivatives) -> Floats:
    down, across, mixing = _real_gains(derivatives, spectrum)
    out = np.empty((len(mixing), *spectrum.shape), spectrum.dtype)
    rows, terms = _as_rows(out), _new_terms(out)
    source, work = _as_rows(spectrum[None])[0], (rows.shape[1], len(rows) * rows.shape[2])
    parallel_rows(lambda *span: _spread(terms, source, down, across, *span), *work)
    _transform(terms, out.shape[-2:], inverse=True)
    parallel_rows(lambda *span: _mix(rows, terms, mixing, *span), *work)
    return out


def differentiate_adjoint(bands: Floats, derivatives: Derivatives) -> Floats:
    down, across, mixing = _real_gains(derivatives, bands)
    out = np.zeros(bands.shape[1:], bands.dtype)
    rows, terms, unmixing = _as_rows(bands), _new_terms(bands), mixing.T.copy()
    target, work = _as_rows(out[None])[0], (rows.shape[1], len(rows) * rows.shape[2])
    parallel_rows(lambda *span: _mix(terms, rows, unmixing, *span), *work)
    _transform(terms, bands.shape[-2:], inverse=False)
    parallel_rows(lambda *span: _collect(target, terms, down, across, *span), *work)
    return out


def _real_gains(derivatives: Derivatives, like: Floats) -> tuple[Floats, Floats, Floats]:
    # Re((iω)ⁿ exp(iωx)) is Re (iω)ⁿ cos ωx for even n, and −Im (iω)ⁿ sin ωx for odd n.
    down, across = ((gain.real - gain.imag).astype(like.dtype) for gain in derivatives.gains)
    return down, across, derivatives.mixing.astype(like.dtype, order="C")


def _as_rows(stack: Floats) -> Floats:
    return as_stack(stack).reshape(len(stack), -1, stack.shape[-1])


def _new_terms(like: Floats) -> Floats:
    # An odd number of cache lines per row, or the samples of a column would evict each other.
    line = CACHE_LINE // like.itemsize
    pitch = (-(-like.shape[-1] // line) | 1) * line
    return np.empty((len(like), like[0].size // like.shape[-1], pitch), like.dtype)


def _transform(terms: Floats, shape: tuple[int, ...], inverse: bool) -> None:
    """Transform in place; term `n` has sines down the rows if `n` is odd, and likewise across."""
    planes = terms.reshape(len(terms), -1, shape[0], terms.shape[-1])[..., : shape[1]]
    for lines, first_sine in (planes.mT, 1), (planes, len(terms) % 2):
        count = lines.shape[-2]
        work = partial(_transform_lines, lines, first_sine, inverse)
        parallel_rows(work, count, lines.size // count)


def _transform_lines(lines: Floats, first_sine: int, inverse: bool, start: int, stop: int) -> None:
    for transform, first in (scipy.fft.dst, first_sine), (scipy.fft.dct, 1 - first_sine):
        part = lines[first::2, :, start:stop]
        if part.size:
            result = transform(part, 3 if inverse else 2, norm="ortho", overwrite_x=True, workers=1)
            # SciPy works in place here, but does not promise to.
            if not np.may_share_memory(result, part):
                part[...] = result


@bare_kernel
def _spread(
    terms: Floats, spectrum: Floats, down: Floats, across: Floats, first: int, last: int
) -> None:
    count, rows, pitch = terms.shape
    height, width = down.shape[1], across.shape[1]
    for row in range(first, last):
        for term in range(count):
            up, left = term % 2, (count - 1 - term) % 2
            # The zero frequency of a sine has no gain, so it can fill the place left at the end.
            y = (row + up) % height
            source = row - row % height + y
            for x in range(0, width, simd.lanes(terms)):
                values = simd.load_some(spectrum, source * width + x + left, width - x - left)
                gains = simd.load_some(across, term * width + x + left, width - x - left)
                to = (term * rows + row) * pitch + x
                simd.prefetch(terms, to + pitch)
                simd.store_some(terms, to, width - x, values * (gains * down[term, y]))


@bare_kernel
def _collect(
    spectrum: Floats, terms: Floats, down: Floats, across: Floats, first: int, last: int
) -> None:
    count, rows, pitch = terms.shape
    height, width = down.shape[1], across.shape[1]
    for row in range(first, last):
        for term in range(count):
            up, left = term % 2, (count - 1 - term) % 2
            source = row - row % height + (row - up) % height
            for x in range(left, width, simd.lanes(terms)):
                at = (term * rows + source) * pitch + x - left
                simd.prefetch(terms, at + pitch)
                values = simd.load_some(terms, at, width - x)
                gains = (
                    simd.load_some(across, term * width + x, width - x) * down[term, row % height]
                )
                total = simd.load_some(spectrum, row * width + x, width - x) + values * gains
                simd.store_some(spectrum, row * width + x, width - x, total)


@bare_kernel
def _mix(out: Floats, terms: Floats, mixing: Floats, first: int, last: int) -> None:
    count, rows, pitch = terms.shape
    width, ahead = min(out.shape[2], pitch), 2 * simd.lanes(terms)
    for row in range(first, last):
        for x in range(0, width, simd.lanes(terms)):
            for band in range(count):
                simd.prefetch(terms, (band * rows + row) * pitch + x + ahead)
                simd.prefetch(out, (band * rows + row) * out.shape[2] + x + ahead)
                total = simd.zeros(terms)
                for term in range(count):
                    values = simd.load_some(terms, (term * rows + row) * pitch + x, width - x)
                    total += values * mixing[band, term]
                simd.store_some(out, (band * rows + row) * out.shape[2] + x, width - x, total)
