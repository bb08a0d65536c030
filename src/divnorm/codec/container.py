"""The bytes of a .dnt file: everything around the coded streams."""

import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from divnorm.errors import DivnormError
from divnorm.pixels import black_and_white

MAGIC = b"\x89DNT"
VERSION = 1
PIXEL_LIMIT = 250_000_000
SIDE_LIMIT = 65535
METADATA_LIMIT = 1 << 24
LARGEST_PEAK = 65535
DTYPES = tuple(
    map(np.dtype, ("u1", "u2", "i1", "i2", "?", "f2", "f4", "f8", "u4", "i4", "u8", "i8"))
)
GRAY_MATRIX: tuple[int, ...] = (32,)

_HAS_RANGE = 0x80
_FIXED = struct.Struct(">4sBIHHBBH4b3B")
_LARGEST_COARSENESS = 40 * 256
_CEILINGS = range(8, 129)


@dataclass(frozen=True)
class Layout:
    """What array a file holds."""

    shape: tuple[int, int]
    channels: int
    """0 for an array without a channel axis."""
    dtype: np.dtype[Any]
    black: float
    white: float
    linear: bool = False
    """Whether the samples are the square roots of the values."""

    @property
    def planes(self) -> int:
        return 3 if self.channels > 2 else 1

    @property
    def has_alpha(self) -> bool:
        return self.channels in (2, 4)

    @property
    def is_rescaled(self) -> bool:
        """Whether the samples are anything other than the values less black."""
        return self.linear or self.dtype.kind == "f"

    @property
    def peak(self) -> int:
        """The sample that stands for white. Black is 0."""
        return LARGEST_PEAK if self.is_rescaled else int(self.white - self.black)


@dataclass(frozen=True)
class Header:
    """How the picture was transformed and quantized."""

    layout: Layout
    model: int
    coarseness: int
    """log₂ of the finest level's unit, in Q8."""
    tilts: tuple[int, ...]
    """Added to that logarithm at the four finest levels, in Q4: four for luma, then for chroma."""
    masking: int
    knee: int
    ceiling: int
    """How fast the step grows with local contrast, from what contrast on, and how far."""
    matrix: tuple[int, ...]
    """From planes to channels, row by row, in Q5."""
    means: tuple[int, ...]
    """Each plane's last low-pass value, over 4."""


@dataclass(frozen=True)
class Contents:
    """A file, taken apart."""

    header: Header
    metadata: bytes
    alpha: bytes
    streams: list[bytes]
    digest: int


def damaged(symptom: str) -> DivnormError:
    """Return the error for a file that no encoder wrote."""
    return DivnormError(f"the .dnt data is damaged: {symptom}")


def check_size(shape: tuple[int, int], max_pixels: int = PIXEL_LIMIT) -> None:
    """Refuse a picture that is past the limits."""
    if max(shape) > SIDE_LIMIT or shape[0] * shape[1] > max_pixels:
        raise DivnormError(
            f"{shape[1]}×{shape[0]} is past the limit of {max_pixels:,} pixels, "
            f"and {SIDE_LIMIT:,} on a side"
        )


def pack(contents: Contents) -> bytes:
    """Return the file."""
    streams = b"".join(map(_sized, contents.streams))
    body = _preamble(contents) + streams + contents.digest.to_bytes(4)
    return body + zlib.crc32(body).to_bytes(4)


def content_digest(contents: Contents, stream_digests: list[int]) -> int:
    """Return the checksum that ties the header to the coefficients."""
    return zlib.crc32(_preamble(contents) + b"".join(part.to_bytes(4) for part in stream_digests))


def unpack(data: bytes, max_pixels: int = PIXEL_LIMIT) -> Contents:
    """Take a file apart, or say what is wrong with it."""
    if not data.startswith(MAGIC):
        raise DivnormError("this is not .dnt data" if data else "the .dnt data is empty")
    if zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
        raise DivnormError("the .dnt data is truncated or altered: its checksum is wrong")
    cursor = _Cursor(data[:-8])
    if (version := data[len(MAGIC)]) != VERSION:
        raise DivnormError(f"this is version {version} of the .dnt format; upgrade divnorm")
    header = _read_header(cursor, max_pixels)
    metadata = cursor.sized()
    alpha = cursor.sized() if header.layout.has_alpha else b""
    streams: list[bytes] = []
    while cursor.left:
        if len(streams) == SIDE_LIMIT:
            raise damaged("it has too many streams")
        streams.append(cursor.sized())
    return Contents(header, metadata, alpha, streams, int.from_bytes(data[-8:-4]))


