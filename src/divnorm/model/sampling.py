"""Choosing the pixels that a fit looks at, so that any corpus takes bounded time and memory."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.errors import DivnormError
from divnorm.model.planes import to_planes
from divnorm.pixels import DataRange

TILE = 128
TILES = 96
"""How many tiles a fit keeps, unless told otherwise."""

Tiles = NDArray[np.floating[Any]]


def sample_image(
    image: ArrayLike,
    *,
    channel_axis: int | None = None,
    data_range: DataRange = None,
    tiles: int = TILES,
) -> Tiles:
    """Return up to `tiles` squares of one image's channels, in gray levels and in random order.

    Flat squares are left out, since they say nothing about neighbours.
    """
    planes = to_planes(np.asarray(image), channel_axis, data_range)[0]
    planes = planes.reshape(-1, *planes.shape[-2:])
    height, width = (min(TILE, side) for side in planes.shape[1:])
    tops, lefts = (
        np.linspace(0, side - tile, -(-side // tile)).astype(int)
        for side, tile in zip(planes.shape[1:], (height, width), strict=True)
    )
    places = list(product(range(len(planes)), tops, lefts))
    chosen = []
    for plane, top, left in np.random.default_rng(0).permutation(places):
        tile = planes[plane, top : top + height, left : left + width]
        if np.ptp(tile) > 1e-3:
            chosen.append(tile)
        if len(chosen) == tiles:
            break
    return np.array(chosen, dtype=np.float32).reshape(-1, height, width)


def pool_samples(samples: Iterable[Tiles], tiles: int) -> list[Tiles]:
    """Keep `tiles` tiles, spread evenly over the images; return them stacked by shape."""
    if tiles < 1:
        raise DivnormError(f"tiles must be at least 1, not {tiles}")
    random = np.random.default_rng(0)

    def ranked() -> Iterator[tuple[float, Tiles]]:
        # Every image gives one tile before any gives two.
        for sample in samples:
            yield from ((rank + random.random(), tile.copy()) for rank, tile in enumerate(sample))

    by_shape: dict[tuple[int, ...], list[Tiles]] = {}
    for _, tile in heapq.nsmallest(tiles, ranked(), key=lambda entry: entry[0]):
        by_shape.setdefault(tile.shape, []).append(tile)
    return [np.stack(group) for group in by_shape.values()]
