"""Figures that need no window, and their bytes."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from divnorm.experiments.photos import Plane
from divnorm.pixels import WHITE

Panel = tuple[str, Plane]
"""A title and a picture in gray levels."""

_DPI = 100
_TITLE_HEIGHT = 36
_GAP = 10
_NARROWEST = 420
"""Pictures are enlarged, or else spaced out, to this width, which their titles need."""


def house_style() -> AbstractContextManager[Any]:
    """Draw the same way whatever the user's matplotlibrc says."""
    plain = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": True}
    return style.context(["default", {"font.size": 12, "axes.titlesize": 13, **plain}])


def canvas(width: int, height: int) -> Figure:
    """Return an empty figure of this many pixels."""
    return Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI, layout="constrained")


def gallery(rows: Sequence[Sequence[Panel]]) -> Figure:
    """Lay pictures out pixel for pixel, because resampling would hide noise and artifacts."""
    shown = [[(title, _enlarged(pixels)) for title, pixels in row] for row in rows]
    cell = _GAP + max(_NARROWEST, *(pixels.shape[1] for row in shown for _, pixels in row))
    heights = [_TITLE_HEIGHT + max(len(pixels) for _, pixels in row) + _GAP for row in shown]
    width, height = cell * max(map(len, shown)), sum(heights)
    figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)
    for row, top in zip(shown, height - np.cumsum([0, *heights]), strict=False):
        for column, (title, pixels) in enumerate(row):
            middle, edge = cell * column + cell // 2, top - _TITLE_HEIGHT
            left, bottom = middle - pixels.shape[1] // 2, edge - len(pixels)
            figure.figimage(pixels, left, bottom, cmap="gray", vmin=0, vmax=WHITE, origin="upper")
            figure.text(middle / width, (edge + 9) / height, title, ha="center", parse_math=False)
    return figure


def encode(figure: Figure, suffix: str = ".png") -> bytes:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # An image's name may be in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format=suffix.removeprefix("."))
    return stream.getvalue()


def _enlarged(pixels: Plane) -> Any:
    zoom = max(1, 512 // max(pixels.shape[:2]))
    return np.rint(pixels.clip(0, WHITE)).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
