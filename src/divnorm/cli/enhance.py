"""`divnorm enhance`."""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import divnorm as dn
from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs, options
from divnorm.depth import used_range


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser, writes_images=True, compares=True)
    parser.add_argument(
        "--gamma",
        type=options.fraction,
        help="from 0 to 1: smaller is stronger, and 1 changes nothing",
    )
    parser.add_argument(
        "--method",
        choices=["pooled", "paper"],
        help="'paper' is the paper's Eq. 15 as written, which is slow (default: pooled)",
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="for --method paper")


def run(args: Namespace) -> int:
    if args.model and args.method != "paper":
        raise dn.DivnormError("--model is for --method paper; pass that too, or leave it out")
    chosen = options.given(gamma=args.gamma, method=args.method, model=jobs.load_model(args.model))
    return jobs.run(args, partial(work, quality=args.quality, **chosen))


def work(
    source: Path, suffix: str, *, quality: int | None, compare: bool = False, **chosen: Any
) -> Product:
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(files.read, source)
        _start_numba()
        before = reading.result()
    space = files.rgb_space(before)
    data_range = None if space and space.is_linear else before.data_range
    pixels = dn.enhance(before.pixels, data_range=data_range, rgb_space=space, **chosen)
    after = files.Picture(pixels, before.metadata)
    pair = [before, after]
    # Instruments fill only part of their type's range, which would be almost black in 8 bits.
    if space is None and pixels.itemsize > 1:
        integers = pixels.dtype.kind != "f"
        shallow = integers and files.WRITABLE[suffix.lower()].dtypes == (np.uint8,)
        if (shallow or compare) and (span := used_range(before.colour) if integers else data_range):
            pair = [files.stretch(picture, *span) for picture in pair]
            after = pair[1] if shallow else after
    return jobs.image_product(after, suffix, quality, pair if compare else None)


def _start_numba() -> None:
    """Do what Numba would do at the first kernel call. It takes longer than decoding a JPEG."""
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target

    with global_compiler_lock:
        cpu_target.target_context.refresh()
