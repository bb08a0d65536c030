"""`divnorm reproduce`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from divnorm import files
from divnorm.cli import jobs, options
from divnorm.cli.console import say
from divnorm.errors import DivnormError

_FIGURES = range(1, 9)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        type=Path,
        metavar="IMAGE",
        help="files or folders; the first image is the one pictured (default: four built-in ones)",
    )
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to write to"
    )
    parser.add_argument(
        "--figure",
        type=int,
        choices=_FIGURES,
        action="append",
        metavar="N",
        help="run only this figure, from 1 to 8; may be repeated",
    )
    parser.add_argument("--seed", type=int, help="of the noise (default: 0)")
    parser.add_argument(
        "--draws", type=options.count, metavar="N", help="of the noise in Figure 4 (default: 10)"
    )
    jobs.add_overwrite_argument(parser)


def run(args: Namespace) -> None:
    from divnorm.experiments import photos, report
    from divnorm.experiments.study import Study

    if args.seed is not None and args.seed < 0:
        raise DivnormError(f"--seed must not be negative, as {args.seed} is")
    figures = sorted(set(args.figure or _FIGURES))
    for name in report.PAGE, report.NUMBERS, *map(report.figure_name, figures):
        files.check_target(args.output / name, overwrite=args.overwrite)
    if args.inputs:
        sources = jobs.find_sources(args.inputs, files.READABLE, args.output)
        images = list(map(photos.read_for_study, sources))
    else:
        images = photos.all_built_in()

    study = Study(images, **options.given(seed=args.seed, draws=args.draws))
    finished = report.Report(study, figures, say)
    for name, data in finished.files().items():
        files.save(args.output / name, data, overwrite=args.overwrite)
    for number, claim in finished.claims():
        print(f"Figure {number}  {claim.verdict:<20} {claim.claim}")
    say(f"Open {args.output / report.PAGE}")
