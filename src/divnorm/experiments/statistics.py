"""Statistics of coefficients and of images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

from divnorm.experiments.photos import Plane

_CONDITIONAL_BINS = 25
_FEWEST_IN_BIN = 100
"""With fewer, the variance in a bin is mostly sampling noise."""
_FEWEST_BINS = 5
_INFORMATION_BINS = 16
_CONTRAST_WIDTH = 3


def kurtosis(values: ArrayLike) -> float:
    """Return the fourth moment over the squared variance: 3 for a Gaussian, NaN for a constant."""
    numbers = np.asarray(values, float)
    squares = (numbers - numbers.mean()) ** 2
    return float(((squares / squares.mean()) ** 2).mean()) if squares.mean() else np.nan


def mutual_information(first: Plane, second: Plane) -> float:
    """Return the bits that two arrays share, from equally filled bins, less the sampling bias."""
    bins = int(min(_INFORMATION_BINS, max(2, np.sqrt(first.size / 16))))
    shares = np.arange(1, bins) / bins
    rows, columns = (np.searchsorted(np.quantile(v, shares), v.ravel()) for v in (first, second))

    def entropy(labels: NDArray[Any]) -> float:  # With the Miller-Madow correction.
        counts = np.bincount(labels)
        return float(bits(counts) + (np.count_nonzero(counts) - 1) / np.log(4)) / labels.size

    return max(0.0, entropy(rows) + entropy(columns) - entropy(rows * bins + columns))


def bits(counts: NDArray[Any]) -> float:
    """Return the plug-in entropy of symbols with these counts, times their number."""
    used = counts[counts > 0]
    return float((used * np.log2(used.sum() / used)).sum())


def local_contrast(image: Plane) -> Plane:
    """Return the RMS difference from the local mean, both in a Gaussian window."""
    detail = image - gaussian_filter(image, _CONTRAST_WIDTH)
    contrast: Plane = np.sqrt(gaussian_filter(detail**2, _CONTRAST_WIDTH))
    return contrast


def by_contrast(image: Plane, values: Plane) -> tuple[float, float]:
    """Return the mean of `values` over the image's flatter half, and over its busiest twentieth."""
    contrast = local_contrast(image)
    median, top = np.quantile(contrast, [0.5, 0.95])
    return float(values[contrast <= median].mean()), float(values[contrast >= top].mean())


@dataclass(frozen=True)
class Conditional:
    """The mean and variance of one coefficient in bins of another, and linear fits to both."""

    given: Plane
    mean: Plane
    variance: Plane
    fitted_mean: Plane
    fitted_variance: Plane

    def relative_errors(self) -> tuple[Plane, Plane]:
        """Return each fit's errors over the standard deviation of what it fits."""
        return (
            (self.mean - self.fitted_mean) / self.mean.std(),
            (self.variance - self.fitted_variance) / self.variance.std(),
        )


def conditional_edges(given: Plane) -> Plane:
    """Return equal bins around zero that hold all but the rarest values."""
    limit = float(np.quantile(abs(given), 0.995)) or 1.0
    return np.linspace(-limit, limit, _CONDITIONAL_BINS + 1)


def conditional(values: Plane, given: Plane) -> Conditional | None:
    """Fit Eqs. 1 and 2 for a single neighbour; None if the values vary too little for that."""
    values, given = (np.ravel(array).astype(float) for array in (values, given))
    labels = np.searchsorted(conditional_edges(given), given)
    counts, *sums = (
        np.bincount(labels, weights, _CONDITIONAL_BINS + 2)[1:-1]
        for weights in (None, given, values, values**2)
    )
    filled = counts >= _FEWEST_IN_BIN
    centres, mean, square = (total[filled] / counts[filled] for total in sums)
    variance = (square - mean**2).clip(min=0)
    if filled.sum() < _FEWEST_BINS or not (mean.std() and variance.std()):
        return None
    squares = (centres - given.mean()) ** 2
    return Conditional(centres, mean, variance, _line(centres, mean), _line(squares, variance))


def _line(x: Plane, y: Plane) -> Plane:
    design = np.column_stack([np.ones_like(x), x / abs(x).max()])
    return np.asarray(design @ np.linalg.lstsq(design, y)[0])
