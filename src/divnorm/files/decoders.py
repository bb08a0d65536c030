"""One function per format, from a path to what the file stores.

OpenImageIO decodes whatever it can. Pillow is imported only where it is needed, and through its
plugin classes, because `Image.open` applies a pixel limit lower than ours.
"""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from divnorm.errors import DivnormError
from divnorm.files import containers
from divnorm.files.exif import EXIF_PREFIX, exif_orientation
from divnorm.files.extras import pillow_heif
from divnorm.files.profiles import SRGB_PRIMARIES, Chromaticities
from divnorm.files.tiff import read_tiff_metadata

PIXEL_LIMIT = 250_000_000
"""Files with more pixels are refused from their header."""

_LIMIT = f"the limit of {PIXEL_LIMIT // 10**6} megapixels"
_SEVERAL = "holds several pages or frames; save each as a file of its own"
_HARMLESS = re.compile(r"extraneous bytes|unknown JFIF|Invalid SOS")
_GAIN_MAP = re.compile(rb"hdrgm|HDRGainMap|iso:ts:21496")
_DPI_PER_UNIT = {"in": 1, "inch": 1, "cm": 2.54, "meter": 0.0254, "m": 0.0254}


@dataclass
class Stored:
    """Pixels as the file has them, and what it says about them."""

    pixels: NDArray[Any]
    orientation: int = 1
    premultiplied: bool = False
    cmyk: bool = False
    # The colour space; the first of these three that is given counts.
    icc: bytes | None = None
    cicp: tuple[int, int] | None = None
    gamma: float | None = None
    primaries: Chromaticities = SRGB_PRIMARIES
    exif: bytes | None = None
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None


def plain(path: Path) -> Stored:
    with _opened(path) as file:
        return _described(file.spec(), _pixels(file))


def bmp(path: Path) -> Stored:
    data = path.read_bytes()
    if data[30:34] in (b"\1\0\0\0", b"\2\0\0\0"):  # OpenImageIO rejects common run-length files.
        from PIL.BmpImagePlugin import BmpImageFile

        image = BmpImageFile(io.BytesIO(data))
        _check_size(*image.size)
        return Stored(np.array(image.convert("RGB")))
    stored = plain(path)
    if stored.pixels.shape[2] == 4 and not stored.pixels[..., 3].any():
        stored.pixels = stored.pixels[..., :3]  # The fourth byte is padding.
    if data[70:74] == b"DEBM":
        start, size = (int.from_bytes(field, "little") for field in (data[126:130], data[130:134]))
        stored.icc = data[14 + start : 14 + start + size]
    return stored


def radiance(path: Path) -> Stored:
    with _opened(path) as file:
        spec = file.spec()
        if not set(spec.channelnames) <= set("RGBYA") and spec.nchannels > 1:
            raise DivnormError(f"has the channels {', '.join(spec.channelnames)}, not gray or RGB")
        stored = _described(spec, _pixels(file))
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
        raise DivnormError(_SEVERAL)
    bits, cmyk = frame[0], frame[5] == 4
    _check_size(int.from_bytes(frame[3:5]), int.from_bytes(frame[1:3]))
    with _opened(path) as file:
        if cmyk:
            from PIL.JpegImagePlugin import JpegImageFile

            pixels = np.array(JpegImageFile(io.BytesIO(data)))
        else:
            pixels = _widen(imagecodecs.jpeg8_decode(data), bits) if bits > 8 else _pixels(file)
        stored = _described(file.spec(), pixels)
    stored.cmyk, stored.xmp = cmyk, segment(containers.XMP_PREFIX)
    return _with_exif(stored, segment(EXIF_PREFIX))


def png(path: Path) -> Stored:
    from PIL.PngImagePlugin import PngImageFile

    data = path.read_bytes()
    _check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    chunks = [chunk for chunk in containers.png_chunks(data) if chunk[0] != b"IDAT"]
    if any(kind == b"fdAT" for kind, _ in chunks):
        raise DivnormError(_SEVERAL)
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
    stored.xmp, exif = info.get("xmp"), info.get("exif")
    if not exif and (text := info.get("Raw profile type exif")):
        exif = bytes.fromhex("".join(text.split("\n")[3:]))
    return _with_exif(stored, exif)


def tiff(path: Path) -> Stored:
    with _opened(path) as file:
        spec = file.spec()
        photometric = spec.getattribute("tiff:PhotometricInterpretation")
    if photometric not in (0, 1, 2, 3, 5, 6) or spec.get_int_attribute("tiff:subfiletype") & 1:
        raise DivnormError("holds camera raw, Lab or preview data; export it as RGB first")
    cmyk = photometric == 5
    with _opened(path, raw_colour=cmyk) as file:
        stored = _described(file.spec(), _pixels(file, channels=(4, 5) if cmyk else (1, 2, 3, 4)))
    stored.cmyk = cmyk
    stored.exif, stored.xmp, stored.premultiplied = read_tiff_metadata(path)
    return stored


