"""The ISO boxes in which JPEG XL and AVIF keep their metadata."""

import struct
from collections.abc import Iterator

_JXL_CONTAINER = b"\0\0\0\x0cJXL \r\n\x87\n"
_VERSION_0 = bytes(4)


def jxl_boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and body of each box; a bare codestream has none."""
    return _boxes(data if data.startswith(_JXL_CONTAINER) else b"")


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


def tag_jxl(data: bytes, metadata: dict[str, bytes]) -> bytes:
    """Add EXIF and XMP to a JPEG XL file, in front of its codestream."""
    if not data.startswith(_JXL_CONTAINER):
        data = _JXL_CONTAINER + _box(b"ftyp", b"jxl \0\0\0\0jxl ") + _box(b"jxlc", data)
    boxes = [(b"Exif", bytes(4), "exif"), (b"xml ", b"", "xmp")]
    added = [_box(kind, prefix + metadata[key]) for kind, prefix, key in boxes if key in metadata]
    split = 41 if data[36:40] == b"jxll" else 32  # The level box must stay third.
    return b"".join([data[:split], *added, memoryview(data)[split:]])


def tag_avif(data: bytes, metadata: dict[str, bytes]) -> bytes:
    """Add a profile, EXIF and XMP to a still from libavif. No library does above 8 bits."""
    outer = dict(_boxes(data))
    meta = dict(_boxes(outer[b"meta"][4:]))
    # Each item is one stretch of the file. Item 1 is the picture and item 2 any alpha.
    stretches = struct.iter_unpack(">H4xII", meta[b"iloc"][8:])
    items = {number: data[start : start + size] for number, start, size in stretches}
    kinds = [("exif", b"Exif\0", bytes(4)), ("xmp", b"mime\0application/rdf+xml\0", b"")]
    for key, kind, prefix in kinds:
        if key in metadata:
            items[number := len(items) + 1] = prefix + metadata[key]
            entry = _box(b"infe", struct.pack(">B3xH2x", 2, number) + kind)
            meta[b"iinf"] = _VERSION_0 + number.to_bytes(2) + meta[b"iinf"][6:] + entry
            reference = _box(b"cdsc", struct.pack(">3H", number, 1, 1))
            meta[b"iref"] = meta.get(b"iref", _VERSION_0) + reference
    if "icc" in metadata:
        properties, links = (bytearray(body) for _, body in _boxes(meta[b"iprp"]))
        properties += _box(b"colr", b"prof" + metadata["icc"])
        links.insert(11 + links[10], len(list(_boxes(bytes(properties)))))
        links[10] += 1  # How many properties item 1 has.
        meta[b"iprp"] = _box(b"ipco", bytes(properties)) + _box(b"ipma", bytes(links))

    def header(start: int) -> bytes:
        meta[b"iloc"] = _VERSION_0 + struct.pack(">BxH", 0x44, len(items))
        for number, item in items.items():
            meta[b"iloc"] += struct.pack(">3H2I", number, 0, 1, start, len(item))
            start += len(item)
        inner = b"".join(_box(kind, body) for kind, body in meta.items())
        return _box(b"ftyp", outer[b"ftyp"]) + _box(b"meta", _VERSION_0 + inner)

    return header(len(header(0)) + 8) + _box(b"mdat", b"".join(items.values()))


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        header = 8
        if length == 1:
            header, length = 16, int.from_bytes(data[position + 8 : position + 16])
        if length < header:  # The box runs to the end of the file.
            length = len(data) - position
        yield kind, data[position + header : position + length]
        position += length


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body
