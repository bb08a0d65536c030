"""NumPy tables as tensors, copied to a device only once."""

import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

_copies: dict[tuple[int, torch.device, torch.dtype | None], Tensor] = {}


def constant(values: Any, like: Tensor) -> Tensor:
    if isinstance(values, Tensor):
        return values.to(like.device, like.dtype if values.is_floating_point() else None)
    array = np.asarray(values)
    dtype = {"f": like.dtype, "c": like.dtype.to_complex()}.get(array.dtype.kind)
    if not array.ndim:
        return torch.full((), array.item(), dtype=dtype, device=like.device)
    if array.flags.writeable:
        return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype, device=like.device)
    key = id(array), like.device, dtype
    if key not in _copies:
        # A tensor made in inference mode could never take part in a later backward pass.
        with torch.inference_mode(False):
            _copies[key] = torch.tensor(array, dtype=dtype, device=like.device)
        weakref.finalize(array, _copies.pop, key, None)
    return _copies[key]
