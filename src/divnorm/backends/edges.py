"""What lies beyond the edge of a stack of bands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Reflection = tuple[tuple[int, int], ...]
"""For each band, the band that it turns into in a mirror, and the sign that it takes."""


@dataclass(frozen=True)
class Edges:
    """Bands wrap around, or continue as the bands of the mirrored image would."""

    periodic: bool
    top_to_bottom: Reflection
    left_to_right: Reflection

    @cached_property
    def unsigned(self) -> "Edges":
        """The edges of the squared bands."""
        vertical, horizontal = (
            tuple((band, 1) for band, _ in reflection)
            for reflection in (self.top_to_bottom, self.left_to_right)
        )
        return Edges(self.periodic, vertical, horizontal)

    @cached_property
    def mirrors(self) -> NDArray[np.int64]:
        """(band, sign), indexed by [mirrored top to bottom, mirrored left to right, band]."""
        vertical, horizontal = np.array(self.top_to_bottom), np.array(self.left_to_right)
        neither = np.array([(band, 1) for band in range(len(vertical))])
        both = horizontal[vertical[:, 0]]
        both[:, 1] *= vertical[:, 1]
        return np.array([[neither, horizontal], [vertical, both]], dtype=np.int64)


def fold(index: int, size: int, periodic: bool) -> tuple[int, int]:
    """Return the position inside `size` that `index` repeats, and 1 if it is a mirror image."""
    if 0 <= index < size:
        return index, 0
    if periodic:
        return index % size, 0
    index %= 2 * size
    return (index, 0) if index < size else (2 * size - 1 - index, 1)
