"""`divnorm demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import divnorm as dn
from divnorm import files
from divnorm.cli import jobs
from divnorm.cli.console import say
from divnorm.samples import CREDITS, photograph


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("divnorm-demo.png"),
        metavar="FILE",
        help="the picture to write (default: %(default)s)",
    )
    jobs.add_overwrite_argument(parser)


def run(args: Namespace) -> None:
    before, path = photograph("coffee"), args.output
    pair = files.side_by_side(files.Picture(before), files.Picture(dn.enhance(before)))
    with files.reporting(path):
        data = files.encode(pair, path.suffix)
        if not (path.is_file() and path.read_bytes() == data):  # Running it twice is no error.
            files.save(path, data, overwrite=args.overwrite)
    say(f"{path}: before on the left, after on the right (photograph: {CREDITS['coffee']})")
    say("Now try your own: divnorm enhance photo.jpg -o out.jpg")
