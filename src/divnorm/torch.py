"""PyTorch modules: a learnable normalization layer, and the perceptual distance as a loss."""

from math import prod
from typing import Literal

import numpy as np

from divnorm.errors import DivnormError
from divnorm.model.coefficients import Coefficients
from divnorm.model.parameters import Model
from divnorm.model.planes import TensorFormat
from divnorm.model.transform import inverse, transform
from divnorm.model.wiring import wirings
from divnorm.perception.distance import distance
from divnorm.pixels import DataRange, black_and_white

try:
    import torch
    from torch import Tensor, nn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("divnorm.torch needs PyTorch: install the extra `torch`") from error

__all__ = ["DistanceLoss", "DivisiveNormalization"]

_MEAN_BOUND = 0.5
_FLOOR = 0.25
"""The part of the starting b, and of each neighbour's starting share of c, that always remains."""


class DivisiveNormalization(nn.Module):
    """The transform as a layer, with a, b and c learnable.

    Whatever values its parameters take, they stand for a model with Σ|a| ≤ 0.5, a positive b and
    a broad, positive c, so the layer stays invertible.

    Parameters
    ----------
    model : Model, optional
        Where training starts; `Model.default()` if not given.
    data_range : float or (float, float), optional
        As for `divnorm.transform`.

    Examples
    --------
    >>> layer = DivisiveNormalization()
    >>> images = torch.rand(2, 3, 32, 32)
    >>> output = layer(images)
    >>> output.shape
    torch.Size([2, 3, 11792])
    >>> torch.allclose(layer.inverse(output, (32, 32)), images, atol=2e-4)
    True
    """

    least_b: Tensor
    least_shares: Tensor

    def __init__(self, model: Model | None = None, *, data_range: DataRange = None) -> None:
        super().__init__()
        model = model or Model.default()
        a, b, c = (torch.tensor(value, dtype=torch.get_default_dtype()) for value in model.values())
        if a.abs().sum(1).max() > _MEAN_BOUND or not c.sum() > 0:
            raise DivnormError("the layer starts from a constrained model, such as `fit` gives")
        self.pyramid, self.neighbourhood = model.pyramid, model.neighbourhood
        self.data_range = data_range
        self.free_a = nn.Parameter(a)
        self.log_b = nn.Parameter(((1 - _FLOOR) * b).log())
        self.log_c = nn.Parameter(((1 - _FLOOR) * c).clamp(min=1e-12).log())
        self.register_buffer("least_b", _FLOOR * b)
        self.register_buffer("least_shares", _FLOOR / (1 - _FLOOR) * c / c.sum())

    @property
    def model(self) -> Model:
        """The current parameters as a `Model` of tensors; its `save` writes an ordinary file."""
        mean, variance = wirings(self.pyramid, self.neighbourhood)
        wide = torch.promote_types(self.free_a.dtype, torch.float32)
        a, c = mean.tied(self.free_a.to(wide)), self.log_c.to(wide).exp()
        return Model(
            a=a * _MEAN_BOUND / a.abs().sum(1).max().clamp(min=_MEAN_BOUND),
            b=self.least_b + self.log_b.to(wide).exp(),
            c=variance.tied(c + self.least_shares * c.sum()),
            pyramid=self.pyramid,
            neighbourhood=self.neighbourhood,
        )

    def coefficients(self, images: Tensor) -> Coefficients:
        """Return the output as bands, for images of shape (..., H, W)."""
        return transform(images, model=self.model, data_range=self.data_range)

    def forward(self, images: Tensor) -> Tensor:
        """Return (..., N): every band of r from the finest level on, then the residuals."""
        result = self.coefficients(images)
        parts = [level.movedim(0, -3).flatten(-3) for level in result.bands]
        parts += [
            part.flatten(-2) for part in (result.highpass, result.lowpass) if part is not None
        ]
        return torch.cat(parts, -1)

    def inverse(
        self, output: Tensor, shape: tuple[int, int], *, near: Tensor | None = None
    ) -> Tensor:
        """Return the images of this height and width that give `output`; see `divnorm.inverse`."""
        *levels, lowpass = self.pyramid.band_shapes(shape)
        shapes: list[tuple[int, ...]] = [(self.pyramid.orientations, *level) for level in levels]
        shapes += [shape, lowpass] if self.pyramid.has_highpass else [lowpass]
        sizes = [prod(part) for part in shapes]
        if sum(sizes) != output.shape[-1]:
            raise DivnormError(f"images of shape {shape} have {sum(sizes)} outputs each")
        parts = [
            part.unflatten(-1, size)  # type: ignore[no-untyped-call]
            for part, size in zip(torch.split(output, sizes, -1), shapes, strict=True)
        ]
        coefficients = Coefficients(
            bands=[level.movedim(-3, 0) for level in parts[: len(levels)]],
            highpass=parts[-2] if self.pyramid.has_highpass else None,
            lowpass=parts[-1],
            model=self.model,
            shape=(shape[0], shape[1]),
            format=TensorFormat(
                output.dtype, None, *black_and_white(np.dtype(float), self.data_range)
            ),
        )
        images: Tensor = inverse(coefficients, near=near)
        return images


class DistanceLoss(nn.Module):
    """`divnorm.distance` between batches of shape (..., 1 or 3, H, W).

    Parameters
    ----------
    reduction : {"mean", "sum", "none"}
        How the images' distances are combined.
    data_range : float or (float, float), optional
        As for `divnorm.transform`; (-1, 1) for a network that ends in tanh.

    Examples
    --------
    >>> target = torch.rand(4, 3, 32, 32)
    >>> DistanceLoss()(target, target).item()
    0.0
    """

    def __init__(
        self, *, reduction: Literal["mean", "sum", "none"] = "mean", data_range: DataRange = None
    ) -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise DivnormError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
        self.reduction, self.data_range = reduction, data_range

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        if prediction.ndim < 3:
            raise DivnormError(
                f"the loss takes shape (..., channels, H, W), not {prediction.shape}"
            )
        distances: Tensor = distance(
            prediction, target, channel_axis=-3, data_range=self.data_range
        )
        if self.reduction == "none":
            return distances
        return distances.mean() if self.reduction == "mean" else distances.sum()
