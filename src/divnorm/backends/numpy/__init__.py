"""The NumPy back end: `scipy.fft` and threaded Numba kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from divnorm.backends import Array, Step, is_tensor
from divnorm.backends.numpy.cosine import differentiate as differentiate
from divnorm.backends.numpy.cosine import differentiate_adjoint as differentiate_adjoint
from divnorm.backends.numpy.pooling import pool as pool
from divnorm.backends.numpy.relaxation import relax as relax
from divnorm.backends.numpy.window import Floats
from divnorm.backends.threads import parallel_rows

xp: Any = np
fft: Any = scipy.fft

_CHUNK = 1 << 16

# glibc keeps freed memory in proportion to the largest block that it has freed, up to 32 MB. Until
# then each call would fault its temporaries in anew, which costs a third of its time at 512×512.
np.empty(31 << 20, np.uint8)


def constant(values: Array, like: Floats) -> NDArray[Any]:
    array = np.asarray(values.tolist() if is_tensor(values) else values)
    return array.astype(like.dtype, copy=False) if array.dtype.kind == "f" else array


def scatter_add(values: Floats, indices: NDArray[np.intp], size: int) -> Floats:
    return np.bincount(indices, values, size).astype(values.dtype)


def linear(array: Floats, forward: Callable[[Floats], Floats], adjoint: object) -> Floats:
    return forward(array)


def one_step(forward: Callable[..., Step], *arrays: Floats) -> list[Floats]:
    return forward(*arrays).results


def detach(array: Floats) -> Floats:
    return array


def implicit(
    solution: Floats, inputs: object, step: object, solve_adjoint: object, *kept: object
) -> Floats:
    return solution


def pointwise(formula: Callable[..., Floats], *arrays: Floats, reuse: bool = False) -> Floats:
    first = arrays[0]
    if first.size <= _CHUNK:
        return formula(*arrays)
    flat = [array.reshape(-1) for array in arrays]
    out = flat[0] if reuse else np.empty_like(flat[0])

    def run(start: int, stop: int) -> None:
        for at in range(start * _CHUNK, stop * _CHUNK, _CHUNK):
            out[at : at + _CHUNK] = formula(*(array[at : at + _CHUNK] for array in flat))

    parallel_rows(run, -(-first.size // _CHUNK), _CHUNK // 2)
    return out.reshape(first.shape)
