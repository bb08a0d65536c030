"""From a `Picture` to a file, keeping all that the format can hold."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from divnorm.backends.threads import get_threads
from divnorm.errors import DivnormError
from divnorm.files import boxes, containers
from divnorm.files.colour import in_srgb, to_depth, to_linear
from divnorm.files.disk import reporting, save
from divnorm.files.exif import EXIF_PREFIX
from divnorm.files.extras import import_extra
from divnorm.files.openimageio import encode_by_oiio
from divnorm.files.picture import Picture, flatten, stack
from divnorm.files.tiff import encode_tiff

_JPEG_QUALITY = 95
_VIDEO_QUALITY = 90
# ITU-T H.273 codes for the primaries and the curve, and for the matrix.
_SRGB, _UNSPECIFIED, _BT601 = (1, 13), (2, 2), 6


def encode(picture: Picture, suffix: str, *, quality: int | None = None) -> bytes:
    """Return the bytes of a file of this suffix, such as ".png".

    `quality`, from 1 to 100, is for JPEG, AVIF and HEIC, whose defaults show no loss, and for
    WebP and JPEG XL, which are lossless without it.
    """
    if suffix.lower() not in WRITABLE:
        raise DivnormError(f"cannot write {suffix!r} files; choose from {' '.join(WRITABLE)}")
    form = WRITABLE[suffix.lower()]
    if max(picture.pixels.shape[:2]) > form.longest_side:
        raise DivnormError(f"{suffix} holds {form.longest_side} pixels a side; write .png or .tif")
    if form.recolour:
        picture = form.recolour(picture)
    picture = to_depth(picture, form.dtypes)
    if not form.has_alpha:
        picture = flatten(picture)
    return form.encode(Picture(np.ascontiguousarray(picture.pixels), picture.metadata), quality)


def write(
    path: str | Path, picture: Picture, *, quality: int | None = None, overwrite: bool = False
) -> None:
    """Write a picture in the format that the path's suffix names; see `encode` and `save`."""
    path = Path(path)
    with reporting(path):
        save(path, encode(picture, path.suffix, quality=quality), overwrite=overwrite)


def _jpeg(picture: Picture, quality: int | None) -> bytes:
    data = imagecodecs.jpeg_encode(picture.pixels, quality or _JPEG_QUALITY, subsampling="444")
    return containers.tag_jpeg(bytes(data), picture.metadata)


def _png(picture: Picture, quality: int | None) -> bytes:
    # Trying every filter at a higher level takes twice as long, to save 3% of a photograph.
    data = imagecodecs.png_encode(picture.pixels, 1, filter=imagecodecs.PNG.FILTER.PAETH)
    return containers.tag_png(bytes(data), picture.metadata)


def _jpeg_xl(picture: Picture, quality: int | None) -> bytes:
    settings: dict[str, Any] = {"jpegxl:use_boxes": 0}
    settings |= {"compression": f"jpegxl:{quality}"} if quality else {"jpegxl:effort": 3}
    if picture.pixels.dtype.kind == "f":
        # Floats get tagged as linear, and the lossless coder fails on negative float32.
        picture = to_linear(picture)
        picture = Picture(picture.pixels.clip(0), picture.metadata)
    return boxes.tag_jxl(encode_by_oiio(".jxl", picture, settings=settings), picture.metadata)


def _exr(picture: Picture, quality: int | None) -> bytes:
    if picture.alpha is not None:
        picture = Picture(stack(picture.colour * picture.alpha, picture.alpha))
    return encode_by_oiio(".exr", Picture(picture.pixels))


def _radiance(picture: Picture, quality: int | None) -> bytes:
    # The format has neither gray nor signs.
    colour = np.broadcast_to(picture.colour, (*picture.pixels.shape[:2], 3)).clip(0)
    return encode_by_oiio(".hdr", Picture(np.ascontiguousarray(colour)))


def _webp(picture: Picture, quality: int | None) -> bytes:
    from PIL import Image

    # In lossless mode, "quality" is the effort.
    options = {"quality": quality} if quality else {"lossless": True, "quality": 20, "method": 1}
    image, stream = Image.fromarray(picture.pixels), io.BytesIO()
    image.save(stream, "WEBP", exact=True, **_pillow_metadata(picture.metadata), **options)
    return stream.getvalue()


