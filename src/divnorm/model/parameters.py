"""The model: a pyramid, a neighbourhood, and the parameters a, b and c of Eqs. 1 and 2."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from divnorm.backends import Array, is_tensor
from divnorm.errors import DivnormError
from divnorm.model import archive
from divnorm.model.neighbourhood import Neighbourhood
from divnorm.model.wiring import wirings
from divnorm.pyramids.steerable import SteerablePyramid
from divnorm.pyramids.wavelet import WaveletPyramid

_PYRAMIDS = {"SteerablePyramid": SteerablePyramid, "WaveletPyramid": WaveletPyramid}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """How a coefficient's mean and variance follow from its neighbours.

    Parameters
    ----------
    a, c : array of shape (orientations, neighbours), or anything that broadcasts to it
        The weights of the mean and of the variance, in the order of `neighbourhood.offsets`.
        `c` is not negative. Both are reciprocal and mirror-symmetric.
    b : float
        The variance that no neighbour explains, in gray levels squared (white is 255).
    pyramid : SteerablePyramid or WaveletPyramid
    neighbourhood : Neighbourhood

    Notes
    -----
    `a`, `b` and `c` may be tensors of the full shape, to which gradients then flow. Their values
    are not checked, and they act through their symmetric part.

    Examples
    --------
    >>> Model(a=0, b=3.0, c=1 / 51).c.shape
    (8, 51)
    """

    a: Array
    b: Array
    c: Array
    pyramid: SteerablePyramid | WaveletPyramid = field(default_factory=SteerablePyramid)
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood.squares)

    def __post_init__(self) -> None:
        for name, wiring in zip("ac", wirings(self.pyramid, self.neighbourhood), strict=True):
            given = getattr(self, name)
            try:
                if is_tensor(given):
                    object.__setattr__(self, name, given.expand(wiring.shape))
                    continue
                weights = np.broadcast_to(np.array(given, dtype=float), wiring.shape)
            except (ValueError, RuntimeError):
                raise DivnormError(f"{name} must have shape {wiring.shape}") from None
            if not np.isfinite(weights).all() or (name == "c" and weights.min() < 0):
                raise DivnormError("a and c must be finite, and c must not be negative")
            if not np.allclose(wiring.tied(weights), weights, rtol=1e-5, atol=1e-9):
                raise DivnormError(
                    f"{name} must be reciprocal (i weighs j as j weighs i) and mirror-symmetric"
                )
            object.__setattr__(self, name, weights)
        if not is_tensor(self.b):
            if not 0 < self.b < np.inf:
                raise DivnormError(f"b must be positive, not {self.b}")
            object.__setattr__(self, "b", float(self.b))

    @staticmethod
    @cache
    def default() -> "Model":
        """Return the built-in model, a constrained fit to 79 photographs."""
        with resources.files(__package__).joinpath("default.npz").open("rb") as file:
            return Model.load(file)

    @property
    def has_bounded_mean(self) -> bool:
        """Whether Σ|a| is well below 1, which makes I − A well conditioned."""
        return bool(abs(self.a).sum(1).max() < 0.9)

    def values(self) -> list[Array]:
        """Return copies of a, b and c as NumPy arrays, even if they are tensors."""
        return [np.array(p.tolist() if is_tensor(p) else p) for p in (self.a, self.b, self.c)]

    def save(self, file: archive.File) -> None:
        """Write the model to a path or binary file, as an `.npz` of plain data."""
        archive.write(file, "model", self._to_arrays())

    @staticmethod
    def load(file: archive.File) -> "Model":
        """Read a model that `save` wrote."""
        with archive.reading(file, "model") as arrays:
            return Model._from_arrays(arrays)

    def _to_arrays(self) -> dict[str, Any]:
        pyramid = {"type": type(self.pyramid).__name__, **asdict(self.pyramid)}
        return {
            "pyramid": json.dumps(pyramid, default=int),
            "neighbourhood": self.neighbourhood.offsets,
            **dict(zip("abc", self.values(), strict=True)),
        }

    @staticmethod
    def _from_arrays(arrays: archive.Arrays) -> "Model":
        options = dict(json.loads(str(arrays["pyramid"])))
        return Model(
            pyramid=_PYRAMIDS[options.pop("type")](**options),
            neighbourhood=Neighbourhood(arrays["neighbourhood"]),
            **{name: arrays[name] for name in "abc"},
        )

    def __repr__(self) -> str:
        a, b, c = self.values()
        from_parent = self.neighbourhood.in_parent
        return (
            f"Model on {self.pyramid}\n"
            f"  neighbours  {len(from_parent)}, {sum(from_parent)} of them in the parent level\n"
            f"  mean        Σ|a| ≤ {abs(a).sum(1).max():.3g}\n"
            f"  variance    b = {b.item():.3g}, Σc = {c.sum(1).mean():.3g}"
            f" ({c[:, from_parent].sum(1).mean():.3g} on the parent)"
        )
