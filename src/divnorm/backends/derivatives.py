"""The description of a set of partial derivatives, taken in the cosine basis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Derivatives:
    """Mixtures of all the partial derivatives of one order.

    Term `n` is differentiated `n` times down the rows and `order - n` times along them.
    Order 0 with `mixing = [[1]]` is the plain inverse transform.
    """

    vertical: NDArray[np.float64]
    """The frequency of each row of the spectrum."""
    horizontal: NDArray[np.float64]
    """The frequency of each column."""
    mixing: NDArray[np.float64]
    """The weight of each term in each output: (outputs, order + 1)."""

    @property
    def order(self) -> int:
        return int(self.mixing.shape[1]) - 1

    @cached_property
    def gains(self) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """(iω)ⁿ for each term, per row and per column of the spectrum."""
        terms = np.arange(self.order + 1)[:, None]
        return (1j * self.vertical) ** terms, (1j * self.horizontal) ** terms[::-1]
