"""Formats that need an optional package."""

from typing import Any

from divnorm.errors import DivnormError


def pillow_heif() -> Any:
    """Return the module that codes HEIC, or say how to install it."""
    try:
        import pillow_heif
    except ImportError as error:
        raise DivnormError("HEIC needs an extra: pip install 'divnorm[heic]'") from error
    return pillow_heif
