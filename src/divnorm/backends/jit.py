"""How Numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first call, with strict floating point, and cache the result on disk."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered and fused, which lets them vectorize.

    NaN and infinity keep their meaning; the last bits depend on the processor.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def bare_kernel(function: Function) -> Function:
    """Like `kernel`, for code that allocates nothing and so need not count references."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Let kernels use this function, which allocates nothing, at no cost per call."""
    register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)
    return function


def _compile(function: Function, **options: object) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no writable folder, kernels compile once per process.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
