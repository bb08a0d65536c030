"""`divnorm decompress`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser, writes_images=True)


def run(args: Namespace) -> int:
    return jobs.run(args, partial(work, quality=args.quality), suffix=".png", reads=[".dnt"])


def work(source: Path, suffix: str, *, quality: int | None) -> Product:
    picture, size = files.read(source), source.stat().st_size
    height, width = picture.pixels.shape[:2]
    note = f"{width}×{height} from {size:,} bytes, {8 * size / (height * width):.3f} bpp"
    return replace(jobs.image_product(picture, suffix, quality), note=note)
