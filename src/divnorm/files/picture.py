"""An image as a file holds it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.pixels import GREATEST_FLOAT, LEAST_FLOAT, black_and_white

TEXTS = (
    "Title",
    "Author",
    "Description",
    "Copyright",
    "Creation Time",
    "Source",
    "Disclaimer",
    "Warning",
    "Comment",
)
"""The keywords of PNG that are about the picture. The last is also JPEG's comment."""


@dataclass(frozen=True)
class Picture:
    """Pixels, and the metadata that travels with them.

    Attributes
    ----------
    pixels
        Upright, shaped (H, W) or (H, W, 2 to 4). Alpha comes last and is not premultiplied.
    metadata
        Any of "icc" (a colour profile; without one, sRGB), "exif" (from its TIFF header on),
        "xmp", "cicp" (the four ITU-T H.273 codes of a PQ or HLG image), "dpi" (b"300 300"),
        "iptc" (IIM records) and the keys in `TEXTS` (UTF-8).
    """

    pixels: NDArray[Any]
    metadata: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_gray(self) -> bool:
        return self.pixels.ndim == 2 or self.pixels.shape[2] < 3

    @property
    def colour(self) -> NDArray[Any]:
        """A view of the pixels without alpha, as (H, W, 1 or 3)."""
        return np.atleast_3d(self.pixels)[..., : 1 if self.is_gray else 3]

    @property
    def alpha(self) -> NDArray[Any] | None:
        """A view of the alpha channel, as (H, W, 1), if there is one."""
        return self.pixels[..., -1:] if self.pixels.shape[2:] in ((2,), (4,)) else None

    @property
    def data_range(self) -> tuple[float, float] | None:
        """The `data_range` of floats that run far outside 0 to 1, as radiance does; else None."""
        if self.pixels.dtype.kind != "f":
            return None
        low, high = float(self.colour.min()), float(self.colour.max())
        if (low < LEAST_FLOAT or high > GREATEST_FLOAT) and np.isfinite([low, high]).all():
            return (low if low < LEAST_FLOAT else 0.0), max(high, 1.0)
        return None


def stack(colour: NDArray[Any], alpha: NDArray[Any] | None) -> NDArray[Any]:
    """Join `Picture.colour` and `Picture.alpha` into pixels of the colour's type."""
    if alpha is not None:
        return np.concatenate([colour, rescale(alpha, colour.dtype)], axis=-1)
    return colour[..., 0] if colour.shape[-1] == 1 else colour


def rescale(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Convert to another type, black to black and white to white."""
    dtype = np.dtype(dtype)
    if values.dtype == dtype:
        return values
    old_black, old_white = black_and_white(values.dtype, None)
    black, white = black_and_white(dtype, None)
    scaled = values.astype(np.result_type(values.dtype, dtype, np.float32))
    scaled -= old_black
    scaled *= (white - black) / (old_white - old_black)
    scaled += black
    if dtype.kind != "f":
        np.rint(scaled.clip(black, white, out=scaled), out=scaled)
    return scaled.astype(dtype, copy=False)


def stretch(picture: Picture, black: float, white: float) -> Picture:
    """Return the picture in 8 bits, with these values as its black and white."""
    colour = (picture.colour - np.float32(black)) / np.float32(white - black)
    return Picture(stack(rescale(colour, np.uint8), picture.alpha), picture.metadata)


def flatten(picture: Picture) -> Picture:
    """Lay a picture that has alpha over white."""
    if picture.alpha is None:
        return picture
    colour = 1 + (rescale(picture.colour, np.float32) - 1) * rescale(picture.alpha, np.float32)
    return Picture(stack(rescale(colour, picture.pixels.dtype), None), picture.metadata)


def unpremultiply(pixels: NDArray[Any]) -> NDArray[Any]:
    """Divide the colour by the alpha, which is the last channel."""
    colour, alpha = rescale(pixels[..., :-1], np.float32), rescale(pixels[..., -1:], np.float32)
    return stack(rescale(colour / np.where(alpha > 0, alpha, 1), pixels.dtype), pixels[..., -1:])


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Turn pixels as their EXIF orientation, 1 to 8, asks."""
    if orientation not in range(2, 9):
        return pixels
    height, width = pixels.shape[:2]
    # Moving whole pixels as single items is several times faster than moving their channels.
    items = pixels.reshape(height, width, -1)
    items = np.ascontiguousarray(items).view(f"V{items.shape[2] * items.itemsize}")
    if orientation >= 5:
        items = items.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        items = items[::-1]
    if orientation in (2, 3, 6, 7):
        items = items[:, ::-1]
    return items.copy().view(pixels.dtype).reshape(items.shape[:2] + pixels.shape[2:])
