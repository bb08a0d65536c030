"""What a decoder returns, and what it refuses."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from divnorm.errors import DivnormError
from divnorm.files.profiles import SRGB_PRIMARIES, Chromaticities

PIXEL_LIMIT = 250_000_000
"""Files with more pixels are refused from their header."""

LIMIT = f"the limit of {PIXEL_LIMIT // 10**6} megapixels"
SEVERAL = "holds several pages or frames; save each as a file of its own"


@dataclass
class Stored:
    """Pixels as the file has them, and what it says about them."""

    pixels: NDArray[Any]
    orientation: int = 1
    premultiplied: bool = False
    cmyk: bool = False
    # The colour space; the first of these three that is given counts.
    icc: bytes | None = None
    cicp: tuple[int, int] | None = None
    gamma: float | None = None
    primaries: Chromaticities = SRGB_PRIMARIES
    exif: bytes | None = None
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    # Entries of `Picture.metadata` that do not depend on the pixels: IPTC and texts.
    notes: dict[str, bytes] = field(default_factory=dict)


def check_size(width: int, height: int) -> None:
    if width * height > PIXEL_LIMIT:
        raise DivnormError(f"{width}×{height} pixels is more than {LIMIT}")
