"""The `divnorm` command.

Each command is a module with `add_arguments(parser)` and `run(args)`, which returns an exit status
or None. Only the chosen one is imported, so that `divnorm --help` loads no library.
"""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from divnorm.cli.console import announce_compilation, say
from divnorm.cli.options import count
from divnorm.errors import DivnormError

COMMANDS = {
    "demo": "enhance a built-in photograph and write a before-and-after picture",
    "enhance": "raise the local contrast of photographs, without halos",
    "tonemap": "turn high-dynamic-range images into pictures for a display",
    "compress": "compress images to .dnt files",
    "decompress": "turn .dnt files back into images",
    "compare": "measure how different two images look",
    "transform": "write the normalized coefficients of images to .npz files",
    "inverse": "turn normalized coefficients back into images",
    "fit": "fit a model to images",
    "inspect": "plot the bands, local contrast and histograms of an image",
    "reproduce": "run the paper's experiments and write a report",
}


def main() -> NoReturn:
    """Run the command line as a process of its own."""
    # Importing Numba makes half a million objects and little garbage: sweeping them is wasted time.
    gc.set_threshold(200_000)
    warnings.filterwarnings("ignore", module="PIL")  # About odd metadata that we do without.
    # These libraries read their thread counts when they load.
    if "threads" in (early := _shared_options().parse_known_args()[0]):
        for library in ("OMP_NUM", "OPENBLAS_NUM", "OPENIMAGEIO"):
            os.environ[f"{library}_THREADS"] = str(early.threads)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        say("divnorm: interrupted")
        status = 130
    # Every file is closed by now. An ordinary exit would spend a tenth of a second taking Numba
    # apart, and after Ctrl-C it would wait for the jobs under way.
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command, such as `["enhance", "in.jpg", "-o", "out.jpg"]`; return its exit status."""
    try:
        args = _parser(arguments).parse_args(arguments)
        from divnorm.backends.threads import set_threads

        if "threads" in args:
            set_threads(args.threads)
        with announce_compilation():
            return args.run(args) or 0
    except DivnormError as error:
        say(f"divnorm: {error}")
    except OSError as error:
        say(
            f"divnorm: {error.filename}: {error.strerror}"
            if error.filename
            else f"divnorm: {error}"
        )
    except MemoryError:
        say("divnorm: not enough memory")
    return 1


def _shared_options() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser("divnorm", add_help=False, allow_abbrev=False)
    shared.add_argument(
        "--threads",
        type=count,
        default=argparse.SUPPRESS,
        metavar="N",
        help="threads to compute on (default: one per core)",
    )
    return shared


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    shared = _shared_options()
    parser = argparse.ArgumentParser(
        "divnorm", description="Invertible divisive normalization of images.", parents=[shared]
    )
    if "--version" in arguments:
        from importlib.metadata import version

        parser.version = f"divnorm {version('divnorm')}"  # type: ignore[attr-defined]
    parser.add_argument("--version", action="version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = next((word for word in arguments if word in COMMANDS), None)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, parents=[shared])
        if name == chosen:
            module = import_module(f"divnorm.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
