"""The derivative rules of the primitive operations, whichever device carries them out."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.functional import vjp

from divnorm.backends.stencil import Stencil
from divnorm.backends.torch import on_cpu, on_device

Map = Callable[[Tensor], Tensor]


def primitive(name: str, like: Tensor, *arguments: Any, **options: Any) -> Tensor:
    """Run an operation on the device of `like`, at full precision even under autocast."""
    device = like.device.type
    operation = getattr(on_cpu if uses_numpy(like) else on_device, name)
    casts = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    with torch.autocast(device, enabled=False) if casts else nullcontext():
        result: Tensor = operation(*arguments, **options)
    return result


def uses_numpy(like: Tensor) -> bool:
    return like.device.type == "cpu"


def apply(rule: type[Function], *arguments: Any) -> Tensor:
    result: Tensor = rule.apply(*arguments)  # type: ignore[no-untyped-call]
    return result


class Linear(Function):
    @staticmethod
    def forward(context: Any, values: Tensor, forward: Map, adjoint: Map) -> Tensor:
        context.maps = adjoint, forward
        return _owned(forward(values))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return apply(Linear, gradient, *context.maps), None, None


class Pool(Function):
    @staticmethod
    def forward(
        context: Any,
        weights: Tensor,
        bands: Tensor,
        base: Tensor | None,
        stencil: Stencil,
        squared: bool,
    ) -> Tensor:
        context.stencil, context.squared = stencil._replace(weights=None), squared
        context.save_for_backward(weights, bands if squared or weights.requires_grad else None)
        return _owned(primitive("pool", bands, stencil, bands, squared=squared, base=base))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, bands = context.saved_tensors
        stencil = context.stencil._replace(weights=weights)
        by_weights = by_bands = by_base = None
        if context.needs_input_grad[0]:
            by_weights = apply(_Correlate, gradient, bands, stencil, context.squared)
        if context.needs_input_grad[1]:
            scaled = weights * 2 if context.squared else weights
            adjoint = stencil._replace(weights=scaled).transposed()
            by_bands = apply(Pool, adjoint.weights, gradient, None, adjoint, False)
            if context.squared:
                by_bands = by_bands * bands
        if context.needs_input_grad[2]:
            spread = partial(_spread, gradient.shape)
            by_base = apply(Linear, gradient, partial(primitive, "halve", gradient), spread)
        return by_weights, by_bands, by_base, None, None


class OneStep(Function):
    """Many operations as one, on NumPy.

    Between PyTorch's own operations its idle threads spin, and take the cores from our kernels.
    """

    @staticmethod
    def forward(context: Any, function: Callable[..., Any], *inputs: Tensor) -> tuple[Tensor, ...]:
        results, kept, context.rule = function(*map(on_cpu.to_numpy, inputs))
        context.function = function
        context.save_for_backward(*inputs, *map(torch.from_numpy, kept))
        return tuple(map(torch.from_numpy, results))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        saved, needed = context.saved_tensors, context.needs_input_grad[1:]
        inputs, kept = saved[: len(needed)], saved[len(needed) :]
        if torch.is_grad_enabled():
            # A second derivative is wanted, so autograd has to see every operation after all.
            _, recorded = vjp(  # type: ignore[no-untyped-call]
                lambda *inputs: tuple(context.function(*inputs).results), inputs, gradients, True
            )
            return None, *recorded
        found = context.rule(*([*map(on_cpu.to_numpy, part)] for part in (kept, gradients)), needed)
        return None, *(
            torch.as_tensor(value, dtype=like.dtype) if wanted else None
            for value, like, wanted in zip(found, inputs, needed, strict=True)
        )


class Implicit(Function):
    @staticmethod
    def forward(
        context: Any,
        step: Tensor,
        solution: Tensor,
        solve_adjoint: Callable[..., Tensor],
        *kept: Tensor,
    ) -> Tensor:
        context.save_for_backward(*kept)
        context.solve_adjoint = solve_adjoint
        return solution.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        kept = context.saved_tensors
        return context.solve_adjoint(gradient, *kept), *[None] * (2 + len(kept))


class _Correlate(Function):
    """Has no `backward`, so a second derivative in the weights is refused and not silently 0."""

    @staticmethod
    def forward(
        context: Any, upstream: Tensor, bands: Tensor, stencil: Stencil, squared: bool
    ) -> Tensor:
        return primitive("correlate", bands, stencil, upstream, bands, squared=squared)


def _spread(shape: torch.Size, base: Tensor) -> Tensor:
    return base.repeat_interleave(2, -2).repeat_interleave(2, -1)[..., : shape[-2], : shape[-1]]


def _owned(result: Tensor) -> Tensor:
    # Autograd forbids changing in place a view that a custom function returned.
    return result.detach()
