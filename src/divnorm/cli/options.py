"""Option values: their checks, in the form that argparse takes, and their defaults."""

from argparse import ArgumentTypeError
from contextlib import suppress
from typing import Any


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def quality(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100:
        raise ArgumentTypeError(f"expected a whole number from 1 to 100, not {text!r}")
    return int(text)


def fraction(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that the user set, so that the library's defaults are the only ones."""
    return {name: value for name, value in options.items() if value is not None}
