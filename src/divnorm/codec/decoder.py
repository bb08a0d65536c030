"""From a file's contents to pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.codec.colour import to_pixels, unpack_alpha
from divnorm.codec.container import Contents, content_digest, damaged
from divnorm.codec.levels import Stripe, reconstruct, stream_count
from divnorm.codec.model import CodecModel
from divnorm.codec.rangecoder import Reader
from divnorm.codec.wavelet import Planes
from divnorm.errors import DivnormError


def decode_contents(contents: Contents, model: CodecModel) -> NDArray[Any]:
    """Return the picture as (H, W, channels)."""
    header, layout = contents.header, contents.header.layout
    if header.model != model.identity:
        raise DivnormError(f"this .dnt data needs model {header.model:08x}; upgrade divnorm")
    if len(contents.streams) != stream_count(layout.shape):
        raise damaged("the number of its streams does not match its size")
    readers = [Reader(stream) for stream in contents.streams]
    # The system backs this with memory only at the finest level, once the others have passed.
    pixels = np.empty((*layout.shape, max(layout.channels, 1)), layout.dtype)

    def read_stripe(stripe: Stripe) -> None:
        reader = readers[stripe.index]
        for plane in range(layout.planes):
            for orientation in range(3):
                stripe.code(stripe.open_band(plane, orientation), reader)
                if reader.unread < 0:
                    raise damaged("a stream ends too soon")

    def write_rows(rows: slice, planes: Planes) -> None:
        pixels[rows, :, : layout.planes] = to_pixels(planes, layout, header.matrix)

    reconstruct(header, model, read_stripe, write_rows)
    digest = content_digest(contents, [reader.digest for reader in readers])
    if digest != contents.digest or any(reader.unread for reader in readers):
        raise damaged("it decodes to other coefficients than were written")
    if layout.has_alpha:
        pixels[..., -1] = unpack_alpha(contents.alpha, layout)
    return pixels
