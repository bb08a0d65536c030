"""Which values are black and white, for data that does not fill its type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.pixels import black_and_white


def used_range(pixels: NDArray[Any]) -> tuple[float, float]:
    """Return black and white for integers, of which instruments fill only 10, 12 or 14 bits."""
    whole = black_and_white(pixels.dtype, None)
    if pixels.dtype.itemsize == 1:
        return whole
    low, high = float(pixels.min()), float(pixels.max())
    bits = max(8, int(high - min(low, 0)).bit_length())
    bits += bits % 2
    if low < 0:
        # The last term keeps the range open where floats cannot count to 255.
        snug = low, max(high, low + 255, low * (1 - 1e-12))
        return whole if bits >= 8 * pixels.dtype.itemsize else snug
    # A dark picture that was widened from 8 bits has only multiples of 257.
    if bits < 16 and not any((part % 257).any() for part in (pixels[0], pixels)):
        bits = 16
    return 0, min(whole[1], 2**bits - 1)


def widened_range(pixels: NDArray[Any], black: float, white: float) -> tuple[float, float]:
    """Return a stated range, widened to hold the pixels and cut to what their type holds."""
    whole = (-np.inf, np.inf) if pixels.dtype.kind == "f" else black_and_white(pixels.dtype, None)
    if (black, white) != whole:
        black, white = min(black, float(pixels.min())), max(white, float(pixels.max()))
    return max(black, whole[0]), min(white, whole[1])
