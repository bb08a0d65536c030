"""The segments and chunks in which JPEG, PNG and WebP keep their metadata.

The libraries that code these formats at every bit depth do not pass EXIF through unchanged.
"""

import struct
import zlib
from collections.abc import Iterator

from divnorm.errors import DivnormError
from divnorm.files.exif import EXIF_PREFIX
from divnorm.files.picture import TEXTS

XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
PHOTOSHOP_PREFIX = b"Photoshop 3.0\0"
_IPTC_RESOURCE = b"8BIM\4\4"
_TRUNCATED = "the file is truncated"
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
    raise DivnormError(_TRUNCATED)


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
    raise DivnormError(_TRUNCATED)


def webp_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and body of each chunk."""
    position, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise DivnormError(_TRUNCATED)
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


def iptc_resource(resources: bytes) -> bytes:
    """Return the IPTC records among Photoshop's resources. The rest include a stale thumbnail."""
    position = 0
    while resources.startswith(b"8BIM", position) and position + 12 <= len(resources):
        start = position + 12 + resources[position + 6] // 2 * 2  # After a padded name.
        size = int.from_bytes(resources[start - 4 : start])
        if resources.startswith(_IPTC_RESOURCE, position):
            return resources[start : start + size]
        position = start + size + size % 2
    return b""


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
    parts = _split(metadata.get("icc", b""), _LARGEST_SEGMENT - 14)
    for number, part in enumerate(parts, start=1):
        segments.append((0xE2, b"ICC_PROFILE\0" + bytes([number, len(parts)]) + part))
    if "iptc" in metadata:
        parts = _split(_as_resource(metadata["iptc"]), _LARGEST_SEGMENT - len(PHOTOSHOP_PREFIX))
        segments += [(0xED, PHOTOSHOP_PREFIX + part) for part in parts]
    segments += [(0xFE, part) for part in _split(metadata.get("Comment", b""), _LARGEST_SEGMENT)]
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
    texts = {
        key: metadata[key].decode(errors="replace").encode() for key in TEXTS if key in metadata
    }
    if "xmp" in metadata:
        texts["XML:com.adobe.xmp"] = metadata["xmp"]
    chunks += [png_chunk(b"iTXt", key.encode() + bytes(5) + text) for key, text in texts.items()]
    if "iptc" in metadata:
        resource = _as_resource(metadata["iptc"])
        profile = f"Raw profile type iptc\0\nIPTC profile\n{len(resource):8}\n{resource.hex()}\n"
        chunks.append(png_chunk(b"tEXt", profile.encode()))
    return b"".join([data[:33], *chunks, memoryview(data)[33:]])


def png_chunk(kind: bytes, body: bytes) -> bytes:
    """Return a chunk with its length and checksum."""
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def _as_resource(iptc: bytes) -> bytes:
    return _IPTC_RESOURCE + struct.pack(">2xI", len(iptc)) + iptc + bytes(len(iptc) % 2)


def _split(data: bytes, step: int) -> list[bytes]:
    return [data[offset : offset + step] for offset in range(0, len(data), step)]