def _avif(picture: Picture, quality: int | None) -> bytes:
    deep = picture.pixels.dtype == np.uint16
    metadata, primaries, transfer = _with_codes(picture.metadata)
    data = imagecodecs.avif_encode(
        picture.pixels >> 6 if deep else picture.pixels,
        quality or _VIDEO_QUALITY,
        bitspersample=10 if deep else 8,
        primaries=primaries,
        transfer=transfer,
        speed=8,
        numthreads=max(2, get_threads()),  # The encoder's output with one thread is different.
    )
    return boxes.tag_avif(bytes(data), metadata)


def _heic(picture: Picture, quality: int | None) -> bytes:
    pixels, stream = picture.pixels, io.BytesIO()
    metadata, primaries, transfer = _with_codes(picture.metadata)
    mode = ("L" if picture.is_gray else "RGB") + ("" if picture.alpha is None else "A")
    import_extra("pillow_heif", "heic", "HEIC").encode(
        mode + (";16" if pixels.dtype == np.uint16 else ""),
        pixels.shape[1::-1],
        pixels.tobytes(),
        stream,
        quality=quality or _VIDEO_QUALITY,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=_BT601,
        full_range_flag=1,
        **_pillow_metadata(metadata),
    )
    return stream.getvalue()


def _with_codes(metadata: dict[str, bytes]) -> tuple[dict[str, bytes], int, int]:
    """Return the metadata to store, and the H.273 codes of the primaries and the curve."""
    if cicp := metadata.get("cicp"):
        # A profile would hide the codes that make a display show the picture as HDR.
        return {key: data for key, data in metadata.items() if key != "icc"}, cicp[0], cicp[1]
    return metadata, *(_UNSPECIFIED if "icc" in metadata else _SRGB)


def _pillow_metadata(metadata: dict[str, bytes]) -> dict[str, bytes]:
    names = [("icc", "icc_profile", b""), ("exif", "exif", EXIF_PREFIX), ("xmp", "xmp", b"")]
    return {name: prefix + metadata[key] for key, name, prefix in names if key in metadata}


def _as_rgb(picture: Picture) -> Picture:
    if not picture.is_gray:
        return picture
    picture = in_srgb(picture)
    return Picture(stack(picture.colour.repeat(3, axis=-1), picture.alpha), picture.metadata)


def _no_gray_alpha(picture: Picture) -> Picture:
    return picture if picture.alpha is None else _as_rgb(picture)


def _as_gray(picture: Picture) -> Picture:
    if not picture.is_gray:
        raise DivnormError(".pgm holds no colour; write .ppm")
    return in_srgb(picture)


@dataclass(frozen=True)
class _Format:
    encode: Callable[[Picture, int | None], bytes]
    dtypes: tuple[Any, ...]
    has_alpha: bool
    recolour: Callable[[Picture], Picture] | None = None
    """The conversion for a format that cannot hold every profile."""
    longest_side: int = 2**31 - 1


_SHALLOW, _DEEP = (np.uint8,), (np.uint8, np.uint16)
_INTEGERS = (*_DEEP, np.uint32, np.int8, np.int16, np.int32)
_JPEG = _Format(_jpeg, _SHALLOW, False, longest_side=65500)
_TIFF = _Format(encode_tiff, (*_INTEGERS, np.float16, np.float64, np.float32), True)
_HEIC = _Format(_heic, _DEEP, True, _no_gray_alpha)
_PNM = partial(_Format, partial(encode_by_oiio, ".pnm"), _DEEP, False)

WRITABLE = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".png": _Format(_png, _DEEP, True, longest_side=1_000_000),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": _Format(_webp, _SHALLOW, True, _as_rgb, longest_side=16383),
    ".jxl": _Format(_jpeg_xl, (*_DEEP, np.float16, np.float32), True, _no_gray_alpha),
    ".avif": _Format(_avif, _DEEP, True, _no_gray_alpha, longest_side=32768),
    ".heic": _HEIC,
    ".heif": _HEIC,
    ".bmp": _Format(partial(encode_by_oiio, ".bmp"), _SHALLOW, False, in_srgb),
    ".pnm": _PNM(in_srgb),
    ".ppm": _PNM(lambda picture: in_srgb(_as_rgb(picture))),
    ".pgm": _PNM(_as_gray),
    ".pfm": _Format(partial(encode_by_oiio, ".pfm"), (np.float32,), False, to_linear),
    ".exr": _Format(_exr, (np.float16, np.float32), True, to_linear),
    ".hdr": _Format(_radiance, (np.float32,), False, to_linear),
}
"""The formats that can be written, by suffix."""
