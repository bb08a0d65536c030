"""`divnorm inverse`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import divnorm as dn
from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser, writes_images=True)
    parser.add_argument(
        "--near",
        type=Path,
        metavar="IMAGE",
        help="the original image, to anchor coefficients that were edited",
    )


def run(args: Namespace) -> int:
    near = args.near and files.read(args.near)
    job = partial(work, near=near, quality=args.quality)
    return jobs.run(args, job, suffix=".tif", reads=[".npz"])


def work(source: Path, suffix: str, *, near: files.Picture | None, quality: int | None) -> Product:
    coefficients = dn.Coefficients.load(source)
    pixels = dn.inverse(coefficients, near=None if near is None else near.pixels)
    return jobs.image_product(files.Picture(pixels, coefficients.metadata), suffix, quality)
