"""The primitive operations in plain PyTorch, for GPUs. None of them waits for the device."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.grad import conv2d_weight

from divnorm.backends import frozen
from divnorm.backends.derivatives import Derivatives
from divnorm.backends.edges import Edges, fold
from divnorm.backends.stencil import Stencil
from divnorm.backends.torch.constants import constant


def differentiate(spectrum: Tensor, derivatives: Derivatives) -> Tensor:
    terms = spectrum.reshape(-1, 1, *spectrum.shape[-2:])
    for waves in _waves(derivatives, inverse=True):
        size = terms.shape[-2]
        lines = torch.fft.irfft(terms.mT * constant(waves, terms), 2 * size, norm="forward")
        terms = lines[..., :size]
    return _as_bands(_mix(constant(derivatives.mixing, terms), terms), spectrum.shape)


def differentiate_adjoint(bands: Tensor, derivatives: Derivatives) -> Tensor:
    terms = _mix(constant(derivatives.mixing, bands).T, _as_batch(bands))
    for waves in _waves(derivatives, inverse=False):
        size = terms.shape[-2]
        terms = (torch.fft.rfft(terms.mT, 2 * size)[..., :size] * constant(waves, terms)).real
    return terms.sum(1).reshape(bands.shape[1:])


def pool(
    stencil: Stencil, bands: Tensor, *, squared: bool = False, base: Tensor | None = None
) -> Tensor:
    padded = _padded(stencil, bands, squared)
    # The one way to convolve that rules out TF32 and its 10 bits without touching global flags.
    sums = torch._convolution(
        padded, stencil.weights, None, (1, 1), (0, 0), (1, 1), False, (0, 0), 1,
        benchmark=False, deterministic=True, cudnn_enabled=True, allow_tf32=False,
    )  # fmt: skip
    if base is not None:
        spread = functional.interpolate(_as_batch(base), scale_factor=2)
        sums += spread[..., : sums.shape[-2], : sums.shape[-1]]
    return _as_bands(sums, bands.shape[1:])


def correlate(
    stencil: Stencil, upstream: Tensor, bands: Tensor, *, squared: bool = False
) -> Tensor:
    padded = _padded(stencil, bands, squared)
    gradient: Tensor = conv2d_weight(padded, stencil.used.shape, _as_batch(upstream))  # type: ignore[no-untyped-call]
    return gradient


def halve(bands: Tensor) -> Tensor:
    sums = functional.avg_pool2d(_as_batch(bands), 2, ceil_mode=True, divisor_override=1)
    return _as_bands(sums, (*bands.shape[1:-2], *sums.shape[-2:]))


def _as_batch(bands: Tensor) -> Tensor:
    return bands.reshape(len(bands), -1, *bands.shape[-2:]).transpose(0, 1)


def _as_bands(batch: Tensor, shape: tuple[int, ...]) -> Tensor:
    return batch.transpose(0, 1).reshape(batch.shape[1], *shape)


def _mix(mixing: Tensor, terms: Tensor) -> Tensor:
    return torch.einsum("kn,bnyx->bkyx", mixing, terms)


@lru_cache(maxsize=64)
def _waves(derivatives: Derivatives, inverse: bool) -> list[NDArray[Any]]:
    """Return, for each axis, what turns a real FFT of twice the length into the derivatives."""
    waves = []
    for gains in derivatives.gains:
        size = gains.shape[1]
        wave = gains * np.exp(0.5j * np.pi * np.arange(size) / size) * np.sqrt(2 / size)
        wave[:, 0] *= np.sqrt(2) if inverse else np.sqrt(0.5)
        waves.append(frozen((wave / 2 if inverse else wave.conj())[:, None]))
    return waves


def _padded(stencil: Stencil, bands: Tensor, squared: bool) -> Tensor:
    height, width = bands.shape[-2:]
    rim = stencil.used.shape[-1] // 2
    sources, signs = _extension(stencil.edges, height, width, rim)
    padded = _as_batch(bands).flatten(1).index_select(1, constant(sources, bands))
    padded *= padded if squared else constant(signs, bands)
    return padded.view(-1, len(bands), height + 2 * rim, width + 2 * rim)


@lru_cache(maxsize=32)
def _extension(edges: Edges, height: int, width: int, rim: int) -> tuple[NDArray[Any], ...]:
    """Return the source and sign of each sample of the padded bands, so that one gather pads."""
    rows, flipped = fold(np.arange(-rim, height + rim)[:, None], height, edges.periodic)
    columns, turned = fold(np.arange(-rim, width + rim), width, edges.periodic)
    band, sign = edges.mirrors.astype(np.int32)[flipped, turned].transpose(3, 2, 0, 1)
    sources = (band * height + rows.astype(np.int32)) * width + columns.astype(np.int32)
    return frozen(sources.ravel()), frozen(sign.astype(np.int8).ravel())
