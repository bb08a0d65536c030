"""The two usual scores of an image against a reference: PSNR and SSIM."""

from math import inf, log10
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.backends.jit import fast_kernel
from divnorm.backends.threads import parallel_rows
from divnorm.errors import DivnormError
from divnorm.pixels import WHITE, check_layout, finite_extremes

_TAPS = 11
_WIDTH = 1.5
_LUMINANCE_FLOOR = (0.01 * WHITE) ** 2
_CONTRAST_FLOOR = (0.03 * WHITE) ** 2


def psnr(a: ArrayLike, b: ArrayLike) -> float:
    """Return the peak signal-to-noise ratio in dB, which is infinite for equal images.

    Parameters
    ----------
    a, b : arrays of one shape, (H, W) or (H, W, channels)
        In gray levels, whatever their type: black is 0 and white is 255.

    Examples
    --------
    >>> round(psnr(np.zeros((8, 8)), np.full((8, 8), 25.5)), 6)
    20.0
    """
    first, second = _pair(a, b)
    errors = np.subtract(first, second, dtype=np.result_type(first, second, np.float32))
    return psnr_of_error(float(np.square(errors, out=errors).mean(dtype=float)))


def psnr_of_error(mean_square: float) -> float:
    """Return the PSNR of this mean squared error, in gray levels squared."""
    return 10 * log10(WHITE**2 / mean_square) if mean_square else inf


def ssim(a: ArrayLike, b: ArrayLike) -> float:
    """Return the mean structural similarity (Wang et al., 2004), which is 1 for equal images.

    The window is the 11×11 Gaussian of width 1.5, at every place where it fits. It is cut down
    for an image that is smaller. Channels are scored one by one and averaged.

    Parameters
    ----------
    a, b : arrays of one shape, (H, W) or (H, W, channels)
        In gray levels, whatever their type: black is 0 and white is 255.

    Examples
    --------
    >>> ramp = np.arange(256).reshape(16, 16)
    >>> round(ssim(ramp, ramp), 6), ssim(ramp, ramp.T) < 0.5
    (1.0, True)
    """
    first, second = (np.moveaxis(np.atleast_3d(image), -1, 0) for image in _pair(a, b))
    return float(np.mean([_plane_ssim(*planes) for planes in zip(first, second, strict=True)]))


def _pair(a: ArrayLike, b: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    first, second = check_layout(a, None)[0], check_layout(b, None)[0]
    if first.shape != second.shape:
        raise DivnormError(f"the images differ in shape: {first.shape} and {second.shape}")
    finite_extremes(first)
    finite_extremes(second)
    return first, second


def _plane_ssim(a: NDArray[Any], b: NDArray[Any]) -> float:
    a, b = (np.require(plane, np.float32, ["C", "W"]) for plane in (a, b))
    down, across = map(_window, a.shape)
    totals = np.empty(len(a) - len(down) + 1)
    parallel_rows(
        lambda *rows: _sum_rows(a, b, down, across, totals, *rows), len(totals), a.shape[1]
    )
    return float(totals.mean() / (a.shape[1] - len(across) + 1))


def _window(side: int) -> NDArray[np.float64]:
    places = np.arange(min(side, _TAPS), dtype=float)
    weights = np.exp(-0.5 * ((places - places.mean()) / _WIDTH) ** 2)
    return np.asarray(weights / weights.sum())


@fast_kernel
def _sum_rows(
    a: NDArray[np.float32],
    b: NDArray[np.float32],
    down: NDArray[np.float64],
    across: NDArray[np.float64],
    totals: NDArray[np.float64],
    start: int,
    stop: int,
) -> None:
    """Sum SSIM along each row of windows, from the local means of a, b, a² + b² and ab."""
    width = a.shape[1]
    places = width - len(across) + 1
    for row in range(start, stop):
        columns, means = np.zeros((4, width)), np.zeros((4, places))
        for tap, weight in enumerate(down):
            for x in range(width):
                p, q = np.float64(a[row + tap, x]), np.float64(b[row + tap, x])
                columns[0, x] += weight * p
                columns[1, x] += weight * q
                columns[2, x] += weight * (p * p + q * q)
                columns[3, x] += weight * p * q
        for term in range(4):
            for tap, weight in enumerate(across):
                shifted = columns[term, tap:]
                for x in range(places):
                    means[term, x] += weight * shifted[x]
        total = 0.0
        for x in range(places):
            product, squares = 2 * means[0, x] * means[1, x], means[0, x] ** 2 + means[1, x] ** 2
            total += (
                (product + _LUMINANCE_FLOOR)
                * (2 * means[3, x] - product + _CONTRAST_FLOOR)
                / ((squares + _LUMINANCE_FLOOR) * (means[2, x] - squares + _CONTRAST_FLOOR))
            )
        totals[row] = total
