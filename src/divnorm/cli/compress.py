"""`divnorm compress`."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import divnorm as dn
from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs, options
from divnorm.pixels import WHITE, black_and_white
from divnorm.scores import psnr_of_error

_ROWS_AT_ONCE = 64


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser)
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--quality",
        type=options.quality,
        metavar="1-100",
        help="from 90 up, photographs look like the original (default: 75)",
    )
    size.add_argument("--bpp", type=_positive, help="the file's size in bits per pixel")
    parser.add_argument(
        "--tune",
        choices=["perceptual", "psnr"],
        help="what to spend the bits on (default: perceptual)",
    )


def run(args: Namespace) -> int:
    chosen = options.given(quality=args.quality, bpp=args.bpp, tune=args.tune)
    return jobs.run(args, partial(work, **chosen), suffix=".dnt")


def work(source: Path, suffix: str, **chosen: Any) -> Product:
    picture = files.read(source)
    if picture.data_range:
        # Quantized against its brightest highlight, the rest of the scene would be lost.
        raise dn.DivnormError("the codec does not take radiance; run `divnorm tonemap` first")
    space = files.rgb_space(picture)
    linear = space is not None and space.is_linear
    data = dn.encode(picture.pixels, metadata=picture.metadata, linear=linear, **chosen)
    height, width = picture.pixels.shape[:2]
    size = f"{len(data):,} bytes, {8 * len(data) / (height * width):.3f} bpp"
    psnr = _psnr(picture, files.Picture(dn.decode(data)))
    return Product(data, f"{size}, PSNR {psnr:.1f} dB" if psnr < math.inf else f"{size}, lossless")


def _psnr(original: files.Picture, decoded: files.Picture) -> float:
    before, after, total = original.colour, decoded.colour, 0.0
    for top in range(0, len(before), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        total += float(np.square(np.subtract(before[rows], after[rows], dtype=np.float32)).sum())
    black, white = black_and_white(before.dtype, None)
    return psnr_of_error(total / before.size * (WHITE / (white - black)) ** 2)


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"expected a positive number, not {text!r}")
