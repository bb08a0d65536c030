"""EXIF and XMP, kept true to pixels that have been turned upright and changed."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from divnorm.files.directories import LONG, SHORT, byte_order, entries, integer, numbers

EXIF_PREFIX = b"Exif\0\0"
EXIF_DIRECTORY, GPS_DIRECTORY = 0x8769, 0x8825
_ORIENTATION, _WIDTH, _HEIGHT = 0x0112, 0xA002, 0xA003


def exif_orientation(exif: bytes) -> int:
    """Return the orientation tag, or 1."""
    places = (place for tag, _, place in _integers(exif) if tag == _ORIENTATION)
    return next((integer(exif, place) for place in places), 1)


def upright_exif(exif: bytes, height: int, width: int) -> bytes:
    """Reset the orientation, state the new size and unlink the thumbnail, which is now stale.

    The bytes are patched in place, because makers' notes break when anything moves.
    """
    patched, order = bytearray(exif), byte_order(exif)
    values = {_ORIENTATION: 1, _WIDTH: width, _HEIGHT: height}
    with suppress(struct.error):
        first = integer(exif, slice(4, 8))
        struct.pack_into("I", patched, first + 2 + 12 * integer(exif, slice(first, first + 2)), 0)
    with suppress(struct.error):
        for tag, kind, place in _integers(exif):
            if tag in values:
                patched[place] = numbers(order, kind, values[tag]).data
    return bytes(patched)


def upright_xmp(xmp: bytes) -> bytes:
    """Reset XMP's copy of the orientation."""
    return re.sub(rb"""(tiff:Orientation(?:=["']|>))\d""", rb"\g<1>1", xmp)


def _integers(exif: bytes, start: int | None = None) -> Iterator[tuple[int, int, slice]]:
    """Yield the entries of the main two directories that hold one integer."""
    for tag, kind, place in entries(exif, start):
        if tag == EXIF_DIRECTORY and start is None:
            yield from _integers(exif, integer(exif, place))
        elif (kind, place.stop - place.start) in ((SHORT, 2), (LONG, 4)):
            yield tag, kind, place
