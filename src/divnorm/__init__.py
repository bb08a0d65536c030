"""Invertible divisive normalization of images (Lyu & Simoncelli, 2007)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from divnorm.backends.threads import get_threads as get_threads
    from divnorm.backends.threads import set_threads as set_threads
    from divnorm.errors import DivnormError as DivnormError

# Names load on first use, so that `divnorm --help` pays for neither NumPy nor Numba.
_HOMES = {
    "DivnormError": "errors",
    "get_threads": "backends.threads",
    "set_threads": "backends.threads",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'divnorm' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"divnorm.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
