"""From a file to a `Picture`, whatever the file's name says."""

import re
from pathlib import Path

from divnorm.errors import DivnormError
from divnorm.files import decoders
from divnorm.files.colour import cmyk_to_rgb
from divnorm.files.disk import reporting
from divnorm.files.exif import EXIF_PREFIX, upright_exif, upright_xmp
from divnorm.files.picture import Picture, unpremultiply, upright
from divnorm.files.profiles import HLG, PQ, cicp_profile, make_profile
from divnorm.files.stored import Stored
from divnorm.files.writing import WRITABLE

READABLE = frozenset({*WRITABLE, ".gif", ".hif", ".jfif", ".pbm"})
"""The suffixes by which images are picked out of a folder."""

_SIGNATURES = {
    rb"\xff\xd8\xff": decoders.jpeg,
    rb"\x89PNG": decoders.png,
    rb"II[*+]\0|MM\0[*+]": decoders.tiff,
    rb"RIFF....WEBP": decoders.webp,
    rb"\xff\x0a|....JXL ": decoders.jpeg_xl,
    rb"....ftyp(....){0,8}avi[fs]": decoders.avif,
    rb"....ftyp(hei|hev|mif1|msf1)": decoders.heic,
    rb"v/1\x01|([ -~]*\n)*#\?(RADIANCE|RGBE)|P[Ff]\s": decoders.radiance,
    rb"\x89DNT": decoders.dnt,
    rb"BM": decoders.bmp,
    rb"P[1-6]\s|GIF8": decoders.plain,
}


def read(path: str | Path) -> Picture:
    """Read an image file, upright and at its full bit depth.

    Raises
    ------
    DivnormError
        If the file is missing, damaged, larger than `PIXEL_LIMIT` or holds several images.

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> import tempfile
    >>> from divnorm.files import write
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(f"{folder}/coffee.png", Picture(photograph()))
    ...     read(f"{folder}/coffee.png").pixels.shape
    (400, 600, 3)
    """
    path = Path(path)
    with reporting(path):
        if path.is_fifo() or path.is_char_device():
            raise DivnormError("is not a regular file")
        with path.open("rb") as stream:
            start = stream.read(64)
        for signature, decode in _SIGNATURES.items():
            if re.match(signature, start, re.DOTALL):
                try:
                    return _standardize(decode(path))
                except (DivnormError, MemoryError):
                    raise
                except Exception as error:  # Each library has its own ways to say "bad data".
                    raise DivnormError(f"the file is damaged or truncated ({error})") from error
        raise DivnormError("not an image in a known format" if start else "the file is empty")


def _standardize(stored: Stored) -> Picture:
    pixels, icc = stored.pixels, stored.icc
    if stored.premultiplied:
        pixels = unpremultiply(pixels)
    if stored.cmyk:
        pixels, icc = cmyk_to_rgb(pixels, icc if icc and icc[16:20] == b"CMYK" else None), None
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    picture = Picture(upright(pixels, stored.orientation))

    metadata, gray = picture.metadata, picture.is_gray
    if icc and icc[16:20] != (b"GRAY" if gray else b"RGB "):
        icc = None  # Viewers, too, ignore a profile for another kind of pixel.
    if stored.cicp:
        icc = icc or cicp_profile(*stored.cicp, gray=gray)
        if stored.cicp[1] in (PQ, HLG):
            metadata["cicp"] = bytes([*stored.cicp, 0, 1])
    if stored.gamma and not icc:
        icc = make_profile(stored.gamma, stored.primaries, gray=gray)
    if icc:
        metadata["icc"] = icc
    if (exif := (stored.exif or b"").removeprefix(EXIF_PREFIX)).startswith((b"II*\0", b"MM\0*")):
        metadata["exif"] = upright_exif(exif, *picture.pixels.shape[:2])
    if stored.xmp:
        metadata["xmp"] = upright_xmp(stored.xmp)
    if stored.dpi:
        dpi = stored.dpi[::-1] if stored.orientation >= 5 else stored.dpi
        metadata["dpi"] = b"%.9g %.9g" % dpi
    metadata |= {key: data for key, data in stored.notes.items() if data}
    return picture
