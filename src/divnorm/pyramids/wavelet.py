"""The separable, critically sampled wavelet pyramid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from divnorm.backends import Array, backend_of
from divnorm.backends.edges import Edges
from divnorm.backends.numpy.banded import solver
from divnorm.errors import DivnormError
from divnorm.pyramids.base import (
    EdgeRule,
    Subbands,
    as_planes,
    check_options,
    check_shapes,
    halvings,
)

_QMF9 = (0.7973934, 0.41472545, -0.073386624, -0.060944743, 0.02807382)
_CDF9 = (0.852698679009, 0.377402855613, -0.110624404418, -0.023849465020, 0.037828455507)
_CDF7 = (0.788485616406, 0.418092273222, -0.040689417609, -0.064538882629)
# Taps from the centre outwards. The second of each pair, with alternating signs, is the high-pass.
_FILTERS = {"qmf9": (_QMF9, _QMF9), "cdf97": (_CDF9, _CDF7)}


@dataclass(frozen=True, kw_only=True)
class WaveletPyramid:
    """A decomposition with one coefficient per pixel and three orientations.

    The orientations are horizontal edges, vertical edges and diagonals, as in
    `pyrtools.pyramids.WaveletPyramid`. Its level `n` is `2**(n + 1)` times ours, which stay in
    pixel units. An odd side is first lengthened by repeating its last sample.

    Parameters
    ----------
    filter : {"qmf9", "cdf97"}
        The paper's 9-tap quadrature mirror filter, which is nearly orthogonal, or the
        biorthogonal 9/7 pair of JPEG 2000. Both reconstruct exactly, because the analysis is
        inverted and not merely transposed.
    levels : int
        The most levels to build; small images get as many as fit.
    edges : {"mirror", "periodic"}

    Examples
    --------
    >>> pyramid = WaveletPyramid(levels=2)
    >>> image = np.random.default_rng(0).random((33, 50))
    >>> subbands = pyramid.decompose(image)
    >>> subbands.bands[0].shape
    (3, 17, 25)
    >>> np.allclose(pyramid.reconstruct(subbands), image)
    True
    """

    filter: Literal["qmf9", "cdf97"] = "qmf9"
    levels: int = 6
    edges: EdgeRule = "mirror"

    orientations = 3
    has_highpass = False
    half_turn_sign = 1

    def __post_init__(self) -> None:
        check_options(self.levels, self.edges)
        if self.filter not in _FILTERS:
            raise DivnormError(f"filter must be one of {list(_FILTERS)}, not {self.filter!r}")

    def decompose(self, image: Array) -> Subbands:
        """Split an array or tensor of shape (..., H, W) into subbands."""
        lowpass = as_planes(image)
        shape = lowpass.shape[-2], lowpass.shape[-1]
        bands = []
        for _ in self.band_shapes(shape)[:-1]:
            lowpass, details = self._split(lowpass)
            bands.append(details)
        return Subbands(bands, None, lowpass * 1, shape)

    def reconstruct(self, subbands: Subbands) -> Array:
        """Return the image that has these subbands."""
        check_shapes(self, subbands)
        image = subbands.lowpass * 1
        xp = backend_of(image).xp
        sizes = halvings(subbands.shape, self.levels)[:-1]
        for details, (height, width) in zip(subbands.bands[::-1], sizes[::-1], strict=True):
            mixed = xp.tile(image, (2, 2))
            for part, (y, x) in zip((image, *details), _PHASES, strict=True):
                mixed[..., y::2, x::2] = part
            image = self._filter(mixed, inverse=True)[..., :height, :width]
        return image

    def top_parents(self, subbands: Subbands) -> Array:
        """Return the level after the last, which the low-pass band alone determines."""
        return self._split(subbands.lowpass)[1]

    def band_shapes(self, shape: tuple[int, int]) -> list[tuple[int, int]]:
        """Return the height and width of each level, then of the low-pass band."""
        sizes = halvings(shape, self.levels)
        return [*sizes[1:], sizes[-1]]

    @cached_property
    def band_edges(self) -> Edges:
        same = tuple((band, 1) for band in range(self.orientations))
        return Edges(self.edges == "periodic", same, same)

    def _split(self, image: Array) -> tuple[Array, Array]:
        height, width = image.shape[-2:]
        if height % 2 or width % 2:
            rows, columns = (np.arange(n + n % 2).clip(max=n - 1) for n in (height, width))
            image = image[..., rows[:, None], columns]
        mixed = self._filter(image, inverse=False)
        lowpass, *details = (mixed[..., y::2, x::2] for y, x in _PHASES)
        return lowpass, backend_of(image).xp.stack(details)

    def _filter(self, image: Array, inverse: bool) -> Array:
        """Filter both axes, leaving low-pass samples at even places and high-pass at odd ones."""
        ops = backend_of(image)
        for axis in -2, -1:
            maps = _filter_bank(self.filter, self.edges, image.shape[axis])[inverse]
            image = ops.linear(image, *(partial(_along, axis, function) for function in maps))
        return image


_PHASES = (0, 0), (1, 0), (0, 1), (1, 1)
_Map = Callable[[NDArray[Any]], NDArray[Any]]


def _along(axis: int, function: _Map, array: NDArray[Any]) -> NDArray[Any]:
    lines = np.moveaxis(array, axis, 0)
    result = function(lines.reshape(len(lines), -1)).astype(array.dtype, copy=False)
    return np.moveaxis(result.reshape(lines.shape), 0, axis)


@lru_cache(maxsize=64)
def _filter_bank(name: str, edges: EdgeRule, size: int) -> list[tuple[_Map, _Map]]:
    """Return one axis's analysis and its inverse, each with its adjoint."""
    from scipy.sparse import coo_array

    reach = np.arange(-4, 5)
    low, high = (np.pad(taps, (0, 5 - len(taps)))[abs(reach)] for taps in _FILTERS[name])
    taps = np.tile([low, high * (-1.0) ** reach], (size // 2, 1)) / np.sqrt(2)
    rows = np.arange(size).repeat(len(reach))
    extended = np.pad(np.arange(size), 4, "wrap" if edges == "periodic" else "reflect")
    columns = extended[rows + np.tile(reach, size) + 4]
    analysis = coo_array((taps.ravel(), (rows, columns)), shape=(size, size)).tocsc()
    return [(analysis.dot, analysis.T.dot), (solver(analysis), solver(analysis.T))]
