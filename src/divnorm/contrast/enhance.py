"""Local contrast enhancement."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.contrast.colour import Colours
from divnorm.contrast.normalized import check_gamma
from divnorm.contrast.pooled import pooled_change
from divnorm.contrast.pyramid import Plane, Rows, for_strips
from divnorm.contrast.radiance import in_stops
from divnorm.contrast.rgb_space import OVERSHOOT, SRGB, RGBSpace
from divnorm.depth import used_range, widened_range
from divnorm.errors import DivnormError
from divnorm.pixels import DataRange, check_image

if TYPE_CHECKING:
    from divnorm.model.parameters import Model


def enhance(
    image: ArrayLike,
    *,
    gamma: float = 0.55,
    method: Literal["pooled", "paper"] = "pooled",
    model: "Model | None" = None,
    channel_axis: int | None = None,
    data_range: DataRange = None,
    rgb_space: RGBSpace | None = None,
) -> NDArray[Any]:
    """Boost weak local contrast and leave strong edges alone, without halos or clipping.

    Parameters
    ----------
    image
        Gray (H, W) or (H, W, channels), with 1 to 4 channels. Alpha comes back untouched.
    gamma
        γ of the paper's Eq. 15, from 0 to 1. Smaller is stronger, and 1 changes nothing.
    method
        "pooled" applies Eq. 15 to σ² and keeps r. "paper" applies it to r, as the paper does,
        which is much slower and leaves ripples.
    model
        The model for `method="paper"`, such as one fitted to this image. By default, the
        built-in model with b raised to 10, which lets r tell weak edges from strong ones.
    channel_axis
        The axis of the channels, if it is not the last.
    data_range
        The value of white, or of (black, white). By default floats span 0 to 1, and integers
        the bits that they use, so 12-bit data in uint16 needs no option. Values outside the
        range widen it; they are never clipped.
    rgb_space
        What the values mean, if they are not sRGB. Integers then span their type's range.
        Linear floats above 1.25, with no `data_range`, are radiance and are enhanced in stops.

    Returns
    -------
    ndarray
        A new array of the image's shape and dtype. Only L* of L*a*b* is enhanced; hue stays.

    Examples
    --------
    >>> import divnorm as dn
    >>> faint = np.random.default_rng(0).integers(120, 136, (16, 16), dtype=np.uint8)
    >>> faint = faint.repeat(8, axis=0).repeat(8, axis=1)
    >>> bool(dn.enhance(faint).std() > 1.3 * faint.std())
    True
    """
    check_gamma(gamma)
    if method not in ("pooled", "paper"):
        raise DivnormError(f'method must be "pooled" or "paper", not {method!r}')
    if model is not None and method != "paper":
        raise DivnormError('only method="paper" takes a model; pass that too, or leave model out')
    unbounded = rgb_space is not None and rgb_space.is_linear and data_range is None
    unbounded = unbounded and np.asarray(image).dtype.kind == "f"
    array, layout = check_image(
        image, channel_axis=channel_axis, data_range=1 if unbounded else data_range
    )
    if gamma == 1 or array.dtype.kind == "b":
        return array.copy()

    def change_of(plane: Plane, colours: Colours | None = None) -> Rows:
        if method == "pooled":
            return pooled_change(plane, float(gamma), colours)
        from divnorm.contrast.paper import paper_change  # SciPy is slow to import.

        return paper_change(plane, float(gamma), model)

    pixels, alpha = layout.split(array)
    if unbounded and pixels.max() > OVERSHOOT:
        return layout.join(in_stops(pixels, change_of), alpha)
    if data_range is None and rgb_space is None and array.dtype.kind != "f":
        black, white = used_range(pixels)
    else:
        black, white = widened_range(pixels, layout.black, layout.white)
    colours = Colours(pixels, black, white, rgb_space or SRGB)
    lightness = colours.lightness()
    change = change_of(lightness, colours)

    result = np.empty(array.shape, array.dtype)
    out, out_alpha = layout.split(result)
    for_strips(
        lambda rows: colours.relit(rows, lightness[rows], change(rows), out[rows]), out.shape
    )
    if out_alpha is not None:
        out_alpha[...] = alpha
    return result
