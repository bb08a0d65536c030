"""What the file-to-file commands share: their options, their progress lines and their workers."""

import hashlib
import logging
import pickle
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import divnorm as dn
from divnorm import batch, files
from divnorm.backends.threads import get_threads
from divnorm.cli import options
from divnorm.cli.console import say
from divnorm.errors import DivnormError
from divnorm.files.extras import import_extra

_CONNECT_SECONDS = 10


def add_arguments(
    parser: ArgumentParser, *, writes_images: bool = False, compares: bool = False
) -> None:
    """Add the inputs, -o, --overwrite and --scheduler; for images, --format and --quality too."""
    add_input_arguments(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="PATH", help="a file for one input, or a folder"
    )
    if writes_images:
        parser.add_argument(
            "--format",
            type=lambda text: text.lower().lstrip("."),
            choices=[suffix[1:] for suffix in files.WRITABLE],
            metavar="EXT",
            help="the format of the files written to a folder, such as png",
        )
        parser.add_argument(
            "--quality",
            type=options.quality,
            metavar="1-100",
            help="of lossy formats (default: JPEG 95, AVIF and HEIC 90, WebP and JPEG XL lossless)",
        )
    if compares:
        parser.add_argument(
            "--compare",
            action="store_true",
            help="write a before-and-after JPEG beside each result",
        )
    add_overwrite_argument(parser)


def add_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files or folders")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_overwrite_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")


def run(
    args: Namespace,
    work: batch.Work,
    *,
    suffix: str | None = None,
    reads: Collection[str] = files.READABLE,
) -> int:
    """Apply `work` to the inputs and return the exit status.

    Results in a folder end in `suffix`, unless --format names another; with neither, they keep the
    format of their source. `reads` holds the suffixes to pick from input folders.
    """
    output, compare = Path(args.output), getattr(args, "compare", False)
    if chosen := getattr(args, "format", None):
        suffix = f".{chosen}"
    writes = files.WRITABLE if suffix is None or suffix in files.WRITABLE else [suffix]
    one_file = len(args.inputs) == 1 and not args.inputs[0].is_dir()
    is_folder = output.is_dir() or args.output.endswith(("/", "\\")) or not output.suffix
    journal = None
    if one_file and not is_folder:
        if output.suffix.lower() not in writes:
            raise DivnormError(
                f"{output}: the name must end in {' '.join(writes)}, or / for a folder"
            )
        if chosen and files.WRITABLE[f".{chosen}"] != files.WRITABLE[output.suffix.lower()]:
            raise DivnormError(f"{output}: the name contradicts --format {chosen}")
        jobs = [batch.Job(args.inputs[0], output, compare)]
    else:
        if output.is_file() or (not is_folder and output.suffix.lower() in writes):
            raise DivnormError(f"{output}: several inputs need a folder for their results")
        files.check_folder(output)
        sources = find_sources(args.inputs, reads, output)
        names = batch.name_targets(sources, lambda name: suffix or _own_format(name))
        jobs = [batch.Job(source, output / name, compare) for source, name in names.items()]
        journal = batch.Journal(output, _recipe(work), redo=args.overwrite)

    with workers(args.scheduler) as (executor, window):
        outcomes = batch.run_jobs(
            work, jobs, executor, window=window, overwrite=args.overwrite, journal=journal
        )
        return _report(outcomes, len(jobs))


def image_product(
    picture: files.Picture,
    suffix: str,
    quality: int | None,
    pair: Sequence[files.Picture] | None = None,
) -> batch.Product:
    """Encode a job's result and, given a before-and-after `pair`, a comparison of the two."""
    comparison = files.encode(files.side_by_side(*pair), ".jpg") if pair else None
    return batch.Product(files.encode(picture, suffix, quality=quality), comparison=comparison)


def load_model(path: Path | None) -> "dn.Model | None":
    if path is None:
        return None
    with files.reporting(path):
        return dn.Model.load(path)


def find_sources(
    inputs: list[Path], reads: Collection[str], output: Path | None = None
) -> dict[Path, Path]:
    """Like `batch.find_sources`, but finding nothing is an error."""
    if sources := batch.find_sources(inputs, reads, output):
        return sources
    raise DivnormError(f"{', '.join(map(str, inputs))}: no {' '.join(sorted(reads))} files there")


@contextmanager
def workers(scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """Yield an executor, local or on a Dask cluster, and how many jobs to hand it at a time."""
    if scheduler is None:
        # Each job uses every thread for its arithmetic. A second fills the gaps left by decoding
        # and encoding; more would only multiply the memory.
        width = min(2, get_threads())
        pool = ThreadPoolExecutor(width)
        yield pool, width
        pool.shutdown()  # Not on errors: Ctrl-C must not wait for the jobs under way.
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We report failures.
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DivnormError(f"no Dask scheduler answers at {scheduler} ({error})") from error
    with client:
        slots = sum(client.nthreads().values())
        if not slots:
            say(f"Waiting for workers to join {scheduler}")
        yield client.get_executor(pure=False), max(32, 2 * slots)


def _own_format(name: Path) -> str:
    return name.suffix if name.suffix.lower() in files.WRITABLE else ".png"


def _recipe(work: batch.Work) -> bytes:
    from importlib.metadata import version

    return hashlib.sha256(pickle.dumps((version("divnorm"), work))).digest()


def _report(outcomes: Iterator[batch.Outcome], total: int) -> int:
    tally: Counter[str] = Counter()
    for number, outcome in enumerate(outcomes, start=1):
        tally["failed" if outcome.error else "already done" if outcome.skipped else "written"] += 1
        step = f"[{number}/{total}] " if total > 1 else ""
        if outcome.error:
            say(f"{step}divnorm: {outcome.error}")
        elif not outcome.skipped:
            targets = ", ".join(map(str, outcome.job.targets))
            say(f"{step}{outcome.job.source} -> {targets}  {outcome.note}".rstrip())
    if total > 1 or tally["already done"]:
        say(", ".join(f"{number} {state}" for state, number in tally.items() if number))
    return 1 if tally["failed"] else 0
