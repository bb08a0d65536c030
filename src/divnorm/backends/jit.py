"""How Numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first call, with strict floating point, and cache the result on disk."""
    return _compile(function, fastmath=False)


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered and fused, which lets them vectorize.

    NaN and infinity keep their meaning; the last bits depend on the processor.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    # With no writable folder, kernels compile once per process.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
