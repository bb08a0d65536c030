"""A lossy image codec on divisive normalization. docs/dnt-format.md specifies its files."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.codec import container
from divnorm.codec.colour import choose_layout
from divnorm.codec.container import PIXEL_LIMIT
from divnorm.codec.decoder import decode_contents
from divnorm.codec.encoder import Encoder
from divnorm.codec.model import released_model
from divnorm.codec.tuning import TUNINGS
from divnorm.errors import DivnormError
from divnorm.pixels import DataRange, check_image

__all__ = ["decode", "encode", "read_metadata"]

DEFAULT_QUALITY = 75


def encode(
    image: ArrayLike,
    *,
    quality: float | None = None,
    bpp: float | None = None,
    tune: Literal["perceptual", "psnr"] = "perceptual",
    metadata: Mapping[str, bytes] | None = None,
    linear: bool = False,
    channel_axis: int | None = None,
    data_range: DataRange = None,
) -> bytes:
    """Compress an image to the bytes of a .dnt file.

    Parameters
    ----------
    image
        Gray or RGB, with or without alpha, which is kept exactly. Integers of up to 16 bits, or
        floats, which are stored to 16 bits.
    quality
        From 0 to 100; 75 unless `bpp` is given. From 90 up, photographs look like the original.
    bpp
        The size of the whole file in bits per pixel, instead of `quality`. It is met within 3%,
        unless even the finest quantizer needs less.
    tune
        "perceptual" quantizes more coarsely where contrast masks the error. "psnr" minimizes the
        squared error.
    metadata
        Kept as it is, for `read_metadata`. The command and the Pillow plugin use the names "icc",
        "exif" and "xmp".
    linear
        Whether the values are proportional to light, as in EXR, rather than encoded for display.
        Their square roots are then compressed, which keeps the shadows clean.
    channel_axis
        The axis of the channels; the last by default.
    data_range
        The value of white, or of (black, white), which `quality` is relative to. By default 0 to 1
        for floats, and for integers as many bits as the data uses. Nothing is clipped to it.

    Examples
    --------
    >>> import divnorm as dn
    >>> from divnorm.samples import photograph
    >>> image = photograph()
    >>> data = dn.encode(image, bpp=0.5)
    >>> round(8 * len(data) / (image.shape[0] * image.shape[1]), 1)
    0.5
    """
    if quality is not None and bpp is not None:
        raise DivnormError("pass quality or bpp, not both")
    quality = DEFAULT_QUALITY if quality is None else quality
    if not (isinstance(quality, Real) and 0 <= quality <= 100):
        raise DivnormError(f"quality must be from 0 to 100, not {quality!r}")
    if bpp is not None and not (isinstance(bpp, Real) and 0 < bpp < math.inf):
        raise DivnormError(f"bpp must be a positive number, not {bpp!r}")
    if tune not in TUNINGS:
        raise DivnormError(f"tune must be 'perceptual' or 'psnr', not {tune!r}")
    array, form = check_image(image, channel_axis=channel_axis, data_range=data_range)
    pixels = form.channels_last(array)
    height, width = pixels.shape[:2]
    container.check_size((height, width))
    layout = choose_layout(array, form, data_range, bool(linear))
    section = container.pack_metadata(metadata or {})
    encoder = Encoder(pixels, layout, section, TUNINGS[tune], released_model())
    coarseness = encoder.tuning.coarseness_at(float(quality))
    if bpp is None:
        return encoder.encode(coarseness)
    return encoder.encode_to_size(round(min(float(bpp), 1e6) * height * width / 8), coarseness)


def decode(
    data: bytes | bytearray | memoryview, *, channel_axis: int = -1, max_pixels: int = PIXEL_LIMIT
) -> NDArray[Any]:
    """Decompress the bytes of a .dnt file to an array of the type that was encoded.

    The pixels are the same on every processor and with any number of threads.

    Parameters
    ----------
    data
        What `encode` returned. Anything truncated or altered raises `DivnormError`.
    channel_axis
        Where to put the channels, if the image had an axis for them.
    max_pixels
        Larger images are refused before any memory is set aside for them.

    Examples
    --------
    >>> import divnorm as dn
    >>> from divnorm.samples import photograph
    >>> image = photograph()
    >>> dn.decode(dn.encode(image)).shape == image.shape
    True
    """
    if channel_axis not in range(-3, 3):
        raise DivnormError(f"channel_axis must be from -3 to 2, not {channel_axis!r}")
    contents = container.unpack(_as_bytes(data), max_pixels)
    pixels = decode_contents(contents, released_model())
    if contents.header.layout.channels:
        return np.moveaxis(pixels, -1, channel_axis)
    return pixels[..., 0]


def read_metadata(data: bytes | bytearray | memoryview) -> dict[str, bytes]:
    """Return the metadata in the bytes of a .dnt file, without decoding the picture.

    Examples
    --------
    >>> read_metadata(encode(np.zeros((1, 1)), metadata={"xmp": b"<x/>"}))
    {'xmp': b'<x/>'}
    """
    return container.unpack_metadata(container.unpack(_as_bytes(data)).metadata)


def _as_bytes(data: object) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise DivnormError(
            f"expected the bytes of a .dnt file, not {type(data).__name__}; "
            "for a file, pass Path(name).read_bytes()"
        )
    return bytes(data)