def webp(path: Path) -> Stored:
    data = path.read_bytes()
    chunks = dict(containers.webp_chunks(data))
    if b"ANMF" in chunks:
        raise DivnormError(_SEVERAL)
    _check_size(*containers.webp_size(chunks))
    stored = Stored(imagecodecs.webp_decode(data), icc=chunks.get(b"ICCP"), xmp=chunks.get(b"XMP "))
    return _with_exif(stored, chunks.get(b"EXIF"))


def jpeg_xl(path: Path) -> Stored:
    data = path.read_bytes()
    _check_size(*containers.jxl_size(data))
    stored = plain(path)
    # OpenImageIO takes an animation for a still.
    if imagecodecs.jpegxl_decode(data).size > stored.pixels.size:
        raise DivnormError(_SEVERAL)
    for kind, body in containers.jxl_boxes(data):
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
        _check_size(int.from_bytes(size[1]), int.from_bytes(size[2]))
    image = AvifImageFile(io.BytesIO(data))
    if image.n_frames > 1:
        raise DivnormError(_SEVERAL)
    # Pillow reports neither the bit depth nor the colour codes, and decodes to 8 bits.
    bits = {0x40: 10, 0x60: 12}.get(data[data.index(b"av1C") + 6] & 0x60, 8)
    pixels = _widen(imagecodecs.avif_decode(data), bits)
    stored = Stored(pixels, icc=image.info.get("icc_profile"), xmp=image.info.get("xmp"))
    if codes := re.search(rb"colrnclx\0(.)\0(.)", data, re.DOTALL):
        stored.cicp = ord(codes[1]), ord(codes[2])
    return _with_exif(stored, image.info.get("exif"))


def heic(path: Path) -> Stored:
    file = pillow_heif().open_heif(path.read_bytes(), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    _check_size(*file.size)
    if len(file) > 1:
        raise DivnormError(_SEVERAL)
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
    if cicp := metadata.get("cicp"):
        stored.cicp = cicp[0], cicp[1]
    if dpi := metadata.get("dpi"):
        x, y = map(float, dpi.split())
        stored.dpi = x, y
    return _with_exif(stored, metadata.get("exif"))


@contextmanager
def _opened(path: Path, *, raw_colour: bool = False) -> Iterator[Any]:
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    hints.attribute("oiio:RawColor", int(raw_colour))
    with ExitStack() as cleanup:
        if re.search("[\\ud800-\\udfff]", str(path)):  # OpenImageIO takes UTF-8 names only.
            link = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "image")
            link.symlink_to(path.absolute())
            path = link
        file = oiio.ImageInput.open(str(path), hints)
        if not file:
            complaint = oiio.geterror()
            if "header claims" in complaint:
                raise DivnormError(f"its header claims more pixels than it holds, or than {_LIMIT}")
            raise OSError(complaint)
        cleanup.callback(file.close)
        _check_size(file.spec().width, file.spec().height)
        yield file


def _pixels(file: Any, channels: tuple[int, ...] = (1, 2, 3, 4)) -> NDArray[Any]:
    spec, page = file.spec(), 1
    # Pages marked as reduced copies are the thumbnails that scanners add.
    while file.seek_subimage(page, 0) and file.spec().get_int_attribute("tiff:subfiletype") & 1:
        page += 1
    if file.seek_subimage(page, 0) or spec.depth > 1 or spec.deep:
        raise DivnormError(_SEVERAL)
    if spec.nchannels not in channels:
        raise DivnormError(f"has {spec.nchannels} channels, not gray or RGB with optional alpha")
    header_complaints = file.geterror()
    pixels: NDArray[Any] | None = file.read_image(0, 0, 0, spec.nchannels, spec.format)
    complaints = file.geterror()
    if pixels is None or (complaints and not _HARMLESS.search(complaints)):
        raise OSError(complaints or header_complaints)
    return pixels


def _described(spec: Any, pixels: NDArray[Any]) -> Stored:
    icc, cicp = spec.getattribute("ICCProfile"), spec.getattribute("CICP")
    scale = _DPI_PER_UNIT.get(spec.get_string_attribute("ResolutionUnit"), 0)
    x, y = (scale * spec.get_float_attribute(f"{axis}Resolution") for axis in "XY")
    return Stored(
        pixels,
        orientation=spec.get_int_attribute("Orientation", 1),
        icc=None if icc is None else bytes(icc),
        cicp=cicp and cicp[:2],
        dpi=(x, y) if 1 <= x < 1e8 and 1 <= y < 1e8 else None,
    )


def _with_exif(stored: Stored, exif: bytes | None) -> Stored:
    stored.exif = exif
    stored.orientation = exif_orientation((exif or b"").removeprefix(EXIF_PREFIX))
    return stored


def _widen(pixels: NDArray[Any], bits: int) -> NDArray[Any]:
    """Stretch 10- or 12-bit values over the whole of uint16."""
    return pixels if bits in (8, 16) else (pixels << 16 - bits) | (pixels >> 2 * bits - 16)


def _check_size(width: int, height: int) -> None:
    if width * height > PIXEL_LIMIT:
        raise DivnormError(f"{width}×{height} pixels is more than {_LIMIT}")
