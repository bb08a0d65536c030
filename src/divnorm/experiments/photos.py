"""Images in the form that the experiments take."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from divnorm import files, samples
from divnorm.errors import DivnormError
from divnorm.pixels import check_image

Plane = NDArray[np.floating[Any]]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SMALLEST_SIDE = 64
_MOST_PIXELS = 768 * 512
_LEAST_SPREAD = 0.25


@dataclass(frozen=True, eq=False)
class Photo:
    """An image in sRGB gray levels, as float32 of shape (H, W) or (H, W, 3)."""

    name: str
    pixels: Plane
    note: str = ""
    """Its credit, or how it was reduced."""

    @cached_property
    def gray(self) -> Plane:
        return luma(self.pixels)


def luma(pixels: Plane) -> Plane:
    return pixels if pixels.ndim == 2 else pixels @ _LUMA


def built_in(name: str) -> Photo:
    return Photo(name, samples.photograph(name).astype(np.float32), samples.CREDITS[name])


def all_built_in() -> list[Photo]:
    """Return the built-in photographs, starting with one that has the paper's size."""
    return [built_in(name) for name in sorted(samples.CREDITS, key=lambda name: name != "camera")]


def read(path: Path, most_pixels: int = _MOST_PIXELS) -> Photo:
    """Read an image as it is displayed, reduced by a whole factor if it has more pixels."""
    picture = files.read(path)
    with files.reporting(path):
        shown = files.Picture(files.to_srgb(picture))
        pixels, form = check_image(shown.pixels, data_range=shown.data_range)
    height, width = pixels.shape[:2]
    factor = int(np.ceil(np.sqrt(height * width / most_pixels)))
    planes = [
        np.asarray(Image.fromarray(plane.astype(np.float32)).reduce(factor))
        for plane in np.moveaxis(np.atleast_3d(pixels), -1, 0)
    ]
    if all(np.array_equal(plane, planes[0]) for plane in planes[1:]):
        reduced = planes[0]
    else:
        reduced = np.dstack(planes)
    name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in path.name)
    note = f"reduced from {width}×{height}" if factor > 1 else ""
    return Photo(name, (reduced - form.black) / form.gray_level, note)


def read_for_study(path: Path) -> Photo:
    """Like `read`, but refuse an image that has no statistics to speak of."""
    photo = read(path)
    height, width = photo.gray.shape
    with files.reporting(path):
        if min(height, width) < _SMALLEST_SIDE:
            size = f"{width}×{height}" + (f" ({photo.note})" if photo.note else "")
            raise DivnormError(f"is {size}; the experiments need {_SMALLEST_SIDE} pixels a side")
        if min(photo.gray.std(axis).max() for axis in (0, 1)) < _LEAST_SPREAD:
            raise DivnormError("is flat down or across; the experiments need a photograph")
    return photo


def busiest_square(image: Plane, side: int) -> tuple[slice, slice]:
    """Return where a square of at most this side holds the most detail, on a coarse grid."""
    side = min(side, *image.shape)
    slopes = np.hypot(*np.gradient(image))
    tops, lefts = (np.linspace(0, size - side, 9).astype(int) for size in image.shape)
    squares = (np.s_[top : top + side, left : left + side] for top in tops for left in lefts)
    return max(squares, key=lambda square: float(slopes[square].sum()))
