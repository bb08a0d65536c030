"""`divnorm compare`."""

import json
from argparse import ArgumentParser, Namespace
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import divnorm as dn
from divnorm import files, scores
from divnorm.cli import jobs
from divnorm.errors import DivnormError
from divnorm.files.picture import rescale
from divnorm.pixels import WHITE

_MAP_WHITE = 4.0
"""The distance that the map shows as white. It is fixed, so that maps can be compared."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="an image")
    parser.add_argument("b", type=Path, metavar="B", help="another of the same size")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--map", type=Path, metavar="FILE", help="write a picture of where they differ"
    )
    jobs.add_overwrite_argument(parser)


def run(args: Namespace) -> None:
    if args.map:
        files.check_target(args.map, overwrite=args.overwrite)
    a, b = _as_seen(args.a), _as_seen(args.b)
    if a.shape[:2] != b.shape[:2]:
        sizes = (f"{image.shape[1]}×{image.shape[0]}" for image in (a, b))
        raise DivnormError(f"{args.a} and {args.b} differ in size: {' and '.join(sizes)}")
    a, b = map(np.array, np.broadcast_arrays(a, b))
    where = dn.distance_map(a, b, data_range=WHITE)
    if args.map:
        shades = rescale((where / _MAP_WHITE).clip(max=1), np.uint8)
        files.write(args.map, files.Picture(shades), overwrite=args.overwrite)
    distance = float(np.sqrt(np.square(where).mean(dtype=float)))
    psnr, ssim = scores.psnr(a, b), scores.ssim(a, b)
    if args.json:
        print(
            json.dumps(
                {"distance": distance, "psnr": psnr if isfinite(psnr) else None, "ssim": ssim}
            )
        )
    else:
        print(f"distance  {distance:.4f}\nPSNR      {psnr:.2f} dB\nSSIM      {ssim:.4f}")


def _as_seen(path: Path) -> NDArray[Any]:
    """Return (H, W, 1 or 3) in sRGB gray levels."""
    picture = files.read(path)
    with files.reporting(path):
        return np.atleast_3d(rescale(files.to_srgb(picture), np.float32) * np.float32(WHITE))
