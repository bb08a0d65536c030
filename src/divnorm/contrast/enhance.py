"""Local contrast enhancement."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from divnorm.contrast.colour import Picture
from divnorm.contrast.normalized import check_gamma
from divnorm.contrast.pooled import pooled_change
from divnorm.contrast.pyramid import for_strips
from divnorm.contrast.rgb_space import SRGB, RGBSpace
from divnorm.errors import DivnormError
from divnorm.pixels import DataRange, PixelFormat, check_image

if TYPE_CHECKING:
    from divnorm.model.parameters import Model


def enhance(
    image: ArrayLike,
    *,
    gamma: float = 0.6,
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
    array, layout = check_image(image, channel_axis=channel_axis, data_range=data_range)
    if gamma == 1 or array.dtype.kind == "b":
        return array.copy()

    pixels, alpha = layout.split(array)
    guess_depth = data_range is None and rgb_space is None
    black, white = _working_range(pixels, layout, guess_depth)
    picture = Picture(pixels, black, white, rgb_space or SRGB)
    lightness = picture.lightness()
    if method == "pooled":
        change = pooled_change(lightness, picture, float(gamma))
    else:
        from divnorm.contrast.paper import paper_change  # SciPy is slow to import.

        change = paper_change(lightness, float(gamma), model)

    result = np.empty(array.shape, array.dtype)
    out, out_alpha = layout.split(result)
    for_strips(
        lambda rows: picture.relit(rows, lightness[rows], change(rows), out[rows]), out.shape
    )
    if out_alpha is not None:
        out_alpha[...] = alpha
    return result


def _working_range(
    pixels: NDArray[Any], layout: PixelFormat, guess_depth: bool
) -> tuple[float, float]:
    """Return the values of black and white."""
    if pixels.dtype.itemsize == 1 and guess_depth:
        return layout.black, layout.white
    low, high = float(pixels.min()), float(pixels.max())
    black, white = min(layout.black, low), max(layout.white, high)
    if pixels.dtype.kind == "f":
        return black, white
    if not guess_depth:
        return max(black, np.iinfo(pixels.dtype).min), min(white, np.iinfo(pixels.dtype).max)

    # Cameras and microscopes store 10, 12 or 14 bits in wider integers, some below zero.
    bits = max(8, int(high - min(low, 0)).bit_length())
    bits += bits % 2
    if low < 0 and bits >= 8 * pixels.dtype.itemsize:
        return layout.black, layout.white
    if low < 0:
        return low, max(high, low + 255)
    # A dark picture that was widened from 8 bits has only multiples of 257.
    if bits < 16 and not any((part % 257).any() for part in (pixels[0], pixels)):
        bits = 16
    return 0, min(layout.white, 2**bits - 1)
