"""`divnorm transform`."""

import io
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import divnorm as dn
from divnorm import files
from divnorm.batch import Product
from divnorm.cli import jobs, options


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_arguments(parser)
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model from `divnorm fit`")


def run(args: Namespace) -> int:
    chosen = options.given(model=jobs.load_model(args.model))
    return jobs.run(args, partial(work, **chosen), suffix=".npz")


def work(source: Path, suffix: str, **chosen: Any) -> Product:
    picture, stream = files.read(source), io.BytesIO()
    coefficients = dn.transform(picture.pixels, data_range=picture.data_range, **chosen)
    replace(coefficients, metadata=picture.metadata).save(stream)
    return Product(stream.getvalue())
