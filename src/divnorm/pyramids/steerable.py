"""The steerable pyramid (Simoncelli & Freeman, 1995)."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb, prod, sqrt
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.backends import Array, Step, backend_of, frozen
from divnorm.backends import numpy as numpy_ops
from divnorm.backends.derivatives import Derivatives
from divnorm.backends.edges import Edges
from divnorm.errors import DivnormError
from divnorm.pyramids.base import (
    EdgeRule,
    Subbands,
    as_planes,
    check_options,
    check_shapes,
    halvings,
)
from divnorm.pyramids.spectra import MirrorBasis, PeriodicBasis

_MOST_ORIENTATIONS = 64  # Past this, powers of the frequency leave the range of float32.


class _Stage(NamedTuple):
    """One band-pass level or residual: a radial filter, then derivatives on a coarser grid."""

    shape: tuple[int, int]
    radial: Array
    derivatives: Derivatives


@dataclass(frozen=True, kw_only=True)
class SteerablePyramid:
    """A self-inverting, overcomplete decomposition into scales and orientations.

    The filters are those of `pyrtools.pyramids.SteerablePyramidFreq` with
    `order = orientations - 1`. Its level `n` is `4**n` times ours, which stay in pixel units.

    Parameters
    ----------
    orientations : int
        From 1 to 64. Band `k` responds to change in the direction `k * 180 / orientations`
        degrees from rightwards towards downwards, so band 0 sees vertical edges.
    levels : int
        The most levels to build; small images get as many as fit.
    edges : {"mirror", "periodic"}

    Examples
    --------
    >>> pyramid = SteerablePyramid(orientations=4)
    >>> image = np.random.default_rng(0).random((33, 50))
    >>> subbands = pyramid.decompose(image)
    >>> subbands.bands[1][0].shape
    (17, 25)
    >>> np.allclose(pyramid.reconstruct(subbands), image)
    True
    """

    orientations: int = 8
    levels: int = 6
    edges: EdgeRule = "mirror"

    has_highpass = True

    def __post_init__(self) -> None:
        check_options(self.levels, self.edges)
        count = self.orientations
        if not isinstance(count, Integral) or not 1 <= count <= _MOST_ORIENTATIONS:
            raise DivnormError(
                f"orientations must be from 1 to {_MOST_ORIENTATIONS}, not {count!r}"
            )

    def decompose(self, image: Array) -> Subbands:
        """Split an array or tensor of shape (..., H, W) into subbands."""
        image = as_planes(image)
        shape = image.shape[-2], image.shape[-1]
        highpass, *bands, lowpass = backend_of(image).one_step(self._analyse, image)
        return Subbands(bands, highpass[0], lowpass[0], shape)

    def reconstruct(self, subbands: Subbands) -> Array:
        """Return the image whose subbands are nearest to these."""
        check_shapes(self, subbands)
        stacks = [subbands.highpass[None], *subbands.bands, subbands.lowpass[None]]
        # The adjoint inverts, once each sample counts for the pixels that it stands for.
        return self._analyse_adjoint(stacks, by_area=True)

    def top_parents(self, subbands: Subbands) -> Array:
        """Return the level after the last, which the low-pass band alone determines."""
        *_, plain, parents = _design(self, subbands.shape, _table_type(subbands.lowpass))
        spectrum = self._basis.differentiate_adjoint(subbands.lowpass[None], plain.derivatives)
        radial = backend_of(spectrum).constant(parents.radial, spectrum)
        return self._basis.differentiate(spectrum * radial, parents.derivatives)

    def band_shapes(self, shape: tuple[int, int]) -> list[tuple[int, int]]:
        """Return the height and width of each level, then of the low-pass band."""
        return halvings(shape, self.levels)

    @property
    def half_turn_sign(self) -> int:
        return 1 if self.orientations % 2 else -1

    @cached_property
    def band_edges(self) -> Edges:
        count, sign = self.orientations, self.half_turn_sign
        vertical = ((0, 1), *((count - band, sign) for band in range(1, count)))
        horizontal = tuple((band, sign * flip) for band, flip in vertical)
        return Edges(self.edges == "periodic", vertical, horizontal)

    @property
    def _basis(self) -> MirrorBasis | PeriodicBasis:
        return MirrorBasis() if self.edges == "mirror" else PeriodicBasis()

    def _analyse(self, image: Array) -> Step:
        stages, basis = self._stages(image), self._basis
        spectrum = basis.differentiate_adjoint(image[None], stages[0].derivatives)
        stacks = [
            basis.differentiate(spectrum[basis.region(spectrum, size)] * radial, derivatives)
            for size, radial, derivatives in stages
        ]
        return Step(
            stacks, [], lambda _, slopes, __: [self._analyse_adjoint(slopes, by_area=False)]
        )

    def _analyse_adjoint(self, stacks: list[Array], by_area: bool) -> Array:
        stages, basis = self._stages(stacks[0]), self._basis
        spectrum = backend_of(stacks[0]).xp.zeros_like(stacks[0][0])
        for stack, (size, radial, derivatives) in zip(stacks, stages, strict=True):
            part = basis.differentiate_adjoint(stack, derivatives)
            part *= radial * (prod(stages[0].shape) / prod(size)) if by_area else radial
            spectrum[basis.region(spectrum, size)] += part
        return basis.differentiate(spectrum, stages[0].derivatives)[0]

    def _stages(self, like: Array) -> list[_Stage]:
        ops = backend_of(like)
        *stages, _ = _design(self, tuple(like.shape[-2:]), _table_type(like))
        return [stage._replace(radial=ops.constant(stage.radial, like)) for stage in stages]


def _table_type(like: Array) -> type:
    return np.float64 if like.itemsize == 8 else np.float32


@lru_cache(maxsize=2)
def _design(pyramid: SteerablePyramid, shape: tuple[int, int], dtype: type) -> list[_Stage]:
    """Return the high-pass stage, the levels, the low-pass stage, and the way from it to parents.

    The filter cosⁿ(θ − θₖ) is the n-th derivative along θₖ divided by the radius to the n-th,
    so a level is one radial filter followed by partial derivatives.
    """

    def stage(
        size: tuple[int, int], octave: int, slopes: tuple[int, int], order: int, scale: float
    ) -> _Stage:
        """The filter peaks `octave` octaves below π, and falls off over `slopes` around that."""
        rows, columns = (
            pyramid._basis.frequencies(full, kept) * 2**octave
            for full, kept in zip(shape, size, strict=True)
        )

        def radial(squared_radius: Array) -> Array:
            octaves = np.log2(squared_radius.clip(0.25, 4)) / 2
            window = np.sin((1 - abs(octaves.clip(*slopes))) * (np.pi / 2))
            return window * np.exp2(-order * octaves) * scale

        squared_radius = np.add.outer((rows**2).astype(dtype), (columns**2).astype(dtype))
        table = numpy_ops.pointwise(radial, squared_radius, reuse=True)
        return _Stage(size, frozen(table), Derivatives(rows, columns, frozen(_steering(order))))

    order, sizes = pyramid.orientations - 1, pyramid.band_shapes(shape)
    *scales, last = (sqrt(prod(size) / prod(shape)) for size in sizes)
    return [
        stage(shape, 0, (-1, 0), 0, 1),
        *(stage(sizes[n], n + 1, (-1, 1), order, scale) for n, scale in enumerate(scales)),
        stage(sizes[-1], len(sizes), (0, 1), 0, last),
        stage(sizes[-1], len(sizes), (-1, 0), order, 1),
    ]


def _steering(order: int) -> NDArray[np.float64]:
    """Expand each band's directional derivative binomially, scaled so that energy is kept."""
    angles = np.pi * np.arange(order + 1)[:, None] / (order + 1)
    down = np.arange(order + 1)
    binomials = np.array([comb(order, int(count)) for count in down], dtype=float)
    scale = (-2.0) ** order / sqrt((order + 1) * comb(2 * order, order))
    return np.asarray(scale * binomials * np.sin(angles) ** down * np.cos(angles) ** (order - down))
