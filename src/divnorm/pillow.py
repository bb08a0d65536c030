"""Importing this module teaches Pillow to open and save .dnt files.

`save` takes `quality`, `bpp` and `tune` as `divnorm.encode` does. It also takes `icc_profile`,
`exif`, `xmp` and `dpi`, which default to those in the image's `info`. As with JPEG, the EXIF
orientation is kept as a tag, for `PIL.ImageOps.exif_transpose` to apply.

Examples
--------
>>> import io
>>> import divnorm.pillow
>>> stream = io.BytesIO()
>>> Image.new("RGB", (40, 30), "teal").save(stream, "DNT", quality=80)
>>> Image.open(stream).getpixel((0, 0))
(0, 128, 128)
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from divnorm import codec
from divnorm.codec import container
from divnorm.errors import DivnormError
from divnorm.files.exif import EXIF_PREFIX
from divnorm.files.picture import rescale
from divnorm.pixels import GREATEST_FLOAT

_EIGHT_BIT_MODES = ("L", "L", "LA", "RGB", "RGBA")
_GRAY_MODES = {
    "bool": "1",
    "uint16": "I;16",
    "int16": "I",
    "int32": "I",
    "float32": "F",
    "float64": "F",
}
_INFO_NAMES = {"icc": "icc_profile", "exif": "exif", "xmp": "xmp"}


class DntImageFile(ImageFile.ImageFile):
    """A .dnt file. Pillow has no mode for 16-bit colour, so that opens as 8 bits, as in PNG."""

    format = "DNT"
    format_description = "divnorm image"

    def _open(self) -> None:
        assert self.fp is not None
        with _as_os_error():
            contents = container.unpack(self.fp.read())
            metadata = container.unpack_metadata(contents.metadata)
        layout = contents.header.layout
        self._size, self._mode = layout.shape[::-1], _EIGHT_BIT_MODES[layout.channels]
        if layout.channels < 2:
            self._mode = _GRAY_MODES.get(layout.dtype.name, "L")
        self.info |= {name: metadata[key] for key, name in _INFO_NAMES.items() if key in metadata}
        if "exif" in self.info:
            self.info["exif"] = EXIF_PREFIX + self.info["exif"]
        with suppress(KeyError, ValueError):
            across, down = map(float, metadata["dpi"].split())
            self.info["dpi"] = across, down
        self.tile = [ImageFile._Tile("DNT", (0, 0, *self.size), 0, None)]


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        assert self.fd is not None
        with _as_os_error():
            data = self.fd.read()
            pixels, layout = codec.decode(data), container.unpack(data).header.layout
        if self.mode in _EIGHT_BIT_MODES:
            if (
                pixels.dtype.name != "uint16"
                and pixels.itemsize > 1
                and layout.white > GREATEST_FLOAT
            ):
                # The type does not say what white is, as in int64 or floats up to 255.
                pixels = (pixels - layout.black) / (layout.white - layout.black)
            pixels = rescale(pixels, np.uint8)
        if pixels.shape[2:] == (1,):
            pixels = pixels[..., 0]
        self.set_as_raw(Image.fromarray(pixels).tobytes())
        return -1, 0


def _save(image: Image.Image, stream: IO[bytes], filename: str | bytes) -> None:
    options = image.info | image.encoderinfo
    if isinstance(options.get("exif"), Image.Exif):
        options["exif"] = options["exif"].tobytes()
    if isinstance(options.get("xmp"), str):
        options["xmp"] = options["xmp"].encode()
    metadata = {key: options[name] for key, name in _INFO_NAMES.items() if options.get(name)}
    if "exif" in metadata:
        metadata["exif"] = metadata["exif"].removeprefix(EXIF_PREFIX)
    if options.get("dpi"):
        metadata["dpi"] = b"%.9g %.9g" % tuple(map(float, options["dpi"]))
    chosen = {k: v for k, v in image.encoderinfo.items() if k in ("quality", "bpp", "tune")}
    stream.write(codec.encode(_pixels(image), metadata=metadata, **chosen, **_range(image)))


def _pixels(image: Image.Image) -> NDArray[Any]:
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif image.mode in ("1", "L", "RGB") and image.has_transparency_data:
        image = image.convert("RGBA" if image.mode == "RGB" else "LA")
    if image.mode not in (*_EIGHT_BIT_MODES, *_GRAY_MODES.values(), "I;16B", "I;16L"):
        raise OSError(f"cannot write mode {image.mode} as DNT; convert it to RGB first")
    return np.asarray(image)


def _range(image: Image.Image) -> dict[str, Any]:
    """Pillow's floats have no fixed white, and are mostly on the 8-bit scale."""
    eight_bit = image.mode == "F" and np.asarray(image).max() > GREATEST_FLOAT
    return {"data_range": 255} if eight_bit else {}


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Pillow's callers expect OSError for a bad file."""
    try:
        yield
    except DivnormError as error:
        raise OSError(str(error)) from error


Image.register_open("DNT", DntImageFile, lambda prefix: prefix.startswith(container.MAGIC))
Image.register_decoder("DNT", _Decoder)
Image.register_save("DNT", _save)
Image.register_extension("DNT", ".dnt")
Image.register_mime("DNT", "image/x-divnorm")
