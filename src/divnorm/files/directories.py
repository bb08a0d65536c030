"""The directories of tags that TIFF and EXIF are made of.

Pillow guesses each tag's type anew when it writes, and other readers then ignore the tag.
"""

import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from mmap import mmap
from typing import NamedTuple

BYTE, SHORT, LONG, RATIONAL, UNDEFINED = 1, 3, 4, 5, 7
_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 129: 1}
_CODES = {SHORT: "H", LONG: "I", RATIONAL: "I"}


class Entry(NamedTuple):
    """A tag's type, and its values in the file's byte order."""

    kind: int
    data: bytes


Directory = dict[int, "Entry | Directory"]


def byte_order(data: bytes | mmap) -> str:
    """Return the byte order in a TIFF header, as `struct` writes it."""
    return ">" if data[:2] == b"MM" else "<"


def entries(data: bytes | mmap, start: int | None = None) -> Iterator[tuple[int, int, slice]]:
    """Yield each tag of a directory, by default the first, with its type and its values' place.

    A damaged directory ends early.
    """
    order = byte_order(data)
    count, word = ("Q", "Q") if b"+" in data[2:4] else ("H", "I")
    width = struct.calcsize(order + word)
    with suppress(struct.error, OverflowError):
        position = struct.unpack_from(order + word, data, width)[0] if start is None else start
        [total] = struct.unpack_from(order + count, data, position)
        position += struct.calcsize(order + count)
        for _ in range(total):
            tag, kind, number, offset = struct.unpack_from(f"{order}2H2{word}", data, position)
            position += 4 + 2 * width
            size = number * _SIZES.get(kind, width)  # The other types are offsets.
            first = position - width if size <= width else offset
            if first + size <= len(data):
                yield tag, kind, slice(first, first + size)


def read_directory(
    data: bytes | mmap, tags: Collection[int] | None, start: int | None = None
) -> Directory:
    """Return a directory's entries for these tags, or for all."""
    return {
        tag: Entry(kind, data[place])
        for tag, kind, place in entries(data, start)
        if kind in _SIZES and (tags is None or tag in tags)
    }


def integer(data: bytes | mmap, place: slice) -> int:
    """Return the one integer at a place that `entries` gave."""
    return int.from_bytes(data[place], "big" if byte_order(data) == ">" else "little")


def numbers(order: str, kind: int, *values: int) -> Entry:
    """Return an entry of integers. Fractions take two each."""
    return Entry(kind, struct.pack(f"{order}{len(values)}{_CODES[kind]}", *values))


def write_directory(order: str, directory: Directory) -> bytes:
    """Return a TIFF header, the directory and all that it points to."""
    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", 8)
    return header + _placed(order, directory, len(header))


def _placed(order: str, directory: Directory, start: int) -> bytes:
    table, values = struct.pack(order + "H", len(directory)), b""
    for tag, entry in sorted(directory.items()):
        place = start + 6 + 12 * len(directory) + len(values)
        if isinstance(entry, dict):
            values += _placed(order, entry, place)
            entry = numbers(order, LONG, place)
        kind, data = entry
        table += struct.pack(order + "2HI", tag, kind, len(data) // _SIZES[kind])
        if len(data) <= 4:
            table += data.ljust(4, b"\0")
        else:
            table += struct.pack(order + "I", place)
            values += data + bytes(len(data) % 2)
    return table + bytes(4) + values
