"""`divnorm inspect`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import divnorm as dn
from divnorm import files
from divnorm.cli import jobs
from divnorm.cli.console import say

_FORMATS = ".png", ".jpg", ".pdf", ".svg"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"a {', '.join(_FORMATS)} file (default: NAME.inspect.png, in the current folder)",
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model from `divnorm fit`")
    parser.add_argument(
        "--level", type=int, metavar="N", help="to show large; 0 is the finest (default: what fits)"
    )
    parser.add_argument(
        "--orientation", type=int, default=0, metavar="N", help="to show large (default: 0)"
    )
    jobs.add_overwrite_argument(parser)


def run(args: Namespace) -> None:
    from divnorm.experiments import drawing, overview, photos

    target = args.output or Path(f"{args.image.stem}.inspect.png")
    if (suffix := target.suffix.lower()) not in _FORMATS:
        raise dn.DivnormError(f"{target}: the name must end in one of {', '.join(_FORMATS)}")
    files.check_target(target, overwrite=args.overwrite)
    model = jobs.load_model(args.model) or dn.Model.default()
    photo = photos.read(args.image, overview.MOST_PIXELS)
    with files.reporting(args.image), drawing.house_style():
        data = drawing.encode(overview.overview(photo, model, args.level, args.orientation), suffix)
    files.save(target, data, overwrite=args.overwrite)
    say(f"{target}: the bands, σ map, histograms and weights of {args.image}")
