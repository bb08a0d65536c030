"""What lies beyond the edge of a stack of bands."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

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


def fold(index: Any, size: int, periodic: bool) -> tuple[Any, Any]:
    """Return the places inside `size` that indices repeat, and 1 for those seen in a mirror."""
    flipped = 0 * index if periodic else index // size % 2
    place = index % size
    return place + flipped * (size - 1 - 2 * place), flipped
