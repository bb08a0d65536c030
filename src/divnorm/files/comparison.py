"""Before-and-after pictures."""

import numpy as np

from divnorm.files.colour import to_depth, to_srgb
from divnorm.files.picture import Picture, rescale

_LONGEST_SIDE = 2400
_GAP = 8


def side_by_side(before: Picture, after: Picture) -> Picture:
    """Return two pictures of one size, left and right, in 8-bit sRGB, shrunk to suit a screen."""
    from PIL import Image

    halves = []
    for picture in (before, after):
        if picture.pixels.dtype == np.uint16:  # Profiles convert ten times faster in 8 bits.
            picture = to_depth(picture, [np.uint8])
        image = Image.fromarray(rescale(to_srgb(picture), np.uint8))
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        halves.append(np.asarray(image.convert("RGB")))
    gap = np.full((len(halves[0]), _GAP, 3), 255, np.uint8)
    return Picture(np.hstack([halves[0], gap, halves[1]]))
