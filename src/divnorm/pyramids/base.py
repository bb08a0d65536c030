"""What the pyramids have in common."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, Protocol

import numpy as np

from divnorm.backends import Array, is_tensor
from divnorm.backends.edges import Edges
from divnorm.errors import DivnormError
from divnorm.pixels import finite_extremes, working_type

EdgeRule = Literal["mirror", "periodic"]

SAMPLE_LIMIT = 128_000_000
"""Pixels times channels in one array. A transform of that many needs about 20 GB."""


@dataclass(frozen=True, eq=False, repr=False)
class Subbands:
    """An image as a linear pyramid, in the units of its pixels.

    Attributes
    ----------
    bands : list of arrays
        `bands[level][orientation]`, level 0 finest. Each level is one array.
    highpass : array or None
        What is finer than level 0. A wavelet pyramid leaves nothing there.
    lowpass : array
        What is coarser than the last level.
    shape : tuple of int
        The height and width of the image.
    """

    bands: list[Array]
    highpass: Array
    lowpass: Array
    shape: tuple[int, int]

    def __repr__(self) -> str:
        return f"<Subbands of a {self.shape[0]}×{self.shape[1]} image, {len(self.bands)} levels>"


class Pyramid(Protocol):
    @property
    def orientations(self) -> int: ...

    @property
    def has_highpass(self) -> bool: ...

    @property
    def half_turn_sign(self) -> int:
        """The sign of band 0 when it is reached by counting past the last orientation."""

    @property
    def band_edges(self) -> Edges: ...

    def band_shapes(self, shape: tuple[int, int]) -> list[tuple[int, int]]:
        """Return the height and width of each level, then of the low-pass band."""

    def decompose(self, image: Array) -> Subbands: ...

    def reconstruct(self, subbands: Subbands) -> Array: ...

    def top_parents(self, subbands: Subbands) -> Array:
        """Return the level after the last, which the low-pass band alone determines."""


def halvings(shape: tuple[int, int], levels: int) -> list[tuple[int, int]]:
    """Return `shape` and its repeated halves, rounded up, for as many of `levels` as fit.

    A level fits while the half is at least 4 samples on a side, which is pyrtools' rule.
    """
    count = max(0, min(levels, int(min(shape)).bit_length() - 3))
    return [(-(-shape[0] >> level), -(-shape[1] >> level)) for level in range(count + 1)]


def as_planes(image: Array) -> Array:
    """Return the image as floats of shape (..., H, W)."""
    if not is_tensor(image):
        image = np.asarray(image)
    if image.ndim < 2 or 0 in image.shape:
        raise DivnormError(f"a pyramid takes shape (..., H, W), not {tuple(image.shape)}")
    if is_tensor(image):
        narrow = image.itemsize <= (4 if image.is_floating_point() else 1)
        return image.float() if narrow else image.double()
    if image.size > SAMPLE_LIMIT:
        raise DivnormError(
            f"{image.size:,} samples are more than a pyramid's limit of {SAMPLE_LIMIT:,};"
            " crop the image, reduce it, or take one channel at a time"
        )
    finite_extremes(image)
    return image.astype(working_type(image.dtype), copy=False)


def check_options(levels: int, edges: str) -> None:
    if not isinstance(levels, Integral) or levels < 1:
        raise DivnormError(f"levels must be a whole number from 1 up, not {levels!r}")
    if edges not in ("mirror", "periodic"):
        raise DivnormError(f"edges must be 'mirror' or 'periodic', not {edges!r}")


def check_shapes(pyramid: Pyramid, subbands: Subbands) -> None:
    """Refuse bands that no image has, before any kernel reads them."""
    leading = tuple(subbands.lowpass.shape[:-2])
    *levels, lowpass = pyramid.band_shapes(subbands.shape)
    expected = [(pyramid.orientations, *leading, *level) for level in levels]
    expected.append((*leading, *lowpass))
    arrays = [*subbands.bands, subbands.lowpass]
    if pyramid.has_highpass:
        expected.append((*leading, *subbands.shape))
        arrays.append(subbands.highpass)
    found = [tuple(np.shape(array)) for array in arrays]
    if found != expected:
        raise DivnormError(f"the bands should have shapes {expected}, but have {found}")
