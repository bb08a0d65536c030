"""TIFF, whose EXIF shares one directory with the layout of its pixels."""

from enum import IntEnum
from fractions import Fraction
from itertools import accumulate
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import imagecodecs
from numpy.typing import NDArray

from divnorm.backends.threads import parallel_map
from divnorm.errors import DivnormError
from divnorm.files.directories import (
    BYTE,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Directory,
    Entry,
    byte_order,
    entries,
    integer,
    numbers,
    read_directory,
    write_directory,
)
from divnorm.files.exif import EXIF_DIRECTORY, GPS_DIRECTORY
from divnorm.files.picture import Picture
from divnorm.files.stored import Stored


class _Tag(IntEnum):
    WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC = 256, 257, 258, 259, 262
    STRIP_OFFSETS, CHANNELS, STRIP_ROWS, STRIP_BYTES = 273, 277, 278, 279
    X_RESOLUTION, Y_RESOLUTION, UNIT = 282, 283, 296
    PREDICTOR, EXTRA_SAMPLES, SAMPLE_FORMAT = 317, 338, 339
    XMP, IPTC, ICC, INTEROPERABILITY = 700, 33723, 34675, 40965


# Document name, description, make, model, software, date, artist, rating and copyright.
_DESCRIPTIVE = (269, 270, 271, 272, 305, 306, 315, 18246, 33432)
_SCALE = (_Tag.X_RESOLUTION, _Tag.Y_RESOLUTION, _Tag.UNIT)
_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA = 1, 2
_INCH, _DEFLATE = 2, 8
_STRIP_BYTES = 1 << 18


def read_tiff_metadata(path: Path, stored: Stored) -> None:
    """Fill in a TIFF's EXIF, XMP and IPTC, and whether its alpha is premultiplied."""
    with path.open("rb") as stream, mmap(stream.fileno(), 0, access=ACCESS_READ) as data:
        order, exif = byte_order(data), _descriptive(data)
        wanted = (_Tag.XMP, _Tag.IPTC, _Tag.EXTRA_SAMPLES)
        found = {tag: data[place] for tag, _, place in entries(data) if tag in wanted}
    stored.exif = write_directory(order, exif) if exif else None
    stored.xmp, stored.notes["iptc"] = found.get(_Tag.XMP), found.get(_Tag.IPTC, b"")
    associated = numbers(order, SHORT, _ASSOCIATED_ALPHA).data
    stored.premultiplied = found.get(_Tag.EXTRA_SAMPLES) == associated


def encode_tiff(picture: Picture, quality: int | None) -> bytes:
    """Return a Deflate-compressed TIFF of any sample type, in the byte order of its EXIF."""
    pixels, metadata = picture.pixels, picture.metadata
    order, tags = byte_order(metadata.get("exif", b"")), _descriptive(metadata.get("exif", b""))
    height, width = pixels.shape[:2]
    channels, rows = pixels.size // (height * width), max(1, _STRIP_BYTES // pixels[0].nbytes)
    strips = parallel_map(
        lambda top: _strip(pixels[top : top + rows], order), range(0, height, rows)
    )
    sizes = [len(strip) for strip in strips]
    if sum(sizes) > 4_200_000_000:
        raise DivnormError("this is more than the 4 GB that TIFF holds; write .exr or .png")

    def put(tag: _Tag, kind: int, *values: int) -> None:
        tags[tag] = numbers(order, kind, *values)

    put(_Tag.WIDTH, LONG, width)
    put(_Tag.HEIGHT, LONG, height)
    put(_Tag.CHANNELS, SHORT, channels)
    put(_Tag.BITS, SHORT, *[8 * pixels.itemsize] * channels)
    put(_Tag.SAMPLE_FORMAT, SHORT, *[" uif".index(pixels.dtype.kind)] * channels)
    put(_Tag.PHOTOMETRIC, SHORT, 1 if picture.is_gray else 2)
    put(_Tag.COMPRESSION, SHORT, _DEFLATE)
    put(_Tag.PREDICTOR, SHORT, 1 if pixels.dtype.kind == "f" else 2)
    put(_Tag.STRIP_ROWS, LONG, min(rows, height))
    put(_Tag.STRIP_BYTES, LONG, *sizes)
    if picture.alpha is not None:
        put(_Tag.EXTRA_SAMPLES, SHORT, _UNASSOCIATED_ALPHA)
    if "dpi" in metadata and _Tag.UNIT not in tags:
        put(_Tag.UNIT, SHORT, _INCH)
        for tag, dpi in zip(_SCALE, map(float, metadata["dpi"].split()), strict=False):
            put(tag, RATIONAL, *Fraction(dpi).limit_denominator(int(2e9 / dpi)).as_integer_ratio())
    for tag, kind, key in (
        (_Tag.ICC, UNDEFINED, "icc"),
        (_Tag.XMP, BYTE, "xmp"),
        (_Tag.IPTC, UNDEFINED, "iptc"),
    ):
        if key in metadata:
            tags[tag] = Entry(kind, metadata[key])
    put(_Tag.STRIP_OFFSETS, LONG, *sizes)  # To learn where the first strip will lie.
    put(
        _Tag.STRIP_OFFSETS, LONG, *accumulate(sizes[:-1], initial=len(write_directory(order, tags)))
    )
    return b"".join([write_directory(order, tags), *strips])


def _strip(pixels: NDArray[Any], order: str) -> bytes:
    samples = pixels.astype(order + pixels.dtype.str[1:])
    if pixels.dtype.kind != "f":
        samples[:, 1:] -= pixels[:, :-1]
    return bytes(imagecodecs.deflate_encode(samples.tobytes(), 1))


def _descriptive(data: bytes | mmap) -> Directory:
    """Return the tags that are about the photograph, not its layout."""
    order, kept = byte_order(data), read_directory(data, _DESCRIPTIVE)
    # A scale in inches travels as "dpi". Microscopes name their own unit in the description.
    scale = read_directory(data, _SCALE)
    inches, one = numbers(order, SHORT, _INCH), numbers(order, RATIONAL, 1, 1)
    if scale.get(_Tag.UNIT, inches) != inches and scale.get(_Tag.X_RESOLUTION, one) != one:
        kept |= scale
    for tag, _, place in entries(data):
        if tag in (EXIF_DIRECTORY, GPS_DIRECTORY):
            inner = read_directory(data, None, integer(data, place))
            inner.pop(_Tag.INTEROPERABILITY, None)
            kept |= {tag: inner} if inner else {}
    return kept
