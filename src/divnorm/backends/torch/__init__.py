"""The PyTorch back end. CPU tensors run on NumPy's kernels, others on plain PyTorch."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from divnorm.backends import Step
from divnorm.backends import numpy as numpy_ops
from divnorm.backends.derivatives import Derivatives
from divnorm.backends.stencil import Solution, Stencil, System
from divnorm.backends.torch import gradients, on_cpu
from divnorm.backends.torch.constants import constant as constant
from divnorm.backends.torch.gradients import Map, apply, primitive

xp: Any = torch
fft: Any = torch.fft


def scatter_add(values: Tensor, indices: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).index_add(0, indices, values)


def linear(array: Tensor, forward: Callable[[Any], Any], adjoint: Callable[[Any], Any]) -> Tensor:
    def through_numpy(function: Callable[[Any], Any]) -> Map:
        return lambda values: on_cpu.on_tensors(function)(values).to(values.device)

    return apply(gradients.Linear, array, through_numpy(forward), through_numpy(adjoint))


def pointwise(formula: Callable[..., Tensor], *arrays: Tensor, reuse: bool = False) -> Tensor:
    if _recorded(arrays) or not gradients.uses_numpy(arrays[0]):
        return formula(*arrays)
    with np.errstate(all="ignore"):  # Silent, as PyTorch is.
        return on_cpu.on_tensors(numpy_ops.pointwise)(formula, *arrays)


def differentiate(spectrum: Tensor, derivatives: Derivatives) -> Tensor:
    return apply(gradients.Linear, spectrum, *_derivative_maps(derivatives))


def differentiate_adjoint(bands: Tensor, derivatives: Derivatives) -> Tensor:
    return apply(gradients.Linear, bands, *_derivative_maps(derivatives)[::-1])


def pool(
    stencil: Stencil, bands: Tensor, *, squared: bool = False, base: Tensor | None = None
) -> Tensor:
    return apply(gradients.Pool, stencil.weights, bands, base, stencil, squared)


def one_step(forward: Callable[..., Step], *arrays: Tensor) -> list[Tensor]:
    if not gradients.uses_numpy(arrays[0]):
        return forward(*arrays).results
    return list(apply(gradients.OneStep, forward, *arrays))


def relax(system: System, tolerance: float, amplitude: float = 0) -> Solution | None:
    if not gradients.uses_numpy(system.base):
        return None
    found = numpy_ops.relax(on_cpu.to_numpy(system), tolerance, amplitude)
    return found and found._replace(value=torch.from_numpy(found.value))


def detach(array: Tensor) -> Tensor:
    return array.detach()


def implicit(
    solution: Tensor,
    inputs: list[Tensor],
    step: Callable[[], Tensor],
    solve_adjoint: Callable[..., Tensor],
    *kept: Tensor,
) -> Tensor:
    if not _recorded(inputs):
        return solution
    return apply(gradients.Implicit, step(), solution, solve_adjoint, *kept)


def _recorded(tensors: Iterable[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _derivative_maps(derivatives: Derivatives) -> tuple[Map, Map]:
    return (
        lambda spectrum: primitive("differentiate", spectrum, spectrum, derivatives),
        lambda bands: primitive("differentiate_adjoint", bands, bands, derivatives),
    )
