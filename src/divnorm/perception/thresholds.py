"""The published vision data behind the distance. Nothing here is fitted to human ratings."""

import numpy as np
from numpy.typing import NDArray

PIXELS_PER_DEGREE = 32
"""The viewing distance: a desktop monitor of about 75 pixels per inch, seen from 60 cm."""

TO_LUMA_AND_CHROMA = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
"""From R'G'B' to Y', Cb and Cr (ITU-R BT.601), the channels that the thresholds are for."""

UNIFORM_THRESHOLD = 2.3 * 2.55
"""A just noticeable change of a large area, in gray levels: 2.3 units of CIELAB."""

MASKING_EXPONENT = 0.7
"""How a threshold grows with the contrast that masks it: the usual slope in psychophysics."""

# Watson, Yang, Solomon & Villasenor (1997), Eq. 7 and Table IV: a, k and f0 for Y', Cb and Cr.
_A, _K, _F0 = np.array([[0.495, 0.466, 0.401], [1.633, 0.353, 0.209], [0.944, 0.521, 0.404]]).T


def band_thresholds(octave: int) -> NDArray[np.float64]:
    """Return the faintest visible noise in Y', Cb and Cr, in gray levels.

    The noise lies `octave` octaves below the highest frequency that the pixels can show.
    """
    cycles_per_degree = PIXELS_PER_DEGREE / 2 ** (octave + 1)
    return np.asarray(_A * 10 ** (_K * np.log10(cycles_per_degree / _F0) ** 2))
