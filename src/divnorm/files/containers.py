"""The segments, chunks and boxes in which JPEG, PNG, WebP and JPEG XL keep their metadata.

The libraries that code these formats at every bit depth do not pass EXIF through unchanged.
"""

import struct
import zlib
from collections.abc import Iterator

from divnorm.errors import DivnormError
from divnorm.files.exif import EXIF_PREFIX

XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
JXL_CONTAINER = b"\0\0\0\x0cJXL \r\n\x87\n"
TRUNCATED = "the file is truncated"
_LARGEST_SEGMENT = 65533


def jpeg_segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the marker and body of each segment before the first scan."""
    position = 2
    while 0 <= (position := data.find(b"\xff", position)) <= len(data) - 4:
        marker, length = struct.unpack_from(">BH", data, position + 1)
        if marker in (0x00, 0xFF):  # Padding.
            position += 1
            continue
        if marker == 0xDA:
            if data.find(b"\xff\xd9", position) < 0:
                break
            return
        yield marker, data[position + 4 : position + 2 + length]
        position += 2 + length
    raise DivnormError(TRUNCATED)


def png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the type and the whole bytes of each chunk before the end marker."""
    position = 8
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind == b"IEND":
            return
        whole = memoryview(data)[position : position + 12 + length]
        # libpng would notice too, but prints its own complaint.
        if kind == b"IDAT" and zlib.crc32(whole[4:-4]) != int.from_bytes(whole[-4:]):
            raise DivnormError("the file is damaged or truncated")
        yield kind, whole
        position += 12 + length
    raise DivnormError(TRUNCATED)


def webp_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and body of each chunk."""
    position, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise DivnormError(TRUNCATED)
    while position + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + length % 2


def webp_size(chunks: dict[bytes, bytes]) -> tuple[int, int]:
    """Return the width and height in a WebP header."""
    if canvas := chunks.get(b"VP8X"):
        return 1 + int.from_bytes(canvas[4:7], "little"), 1 + int.from_bytes(canvas[7:10], "little")
    if lossless := chunks.get(b"VP8L"):
        height, width = divmod(int.from_bytes(lossless[1:5], "little") % 2**28, 2**14)
        return width + 1, height + 1
    width, height = struct.unpack_from("<HH", chunks[b"VP8 "], 6)
    return width % 2**14, height % 2**14


def jxl_boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and body of each box; a bare codestream has none."""
    position = 0
    while data.startswith(JXL_CONTAINER) and position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        header = 8
        if length == 1:
            header, length = 16, int.from_bytes(data[position + 8 : position + 16])
        if length < header:  # The box runs to the end of the file.
            length = len(data) - position
        yield kind, data[position + header : position + length]
        position += length


def jxl_size(data: bytes) -> tuple[int, int]:
    """Return the width and height in a JPEG XL header, which no library gives before decoding."""
    offsets = {b"jxlc": 0, b"jxlp": 4}
    code = next((body[offsets[kind] :] for kind, body in jxl_boxes(data) if kind in offsets), data)
    bits = int.from_bytes(code[2:12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height = side()
    if ratio := take(3):
        return int(height * (1, 1.2, 4 / 3, 1.5, 16 / 9, 1.25, 2)[ratio - 1]), height
    return side(), height


def tag_jpeg(data: bytes, metadata: dict[str, bytes]) -> bytes:
    """Add metadata to a JPEG that has only its JFIF segment."""
    start, segments = bytearray(data[:20]), []
    if "dpi" in metadata:
        density = (min(round(float(dpi)), 65535) for dpi in metadata["dpi"].split())
        struct.pack_into(">BHH", start, 13, 1, *density)
    if "exif" in metadata:
        if len(EXIF_PREFIX + metadata["exif"]) > _LARGEST_SEGMENT:
            raise DivnormError("its EXIF exceeds the 64 kB that JPEG holds; write .png or .tif")
        segments.append((0xE1, EXIF_PREFIX + metadata["exif"]))
    if "xmp" in metadata and len(XMP_PREFIX + metadata["xmp"]) <= _LARGEST_SEGMENT:
        segments.append((0xE1, XMP_PREFIX + metadata["xmp"]))
    icc, step = metadata.get("icc", b""), _LARGEST_SEGMENT - 14
    parts = [icc[offset : offset + step] for offset in range(0, len(icc), step)]
    for number, part in enumerate(parts, start=1):
        segments.append((0xE2, b"ICC_PROFILE\0" + bytes([number, len(parts)]) + part))
    added = [struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments]
    return b"".join([start, *added, memoryview(data)[20:]])


def tag_png(data: bytes, metadata: dict[str, bytes]) -> bytes:
    """Add metadata to a PNG, right after its header."""
    chunks = []
    if "cicp" in metadata:
        chunks.append(png_chunk(b"cICP", metadata["cicp"]))
    if "icc" in metadata:
        chunks.append(png_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata["icc"])))
    if "dpi" in metadata:
        per_metre = (round(float(dpi) / 0.0254) for dpi in metadata["dpi"].split())
        chunks.append(png_chunk(b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    if "exif" in metadata:
        chunks.append(png_chunk(b"eXIf", metadata["exif"]))
    if "xmp" in metadata:
        chunks.append(png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + metadata["xmp"]))
    return b"".join([data[:33], *chunks, memoryview(data)[33:]])


def tag_jxl(data: bytes, metadata: dict[str, bytes]) -> bytes:
    """Add EXIF and XMP to a JPEG XL file, in front of its codestream."""
    if not data.startswith(JXL_CONTAINER):
        data = JXL_CONTAINER + _box(b"ftyp", b"jxl \0\0\0\0jxl ") + _box(b"jxlc", data)
    boxes = [(b"Exif", bytes(4), "exif"), (b"xml ", b"", "xmp")]
    added = [_box(kind, prefix + metadata[key]) for kind, prefix, key in boxes if key in metadata]
    split = 41 if data[36:40] == b"jxll" else 32  # The level box must stay third.
    return b"".join([data[:split], *added, memoryview(data)[split:]])


def png_chunk(kind: bytes, body: bytes) -> bytes:
    """Return a chunk with its length and checksum."""
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body
