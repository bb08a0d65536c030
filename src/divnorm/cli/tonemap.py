"""`divnorm tonemap`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import divnorm as dn
from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs, options


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser, writes_images=True, compares=True)
    parser.add_argument(
        "--gamma", type=options.fraction, help="from 0 to 1: smaller compresses the range more"
    )


def run(args: Namespace) -> int:
    chosen = options.given(gamma=args.gamma)
    job = partial(work, quality=args.quality, **chosen)
    return jobs.run(args, job, suffix=".jpg")


def work(
    source: Path, suffix: str, *, quality: int | None, compare: bool = False, **chosen: Any
) -> Product:
    before = files.to_radiance(files.read(source))
    metadata = {key: data for key, data in before.metadata.items() if key != "icc"}
    after = files.Picture(dn.tonemap(before.pixels, **chosen), metadata)
    after = files.to_depth(after, [np.uint16])
    return jobs.image_product(after, suffix, quality, (before, after) if compare else None)
