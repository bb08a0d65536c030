"""TIFF, whose EXIF shares one directory with the layout of its pixels."""

import struct
from itertools import accumulate
from pathlib import Path
from typing import Any

import imagecodecs

from divnorm.backends.threads import parallel_map
from divnorm.errors import DivnormError
from divnorm.files.exif import EXIF_PREFIX
from divnorm.files.picture import Picture
from divnorm.files.stored import Stored

# Document name, description, make, model, software, date, artist, rating and copyright.
_DESCRIPTIVE_TAGS = (269, 270, 271, 272, 305, 306, 315, 18246, 33432)
# Pixels per unit across and down, and the unit. Microscopes name their own in the description.
_SCALE_TAGS, _INCH = (282, 283, 296), 2
_DEFLATE, _STRIP_BYTES = 8, 1 << 18
_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA = 1, 2


def read_tiff_metadata(path: Path, stored: Stored) -> None:
    """Fill in a TIFF's EXIF, XMP and IPTC, and whether its alpha is premultiplied."""
    from PIL.ExifTags import Base as Tag
    from PIL.Image import Exif

    tags = Exif()
    with path.open("rb") as stream:
        header = stream.read(16)
        if header.startswith(b"MM\0+"):
            return  # Pillow cannot read a big-endian BigTIFF's directory.
        tags.endian, tags.bigtiff = "<" if header[0] == ord("I") else ">", header[2] == ord("+")
        first = header[8:] if tags.bigtiff else header[4:8]
        tags.load_from_fp(stream, int.from_bytes(first, "little" if tags.endian == "<" else "big"))
        exif = _descriptive(tags)
    xmp, iptc = tags.get(Tag.XMLPacket), tags.get(Tag.IPTCNAA)
    if isinstance(iptc, tuple):  # Photoshop declares these bytes as 32-bit numbers.
        iptc = struct.pack(f"{tags.endian}{len(iptc)}I", *iptc)
    stored.exif = exif.tobytes() if exif else None
    stored.xmp = xmp if isinstance(xmp, bytes) else None
    stored.notes["iptc"] = iptc if isinstance(iptc, bytes) else b""
    stored.premultiplied = tags.get(Tag.ExtraSamples) == _ASSOCIATED_ALPHA


def encode_tiff(picture: Picture, quality: int | None) -> bytes:
    """Return a Deflate-compressed TIFF of any sample type."""
    from PIL.ExifTags import Base as Tag
    from PIL.Image import Exif

    pixels, metadata = picture.pixels, picture.metadata
    rows, differences = max(1, _STRIP_BYTES // pixels[0].nbytes), pixels.dtype.kind != "f"

    def compress(top: int) -> bytes:
        strip = pixels[top : top + rows].copy()
        if differences:
            strip[:, 1:] -= pixels[top : top + rows, :-1]
        samples = strip.astype(strip.dtype.newbyteorder("<"), copy=False)
        return bytes(imagecodecs.deflate_encode(samples.tobytes(), 1))

    strips = parallel_map(compress, range(0, len(pixels), rows))
    sizes = tuple(map(len, strips))
    if sum(sizes) > 4_200_000_000:
        raise DivnormError("this is more than the 4 GB that TIFF holds; write .exr or .png")
    original = Exif()
    original.load(metadata.get("exif", b""))
    tags = _descriptive(original)
    height, width = pixels.shape[:2]
    channels = pixels.size // (height * width)
    tags.update(
        {
            Tag.ImageWidth: width,
            Tag.ImageLength: height,
            Tag.BitsPerSample: (8 * pixels.itemsize,) * channels,
            Tag.Compression: _DEFLATE,
            Tag.Predictor: 2 if differences else 1,
            Tag.PhotometricInterpretation: 1 if picture.is_gray else 2,
            # Pillow counts from the end of the directory.
            Tag.StripOffsets: (0, *accumulate(sizes[:-1])),
            Tag.SamplesPerPixel: channels,
            Tag.RowsPerStrip: min(rows, height),
            Tag.StripByteCounts: sizes,
            Tag.SampleFormat: (" uif".index(pixels.dtype.kind),) * channels,
        }
    )
    if picture.alpha is not None:
        tags[Tag.ExtraSamples] = _UNASSOCIATED_ALPHA
    if "dpi" in metadata and Tag.ResolutionUnit not in tags:
        tags[Tag.XResolution], tags[Tag.YResolution] = map(float, metadata["dpi"].split())
        tags[Tag.ResolutionUnit] = _INCH
    for tag, key in ((Tag.InterColorProfile, "icc"), (Tag.XMLPacket, "xmp"), (Tag.IPTCNAA, "iptc")):
        if key in metadata:
            tags[tag] = metadata[key]
    return b"".join([tags.tobytes().removeprefix(EXIF_PREFIX), *strips])


def _descriptive(tags: Any) -> Any:
    """Return a little-endian copy of the tags that are about the photograph, not its layout."""
    from PIL.ExifTags import IFD
    from PIL.Image import Exif

    kept = Exif()
    kept.endian = "<"
    scale = [tags.get(tag) for tag in _SCALE_TAGS]
    own_scale = scale[2] not in (None, _INCH) and scale != [1, 1, 1]
    wanted = _DESCRIPTIVE_TAGS + (_SCALE_TAGS if own_scale else ())
    kept.update({tag: tags[tag] for tag in wanted if tag in tags})
    for block in (IFD.Exif, IFD.GPSInfo):
        if block in tags and (entries := tags.get_ifd(block)):
            kept[block] = {tag: value for tag, value in entries.items() if tag != IFD.Interop}
    return kept
