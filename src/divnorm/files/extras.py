"""Features that need an optional package."""

from importlib import import_module
from typing import Any

from divnorm.errors import DivnormError


def import_extra(module: str, extra: str, feature: str) -> Any:
    """Return a module that comes with one of divnorm's extras, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise DivnormError(
            f'{feature} needs the extra "{extra}": in a clone of divnorm, pip install ".[{extra}]"'
        ) from error
