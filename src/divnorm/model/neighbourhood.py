"""Which coefficients a coefficient is conditioned on."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from divnorm.errors import DivnormError

_FARTHEST = 7


class Offset(NamedTuple):
    """The way from a coefficient to one neighbour."""

    level: int
    """0 for the same level, 1 for the next coarser one, where y and x count its own samples."""
    orientation: int
    y: int
    x: int


@dataclass(frozen=True, init=False, repr=False)
class Neighbourhood:
    """The set N(i) of Eqs. 1 and 2, as offsets `(level, orientation, y, x)`.

    Examples
    --------
    >>> len(Neighbourhood.squares())  # the paper's 5×5 + 3×3 + 3×3 + 3×3
    51
    >>> len(Neighbourhood.squares(own=3, adjacent=0, parent=0))  # the paper's 3×3
    8
    >>> len(Neighbourhood([(0, 0, 0, -1), (0, 0, 0, 1), (1, 0, 0, 0)]))  # left, right and parent
    3
    """

    offsets: tuple[Offset, ...]

    def __init__(self, offsets: Iterable[Iterable[int]]) -> None:
        rows = [tuple(offset) for offset in offsets]
        for row in rows:
            if len(row) != 4 or any(step != int(step) for step in row) or row[0] not in (0, 1):
                raise DivnormError(f"an offset is (level 0 or 1, orientation, y, x), not {row}")
            if max(abs(row[2]), abs(row[3])) > _FARTHEST:
                raise DivnormError(f"{row} is more than {_FARTHEST} samples away")
        if not rows or len(set(rows)) < len(rows):
            raise DivnormError("a neighbourhood needs at least one offset, and none twice")
        object.__setattr__(self, "offsets", tuple(Offset(*map(int, row)) for row in rows))

    @classmethod
    def squares(cls, *, own: int = 5, adjacent: int = 3, parent: int = 3) -> "Neighbourhood":
        """Return square blocks with these sides; 0 leaves a block out.

        The blocks lie in the coefficient's own band, in each of the two adjacent orientations,
        and in the parent band.
        """
        if any(side < 0 or (side and side % 2 == 0) for side in (own, adjacent, parent)):
            raise DivnormError(f"sides must be odd or 0, not {own}, {adjacent} and {parent}")
        blocks = (0, 0, own), (0, -1, adjacent), (0, 1, adjacent), (1, 0, parent)
        return cls(
            (level, orientation, y - side // 2, x - side // 2)
            for level, orientation, side in blocks
            for y, x in product(range(side), repeat=2)
            if (level, orientation, y, x) != (0, 0, side // 2, side // 2)
        )

    @property
    def in_parent(self) -> NDArray[np.bool_]:
        """Which of the offsets lead to the parent level."""
        return np.array([offset.level == 1 for offset in self.offsets])

    def __len__(self) -> int:
        return len(self.offsets)

    def __repr__(self) -> str:
        return f"<Neighbourhood of {len(self)}, {self.in_parent.sum()} of them in the parent level>"
