"""`divnorm fit`."""

import io
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from typing import Any

from divnorm import batch, files
from divnorm.cli import jobs, options
from divnorm.cli.console import say


def add_arguments(parser: ArgumentParser) -> None:
    jobs.add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="FILE", help="such as model.npz"
    )
    parser.add_argument(
        "--unconstrained",
        action="store_true",
        help="the paper's Eq. 4 alone: for statistics, but slow to invert and unfit for editing",
    )
    parser.add_argument(
        "--tiles", type=options.count, metavar="N", help="how many 128×128 squares to fit on"
    )
    jobs.add_overwrite_argument(parser)


def run(args: Namespace) -> int:
    from divnorm.model.fit import fit_samples

    files.check_target(args.output, overwrite=args.overwrite)
    sources, chosen = (
        jobs.find_sources(args.inputs, files.READABLE),
        options.given(tiles=args.tiles),
    )
    used: list[Path] = []

    def samples() -> Iterator[Any]:
        with jobs.workers(args.scheduler) as (executor, window):

            def submit(source: Path) -> Future[Any]:
                return executor.submit(sample, source.absolute(), **chosen)

            # In order, so that the model does not depend on which worker is quickest.
            finished = batch.as_finished(submit, sources, window, in_order=True)
            for number, (source, future) in enumerate(finished, start=1):
                step = f"[{number}/{len(sources)}] " if len(sources) > 1 else ""
                try:
                    tiles = future.result()
                except Exception as error:
                    say(f"{step}divnorm: {batch.explain(source, error)}")
                    continue
                say(f"{step}{source}")
                used.append(source)
                yield tiles

    readable = samples()
    if (first := next(readable, None)) is None:
        return 1  # Each file's line has said why.
    model = fit_samples(chain([first], readable), constrained=not args.unconstrained, **chosen)
    stream = io.BytesIO()
    model.save(stream)
    files.save(args.output, stream.getvalue(), overwrite=args.overwrite)
    say(f"{args.output}: fitted to {len(used)} of {len(sources)} images")
    return 0 if len(used) == len(sources) else 1


def sample(source: Path, **chosen: Any) -> Any:
    from divnorm.model.fit import sample_image

    picture = files.read(source)
    return sample_image(picture.pixels, data_range=picture.data_range, **chosen)
