"""One function per format, from a path to what the file stores.

OpenImageIO decodes whatever it can. Pillow is imported only where it is needed, and through its
plugin classes, because `Image.open` applies a pixel limit lower than ours.
"""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from divnorm.errors import DivnormError
from divnorm.files import boxes, containers
from divnorm.files.exif import EXIF_PREFIX, exif_orientation
from divnorm.files.extras import import_extra
from divnorm.files.openimageio import described, opened, read_pixels
from divnorm.files.picture import TEXTS
from divnorm.files.profiles import SRGB_PRIMARIES
from divnorm.files.stored import SEVERAL, Stored, check_size
from divnorm.files.tiff import read_tiff_metadata

_GAIN_MAP = re.compile(rb"hdrgm|HDRGainMap|iso:ts:21496")


def plain(path: Path) -> Stored:
    with opened(path) as file:
        return described(file.spec(), read_pixels(file))


def bmp(path: Path) -> Stored:
    data = path.read_bytes()
    if data[30:34] in (b"\1\0\0\0", b"\2\0\0\0"):  # OpenImageIO rejects common run-length files.
        from PIL.BmpImagePlugin import BmpImageFile

        image = BmpImageFile(io.BytesIO(data))
        check_size(*image.size)
        return Stored(np.array(image.convert("RGB")))
    stored = plain(path)
    if stored.pixels.shape[2] == 4 and not stored.pixels[..., 3].any():
        stored.pixels = stored.pixels[..., :3]  # The fourth byte is padding.
    if data[70:74] == b"DEBM":
        start, size = (int.from_bytes(field, "little") for field in (data[126:130], data[130:134]))
        stored.icc = data[14 + start : 14 + start + size]
    return stored


def radiance(path: Path) -> Stored:
    with opened(path) as file:
        spec = file.spec()
        if not set(spec.channelnames) <= set("RGBYA") and spec.nchannels > 1:
            raise DivnormError(f"has the channels {', '.join(spec.channelnames)}, not gray or RGB")
        stored = described(spec, read_pixels(file))
    stored.gamma, stored.primaries = 1.0, spec.getattribute("chromaticities") or SRGB_PRIMARIES
    stored.cicp, stored.premultiplied = None, spec.alpha_channel > 0
    return stored


def jpeg(path: Path) -> Stored:
    data = path.read_bytes()
    segments = list(containers.jpeg_segments(data))

    def segment(prefix: bytes) -> bytes | None:
        return next((body[len(prefix) :] for _, body in segments if body.startswith(prefix)), None)

    frame = next(
        body for marker, body in segments if marker in (0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA)
    )
    # Phones append previews, depth maps and gain maps. Only a full twin is a further view.
    if segment(b"MPF\0") and data.count(frame) > 1 and not _GAIN_MAP.search(data):
        raise DivnormError(SEVERAL)
    bits, cmyk = frame[0], frame[5] == 4
    check_size(int.from_bytes(frame[3:5]), int.from_bytes(frame[1:3]))
    with opened(path) as file:
        if cmyk:
            from PIL.JpegImagePlugin import JpegImageFile

            pixels = np.array(JpegImageFile(io.BytesIO(data)))
        else:
            pixels = _widen(imagecodecs.jpeg_decode(data), bits) if bits > 8 else read_pixels(file)
        stored = described(file.spec(), pixels)
    stored.cmyk, stored.xmp = cmyk, segment(containers.XMP_PREFIX)
    if segment(containers.PHOTOSHOP_PREFIX):
        stored.notes["iptc"] = containers.iptc_resource(
            b"".join(
                body.removeprefix(containers.PHOTOSHOP_PREFIX)
                for marker, body in segments
                if marker == 0xED
            )
        )
    stored.notes["Comment"] = b"\n".join(body for marker, body in segments if marker == 0xFE)
    return _with_exif(stored, segment(EXIF_PREFIX))


def png(path: Path) -> Stored:
    from PIL.PngImagePlugin import PngImageFile

    data = path.read_bytes()
    check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    chunks = [chunk for chunk in containers.png_chunks(data) if chunk[0] != b"IDAT"]
    if any(kind == b"fdAT" for kind, _ in chunks):
        raise DivnormError(SEVERAL)
    # With the pixels cut out, Pillow also sees the metadata that follows them.
    parts = [data[:8], *(bytes(whole) for _, whole in chunks), containers.png_chunk(b"IDAT", b"")]
    info = PngImageFile(io.BytesIO(b"".join(parts))).info
    stored = plain(path)
    if "srgb" not in info and not stored.cicp and info.get("gamma"):
        white_first = info.get("chromaticity", SRGB_PRIMARIES[6:] + SRGB_PRIMARIES[:6])
        primaries = white_first[2:] + white_first[:2]
        # Many programs write these numbers to mean sRGB.
        if not np.allclose([info["gamma"], *primaries], [1 / 2.2, *SRGB_PRIMARIES], atol=0.01):
            stored.gamma, stored.primaries = 1 / info["gamma"], primaries

    def raw_profile(name: str) -> bytes:
        # ImageMagick's convention: three lines of heading, then hexadecimal.
        with suppress(ValueError):
            return bytes.fromhex("".join(info.get(f"Raw profile type {name}", "").split("\n")[3:]))
        return b""

    stored.xmp, iptc = info.get("xmp"), raw_profile("iptc")
    stored.notes = {key: info[key].encode() for key in TEXTS if key in info}
    stored.notes["iptc"] = containers.iptc_resource(iptc) if iptc.startswith(b"8BIM") else iptc
    return _with_exif(stored, info.get("exif") or raw_profile("exif"))


