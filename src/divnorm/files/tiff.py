"""TIFF, whose EXIF shares one directory with the layout of its pixels."""

from pathlib import Path
from typing import Any

from divnorm.errors import DivnormError
from divnorm.files.exif import EXIF_PREFIX
from divnorm.files.picture import Picture

# Description, make, model, software, date, artist, rating and copyright.
_DESCRIPTIVE_TAGS = (270, 271, 272, 305, 306, 315, 18246, 33432)
_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA = 1, 2


def read_tiff_metadata(path: Path) -> tuple[bytes | None, bytes | None, bool]:
    """Return a TIFF's EXIF, its XMP and whether its alpha is premultiplied."""
    from PIL.ExifTags import Base as Tag
    from PIL.Image import Exif

    tags = Exif()
    with path.open("rb") as stream:
        header = stream.read(16)
        if header.startswith(b"MM\0+"):
            return None, None, False  # Pillow cannot read a big-endian BigTIFF's directory.
        tags.endian, tags.bigtiff = "<" if header[0] == ord("I") else ">", header[2] == ord("+")
        first = header[8:] if tags.bigtiff else header[4:8]
        tags.load_from_fp(stream, int.from_bytes(first, "little" if tags.endian == "<" else "big"))
        exif = _descriptive(tags)
    xmp = tags.get(Tag.XMLPacket)
    return (
        exif.tobytes() if exif else None,
        xmp if isinstance(xmp, bytes) else None,
        tags.get(Tag.ExtraSamples) == _ASSOCIATED_ALPHA,
    )


def encode_tiff(picture: Picture, quality: int | None) -> bytes:
    """Return an uncompressed TIFF of any sample type."""
    from PIL.ExifTags import Base as Tag
    from PIL.Image import Exif

    pixels, metadata = picture.pixels, picture.metadata
    if pixels.nbytes > 4_200_000_000:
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
            Tag.Compression: 1,
            Tag.PhotometricInterpretation: 1 if picture.is_gray else 2,
            Tag.StripOffsets: 0,  # Pillow counts from the end of the directory.
            Tag.SamplesPerPixel: channels,
            Tag.RowsPerStrip: height,
            Tag.StripByteCounts: pixels.nbytes,
            Tag.SampleFormat: (" uif".index(pixels.dtype.kind),) * channels,
        }
    )
    if picture.alpha is not None:
        tags[Tag.ExtraSamples] = _UNASSOCIATED_ALPHA
    if "dpi" in metadata:
        tags[Tag.XResolution], tags[Tag.YResolution] = map(float, metadata["dpi"].split())
        tags[Tag.ResolutionUnit] = 2
    for tag, key in ((Tag.InterColorProfile, "icc"), (Tag.XMLPacket, "xmp")):
        if key in metadata:
            tags[tag] = metadata[key]
    samples = pixels.astype(pixels.dtype.newbyteorder("<"), order="C", copy=False)
    return b"".join([tags.tobytes().removeprefix(EXIF_PREFIX), samples.data])


def _descriptive(tags: Any) -> Any:
    """Return a little-endian copy of the tags that are about the photograph, not its layout."""
    from PIL.ExifTags import IFD
    from PIL.Image import Exif

    kept = Exif()
    kept.endian = "<"
    kept.update({tag: tags[tag] for tag in _DESCRIPTIVE_TAGS if tag in tags})
    for block in (IFD.Exif, IFD.GPSInfo):
        if block in tags and (entries := tags.get_ifd(block)):
            kept[block] = {tag: value for tag, value in entries.items() if tag != IFD.Interop}
    return kept
