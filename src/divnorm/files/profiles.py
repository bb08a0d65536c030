"""ICC profiles, made for files that describe their colour in some other way."""

import struct
from collections.abc import Sequence
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from divnorm.contrast.rgb_space import srgb_to_linear

Chromaticities = Sequence[float]
"""The x and y of red, green, blue and white."""

_D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65)
_CICP_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),
    11: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.314, 0.351),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *_D65),
}
_LINEAR, PQ, HLG = 8, 16, 18


def make_profile(
    curve: float | NDArray[Any], primaries: Chromaticities = SRGB_PRIMARIES, *, gray: bool = False
) -> bytes:
    """Return a profile whose curve is an exponent, or a table of linear light."""
    tone: dict[str, Any] = (
        {"transferfunction": curve.astype(np.float32)}
        if isinstance(curve, np.ndarray)
        else {"gamma": curve}
    )
    kind, corners = ("gray", None) if gray else ("rgb", primaries[:6])
    profile: bytes = imagecodecs.cms_profile(
        kind, primaries=corners, whitepoint=primaries[6:], **tone
    )
    # A fixed creation date, so that equal jobs write equal files.
    return profile[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + profile[36:]


def cicp_profile(primaries: int, transfer: int, *, gray: bool) -> bytes | None:
    """Return a profile for these ITU-T H.273 codes, or None where viewers assume sRGB."""
    if primaries not in _CICP_PRIMARIES and transfer not in (_LINEAR, PQ, HLG):
        return None
    codes = np.linspace(0, 1, 1024)
    curve: float | NDArray[Any]
    if transfer == PQ:
        root = codes ** (1 / 78.84375)
        nits = 1e4 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** 6.277395
        # A profile ends at white, so highlights roll off around the reference white of 203 nits.
        curve = nits / (nits + 203) * (1 + 203 / 1e4)
    elif transfer == HLG:
        bright = (np.exp((codes - 0.55991073) / 0.17883277) + 0.28466892) / 12
        curve = np.where(codes <= 0.5, codes**2 / 3, bright)
    else:
        curve = 1.0 if transfer == _LINEAR else srgb_to_linear(codes)
    return make_profile(curve, _CICP_PRIMARIES.get(primaries, SRGB_PRIMARIES), gray=gray)