def tiff(path: Path) -> Stored:
    with opened(path) as file:
        spec = file.spec()
        photometric = spec.getattribute("tiff:PhotometricInterpretation")
    if photometric not in (0, 1, 2, 3, 5, 6) or spec.get_int_attribute("tiff:subfiletype") & 1:
        raise DivnormError("holds camera raw, Lab or preview data; export it as RGB first")
    cmyk = photometric == 5
    with opened(path, raw_colour=cmyk) as file:
        stored = described(
            file.spec(), read_pixels(file, channels=(4, 5) if cmyk else (1, 2, 3, 4))
        )
    stored.cmyk = cmyk
    read_tiff_metadata(path, stored)
    return stored


def webp(path: Path) -> Stored:
    data = path.read_bytes()
    chunks = dict(containers.webp_chunks(data))
    if b"ANMF" in chunks:
        raise DivnormError(SEVERAL)
    check_size(*containers.webp_size(chunks))
    stored = Stored(imagecodecs.webp_decode(data), icc=chunks.get(b"ICCP"), xmp=chunks.get(b"XMP "))
    return _with_exif(stored, chunks.get(b"EXIF"))


def jpeg_xl(path: Path) -> Stored:
    data = path.read_bytes()
    check_size(*boxes.jxl_size(data))
    stored = plain(path)
    # OpenImageIO takes an animation for a still.
    if imagecodecs.jpegxl_decode(data).size > stored.pixels.size:
        raise DivnormError(SEVERAL)
    for kind, body in boxes.jxl_boxes(data):
        if kind == b"brob" and body[:4] in (b"Exif", b"xml "):
            kind, body = body[:4], bytes(imagecodecs.brotli_decode(body[4:]))
        if kind == b"Exif":
            stored.exif = body[4 + int.from_bytes(body[:4]) :]
        elif kind == b"xml ":
            stored.xmp = body
    stored.orientation = 1  # The decoder has applied it.
    return stored


def avif(path: Path) -> Stored:
    from PIL.AvifImagePlugin import AvifImageFile

    data = path.read_bytes()
    if size := re.search(rb"ispe\0{4}(....)(....)", data, re.DOTALL):
        check_size(int.from_bytes(size[1]), int.from_bytes(size[2]))
    image = AvifImageFile(io.BytesIO(data))
    if image.n_frames > 1:
        raise DivnormError(SEVERAL)
    # Pillow reports neither the bit depth nor the colour codes, and decodes to 8 bits.
    bits = {0x40: 10, 0x60: 12}.get(data[data.index(b"av1C") + 6] & 0x60, 8)
    pixels = _widen(imagecodecs.avif_decode(data), bits)
    stored = Stored(pixels, icc=image.info.get("icc_profile"), xmp=image.info.get("xmp"))
    if codes := re.search(rb"colrnclx\0(.)\0(.)", data, re.DOTALL):
        stored.cicp = ord(codes[1]), ord(codes[2])
    return _with_exif(stored, image.info.get("exif"))


def heic(path: Path) -> Stored:
    pillow_heif = import_extra("pillow_heif", "heic", "HEIC")
    file = pillow_heif.open_heif(path.read_bytes(), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(*file.size)
    if len(file) > 1:
        raise DivnormError(SEVERAL)
    info, codes = file.info, file.info.get("nclx_profile")
    return Stored(  # The decoder turns the pixels upright itself.
        _widen(np.array(file), info["bit_depth"]),
        premultiplied=file.premultiplied_alpha,
        icc=info.get("icc_profile"),
        cicp=codes and (codes["color_primaries"], codes["transfer_characteristics"]),
        exif=info.get("exif"),
        xmp=info.get("xmp"),
    )


def dnt(path: Path) -> Stored:
    from divnorm import codec

    data = path.read_bytes()
    metadata = codec.read_metadata(data)
    stored = Stored(codec.decode(data), icc=metadata.get("icc"), xmp=metadata.get("xmp"))
    stored.notes = {key: metadata[key] for key in ("iptc", *TEXTS) if key in metadata}
    if cicp := metadata.get("cicp"):
        stored.cicp = cicp[0], cicp[1]
    if dpi := metadata.get("dpi"):
        x, y = map(float, dpi.split())
        stored.dpi = x, y
    return _with_exif(stored, metadata.get("exif"))


def _with_exif(stored: Stored, exif: bytes | None) -> Stored:
    stored.exif = exif
    stored.orientation = exif_orientation((exif or b"").removeprefix(EXIF_PREFIX))
    return stored


def _widen(pixels: NDArray[Any], bits: int) -> NDArray[Any]:
    """Stretch 10- or 12-bit values over the whole of uint16."""
    return pixels if bits in (8, 16) else (pixels << 16 - bits) | (pixels >> 2 * bits - 16)