def pack_metadata(metadata: Mapping[str, bytes]) -> bytes:
    """Return the file's metadata section."""
    for key, value in metadata.items():
        if not (isinstance(key, str) and key.isascii() and isinstance(value, bytes)):
            raise DivnormError(f"metadata maps ASCII names to bytes, and {key!r} does not")
    plain = b"".join(_sized(key.encode()) + _sized(metadata[key]) for key in sorted(metadata))
    if len(plain) > METADATA_LIMIT or len(metadata) > 255:
        raise DivnormError(f"metadata is limited to 255 entries and {METADATA_LIMIT:,} bytes")
    return zlib.compress(plain, 9) if plain else b""


def unpack_metadata(section: bytes) -> dict[str, bytes]:
    """Undo `pack_metadata`."""
    cursor = _Cursor(inflate(section, METADATA_LIMIT) if section else b"")
    metadata: dict[str, bytes] = {}
    while cursor.left:
        key = cursor.sized().decode("latin-1")
        if not key.isascii() or key in metadata or len(metadata) == 255:
            raise damaged("its metadata has a bad name, or too many")
        metadata[key] = cursor.sized()
    return metadata


def inflate(section: bytes, limit: int) -> bytes:
    """Decompress a zlib stream that holds at most `limit` bytes."""
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(section, limit + 1)
    except zlib.error as error:
        raise damaged(str(error)) from error
    if len(plain) > limit or not inflater.eof or inflater.unused_data:
        raise damaged("a compressed section has the wrong length")
    return plain


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self.left = data, len(data)

    def take(self, count: int) -> bytes:
        if count > self.left:
            raise damaged("a section runs past the end")
        start = len(self._data) - self.left
        self.left -= count
        return self._data[start : start + count]

    def sized(self) -> bytes:
        count = 0
        for shift in range(0, 35, 7):
            (byte,) = self.take(1)
            count |= (byte & 0x7F) << shift
            if byte < 0x80:
                return self.take(count)
        raise damaged("a length is too long")


def _sized(section: bytes) -> bytes:
    """Put the length in front, as unsigned LEB128."""
    count, prefix = len(section), bytearray()
    while count > 0x7F:
        prefix.append(count & 0x7F | 0x80)
        count >>= 7
    return bytes([*prefix, count]) + section


def _preamble(contents: Contents) -> bytes:
    header, layout = contents.header, contents.header.layout
    has_range = (layout.black, layout.white) != black_and_white(layout.dtype, None)
    kind = _HAS_RANGE * has_range | DTYPES.index(layout.dtype) << 3 | layout.channels
    quantizer = (header.coarseness, *header.tilts[:4], header.masking, header.knee, header.ceiling)
    parts = [
        _FIXED.pack(MAGIC, VERSION, header.model, *layout.shape, kind, layout.linear, *quantizer),
        struct.pack(">2d", layout.black, layout.white) if has_range else b"",
        struct.pack("13b", *header.tilts[4:], *header.matrix) if layout.planes == 3 else b"",
        *(mean.to_bytes(3, signed=True) for mean in header.means),
        _sized(contents.metadata),
        _sized(contents.alpha) if layout.has_alpha else b"",
    ]
    return b"".join(parts)


def _read_header(cursor: _Cursor, max_pixels: int) -> Header:
    fields = _FIXED.unpack(cursor.take(_FIXED.size))
    _, _, model, height, width, kind, linear, coarseness, *tilts, masking, knee, ceiling = fields
    channels, type_index = kind & 7, kind >> 3 & 15
    if not height or not width or channels > 4 or type_index >= len(DTYPES) or linear > 1:
        raise damaged("it describes an impossible array")
    if coarseness > _LARGEST_COARSENESS or ceiling not in _CEILINGS:
        raise damaged("it describes an impossible quantizer")
    check_size((height, width), max_pixels)
    dtype = DTYPES[type_index]
    black, white = black_and_white(dtype, None)
    if kind & _HAS_RANGE:
        black, white = struct.unpack(">2d", cursor.take(16))
    if not is_valid_range(dtype, black, white):
        raise damaged("its range of values does not suit its type")
    layout = Layout((height, width), channels, dtype, black, white, bool(linear))
    matrix = GRAY_MATRIX
    if layout.planes == 3:
        tilts += struct.unpack("4b", cursor.take(4))
        matrix = struct.unpack("9b", cursor.take(9))
    means = tuple(int.from_bytes(cursor.take(3), signed=True) for _ in range(layout.planes))
    return Header(layout, model, coarseness, tuple(tilts), masking, knee, ceiling, matrix, means)


def is_valid_range(dtype: np.dtype[Any], black: float, white: float) -> bool:
    """Say whether the format can map samples onto this range of this type."""
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return -largest <= black < white <= largest and white - black < np.inf
    least, greatest = black_and_white(dtype, None)
    fits = max(least, -(2**52)) <= black < white <= min(greatest, 2**52, black + LARGEST_PEAK)
    return fits and black.is_integer() and white.is_integer()
