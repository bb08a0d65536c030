"""The primitive operations on CPU tensors: NumPy's kernels, on the same memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from divnorm.backends import numpy as numpy_ops
from divnorm.backends.numpy import pooling
from divnorm.backends.stencil import Stencil, System


def to_numpy(value: Any) -> Any:
    if isinstance(value, Stencil | System):
        return type(value)(*map(to_numpy, value))
    return value.numpy(force=True) if isinstance(value, Tensor) else value


def on_tensors(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def call(*arguments: Any, **options: Any) -> Tensor:
        options = {name: to_numpy(value) for name, value in options.items()}
        return torch.from_numpy(function(*map(to_numpy, arguments), **options))

    return call


differentiate = on_tensors(numpy_ops.differentiate)
differentiate_adjoint = on_tensors(numpy_ops.differentiate_adjoint)
pool = on_tensors(pooling.pool)
correlate = on_tensors(pooling.correlate)
halve = on_tensors(pooling.halve)
