"""The array operations that differ between NumPy and PyTorch.

Everything above this package is written once, over `Backend`. Bands are stacked as
(orientation, ..., height, width), where the dots are colour channels or a batch.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from divnorm.backends.derivatives import Derivatives
    from divnorm.backends.stencil import Solution, Stencil, System

Array = Any
"""A NumPy array or a PyTorch tensor."""


class Step(NamedTuple):
    """What a function gives to `Backend.one_step`."""

    results: list[Array]
    kept: list[Array]
    """All the large arrays that `backward` needs. Autograd frees them after use."""
    backward: Callable[[list[Array], list[Array], tuple[bool, ...]], list[Array]]
    """From `kept`, the results' gradients and which inputs need one, to the inputs' gradients."""


class Backend(Protocol):
    xp: Any
    """`numpy` or `torch`, for the functions that they spell alike."""
    fft: Any
    """`scipy.fft` or `torch.fft`."""

    def constant(self, values: Array, like: Array) -> Array:
        """Bring `values` to the device of `like` and, if they are floats, to its type."""

    def scatter_add(self, values: Array, indices: Array, size: int) -> Array:
        """Add each value to its place in a new vector of zeros."""

    def linear(
        self, array: Array, forward: Callable[[Any], Any], adjoint: Callable[[Any], Any]
    ) -> Array:
        """Apply a linear map that is written for NumPy."""

    def pointwise(
        self, formula: Callable[..., Array], *arrays: Array, reuse: bool = False
    ) -> Array:
        """Return `formula(*arrays)`, for arrays of one shape and a formula that suits both kinds.

        With `reuse`, the first array may be overwritten.
        """

    def differentiate(self, spectrum: Array, derivatives: Derivatives) -> Array:
        """Return a stack of derivatives of the image that has this orthonormal DCT-II."""

    def differentiate_adjoint(self, bands: Array, derivatives: Derivatives) -> Array:
        """The adjoint of `differentiate`."""

    def pool(
        self, stencil: Stencil, bands: Array, *, squared: bool = False, base: Array | None = None
    ) -> Array:
        """Return the weighted sum of each sample's neighbours, or of their squares, plus `base`.

        `base` has half the resolution: each of its samples serves a block of 2×2.
        """

    def relax(self, system: System, tolerance: float, amplitude: float = 0) -> Solution | None:
        """Solve by a fast method of this back end's own, or return None if none works.

        The tolerance is relative. Given an `amplitude`, it holds where the solution, or with a
        gain its root, is that large, and is scaled elsewhere to leave the same absolute error.
        """

    def one_step(self, forward: Callable[..., Step], *arrays: Array) -> list[Array]:
        """Return the results of `forward(*arrays)`, which works on any back end.

        Its derivative rule is for NumPy only: CPU tensors go through both as arrays.
        """

    def detach(self, array: Array) -> Array:
        """Return the values with no record of where they came from."""

    def implicit(
        self,
        solution: Array,
        inputs: list[Array],
        step: Callable[[], Array],
        solve_adjoint: Callable[..., Array],
        *kept: Array,
    ) -> Array:
        """Return a fixed point's values, with the gradient that its equation implies.

        `step()` is the equation's right side at the solution, made from `inputs`. Gradients pass
        through `solve_adjoint(gradient, *kept)` and then into it, so no iteration is recorded.
        """


def frozen(array: Array) -> Array:
    """Make a NumPy table read-only, which lets `constant` keep its copy on a GPU."""
    array.flags.writeable = False
    return array


def is_tensor(array: object) -> bool:
    """Tell a PyTorch tensor without importing PyTorch."""
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def backend_of(array: Array) -> Backend:
    """Return the operations for this kind of array."""
    name = "divnorm.backends.torch" if is_tensor(array) else "divnorm.backends.numpy"
    return cast(Backend, import_module(name))
