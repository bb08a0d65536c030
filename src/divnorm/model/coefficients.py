"""An image in the normalized representation, and its file format."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from divnorm.backends import Array, backend_of, is_tensor
from divnorm.errors import DivnormError
from divnorm.model import archive
from divnorm.model.parameters import Model
from divnorm.pixels import PixelFormat, black_and_white


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coefficients:
    """What `transform` returns and `inverse` takes.

    Attributes
    ----------
    bands : list of arrays
        `bands[level][orientation]` is r of Eq. 5, level 0 finest. It is 2-D for a gray image;
        colour channels, or a tensor's leading axes, come before the height and width.
    highpass, lowpass : array
        The pyramid's linear residuals, in gray levels. A wavelet pyramid's `highpass` is None.
    model : Model
    shape : tuple of int
        The height and width of the image.
    alpha : array or None
        The image's alpha channel, untouched.
    metadata : dict of bytes
        Anything to keep in the file, such as a colour profile.
    """

    bands: list[Array]
    highpass: Array | None
    lowpass: Array
    model: Model
    shape: tuple[int, int]
    format: PixelFormat
    alpha: Array | None = None
    metadata: dict[str, bytes] = field(default_factory=dict)

    def map(self, function: Callable[[Array], Array]) -> "Coefficients":
        """Return a copy with `function` applied to each band of r, but not to the residuals."""
        ops = backend_of(self.lowpass)

        def edit(band: Array) -> Array:
            # The function gets a copy, in case it works in place.
            result = ops.constant(function(band * 1) * 1.0, band)
            if result.shape != band.shape:
                raise DivnormError(f"map turned shape {band.shape} into {result.shape}")
            return result

        return replace(
            self,
            bands=[ops.xp.stack([edit(band) for band in level]) for level in self.bands],
            highpass=None if self.highpass is None else self.highpass * 1,
            lowpass=self.lowpass * 1,
            metadata=dict(self.metadata),
        )

    def save(self, file: archive.File) -> None:
        """Write everything that `inverse` needs, model included, to a path or binary file."""
        if is_tensor(self.lowpass):
            raise DivnormError("only the coefficients of NumPy arrays can be saved")
        arrays = {
            **self.model._to_arrays(),
            **{f"level_{index}": level for index, level in enumerate(self.bands)},
            **{f"metadata_{key}": np.frombuffer(data, "u1") for key, data in self.metadata.items()},
            "highpass": self.highpass,
            "lowpass": self.lowpass,
            "alpha": self.alpha,
            "shape": self.shape,
            "dtype": self.format.dtype.str,
            "channel_axis": self.format.channel_axis,
            "range": (self.format.black, self.format.white),
        }
        present = {name: value for name, value in arrays.items() if value is not None}
        archive.write(file, "coefficient", present)

    @staticmethod
    def load(file: archive.File) -> "Coefficients":
        """Read coefficients that `save` wrote."""
        with archive.reading(file, "coefficient") as arrays:
            model, dtype = Model._from_arrays(arrays), np.dtype(str(arrays["dtype"]))
            height, width = map(int, arrays["shape"])
            levels = len(model.pyramid.band_shapes((height, width))) - 1
            axis: Any = arrays.get("channel_axis")
            limits = black_and_white(dtype, tuple(arrays["range"]))
            return Coefficients(
                bands=[arrays[f"level_{index}"] for index in range(levels)],
                highpass=arrays.get("highpass"),
                lowpass=arrays["lowpass"],
                model=model,
                shape=(height, width),
                format=PixelFormat(dtype, None if axis is None else int(axis), *limits),
                alpha=arrays.get("alpha"),
                metadata={
                    name.removeprefix("metadata_"): arrays[name].tobytes()
                    for name in arrays
                    if name.startswith("metadata_")
                },
            )

    def __repr__(self) -> str:
        lines = [f"Coefficients of a {self.shape[0]}×{self.shape[1]} {self.format.dtype} image"]
        for index, level in enumerate(self.bands):
            squares = backend_of(level).detach(level) ** 2
            variance, fourth = float(squares.mean()), float((squares**2).mean())
            kurtosis = f", kurtosis {fourth / variance**2:.2f}" if variance > 1e-12 else ""
            size = "×".join(map(str, level.shape[1:]))
            lines += [
                f"  level {index}  {len(level)} bands of {size}, variance {variance:.2f}{kurtosis}"
            ]
        return "\n".join(lines)
