"""EXIF and XMP, kept true to pixels that have been turned upright and changed."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

EXIF_PREFIX = b"Exif\0\0"
_ORIENTATION, _EXIF_IFD, _WIDTH, _HEIGHT = 0x0112, 0x8769, 0xA002, 0xA003
_INTEGER_TYPES = {3: "H", 4: "I"}


def exif_orientation(exif: bytes) -> int:
    """Return the orientation tag, or 1."""
    with suppress(struct.error):
        for tag, layout, position in _integer_entries(exif):
            if tag == _ORIENTATION:
                return int(struct.unpack_from(layout, exif, position)[0])
    return 1


def upright_exif(exif: bytes, height: int, width: int) -> bytes:
    """Reset the orientation, state the new size and unlink the thumbnail, which is now stale.

    The bytes are patched in place, because makers' notes break when anything moves.
    """
    patched = bytearray(exif)
    values = {_ORIENTATION: 1, _WIDTH: width, _HEIGHT: height}
    with suppress(struct.error):
        order, first = _byte_order_and_first_directory(exif)
        link = first + 2 + 12 * struct.unpack_from(order + "H", exif, first)[0]
        struct.pack_into("I", patched, link, 0)
    with suppress(struct.error):
        for tag, layout, position in _integer_entries(exif):
            if tag in values:
                struct.pack_into(layout, patched, position, values[tag])
    return bytes(patched)


def upright_xmp(xmp: bytes) -> bytes:
    """Reset XMP's copy of the orientation."""
    return re.sub(rb"""(tiff:Orientation(?:=["']|>))\d""", rb"\g<1>1", xmp)


def _byte_order_and_first_directory(exif: bytes) -> tuple[str, int]:
    order = "<" if exif.startswith(b"II") else ">"
    return order, struct.unpack_from(order + "I", exif, 4)[0]


def _integer_entries(exif: bytes, directory: int | None = None) -> Iterator[tuple[int, str, int]]:
    """Yield the tag, struct layout and position of the integers in the main two directories."""
    order, first = _byte_order_and_first_directory(exif)
    start = first if directory is None else directory
    for index in range(struct.unpack_from(order + "H", exif, start)[0]):
        entry = start + 2 + 12 * index
        tag, kind, _, offset = struct.unpack_from(order + "HHII", exif, entry)
        if tag == _EXIF_IFD and directory is None:
            yield from _integer_entries(exif, offset)
        elif kind in _INTEGER_TYPES:
            yield tag, order + _INTEGER_TYPES[kind], entry + 8
