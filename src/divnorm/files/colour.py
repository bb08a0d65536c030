"""Colour management, through LittleCMS."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from divnorm.contrast.rgb_space import OVERSHOOT, SRGB, RGBSpace, srgb_to_linear
from divnorm.errors import DivnormError
from divnorm.files.picture import Picture, flatten, rescale, stack
from divnorm.files.profiles import make_profile
from divnorm.pixels import finite_extremes

_PERCEPTUAL, _RELATIVE = 0, 1
_NO_OPTIMIZATION = 0x100
_CODES = np.linspace(0, 1, 4096, dtype=np.float32)


def rgb_space(picture: Picture) -> RGBSpace | None:
    """Return what the picture's values mean, as `enhance` takes it; None if it has no profile."""
    icc = picture.metadata.get("icc")
    return None if icc is None else _measure(icc, picture.is_gray)


def to_srgb(picture: Picture) -> NDArray[Any]:
    """Return the pixels as they are displayed: in sRGB, with any alpha laid over white."""
    return flatten(in_srgb(picture)).pixels


def in_srgb(picture: Picture) -> Picture:
    """Convert to sRGB, keeping the alpha."""
    if rgb_space(picture) in (None, SRGB):
        return Picture(picture.pixels, _retagged(picture, None))
    return _convert(picture, None)


def to_linear(picture: Picture) -> Picture:
    """Convert to floats of linear light with sRGB's primaries. Nothing is clipped.

    Floats with no profile are sRGB, unless they are too bright for that and so are radiance.
    """
    icc, pixels = make_profile(1.0, gray=picture.is_gray), picture.pixels
    if _is_untagged_float(picture) and (picture.colour > OVERSHOOT).any():
        return Picture(pixels, _retagged(picture, icc))
    if pixels.dtype in (np.uint8, np.uint16) and rgb_space(picture) in (None, SRGB):
        # A table is many times as fast as LittleCMS is on floats.
        light = srgb_to_linear(np.linspace(0, 1, 256**pixels.itemsize)).astype(np.float32)
        return Picture(stack(light[picture.colour], picture.alpha), _retagged(picture, icc))
    if pixels.dtype.kind != "f":
        picture = Picture(rescale(pixels, np.float32), picture.metadata)
    if picture.metadata.get("icc") == icc:
        return picture
    return _convert(picture, icc)


def to_radiance(picture: Picture) -> Picture:
    """Like `to_linear`, but all floats with no profile are taken to be linear already."""
    if _is_untagged_float(picture):
        icc = make_profile(1.0, gray=picture.is_gray)
        return Picture(picture.pixels, _retagged(picture, icc))
    return to_linear(picture)


def to_depth(picture: Picture, dtypes: Sequence[Any]) -> Picture:
    """Return the picture in its own type if `dtypes` has it, and otherwise in the last of them."""
    pixels = picture.pixels
    if pixels.dtype in dtypes:
        return picture
    dtype = np.dtype(dtypes[-1])
    if dtype.kind != "f" and pixels.dtype.kind == "f":
        _, brightest = finite_extremes(pixels)
        if brightest > OVERSHOOT:
            raise DivnormError(
                f"values reach {brightest:g}, and this format ends at 1; "
                "write .exr or .tif, or use `divnorm tonemap`"
            )
    space = rgb_space(picture)
    if dtype.kind != "f" and space is not None and space.is_linear:
        # Linear light in fewer bits would band in the shadows.
        picture = _convert(picture, _with_gamma(picture, space))
    return Picture(rescale(picture.pixels, dtype), picture.metadata)


def cmyk_to_rgb(pixels: NDArray[Any], icc: bytes | None) -> NDArray[Any]:
    """Convert four inks, and any alpha after them, to sRGB."""
    inks, alpha = pixels[..., :4], pixels[..., 4:] if pixels.shape[-1] > 4 else None
    if icc is None:
        paper = 1 - rescale(inks, np.float32)
        return stack(rescale(paper[..., :3] * paper[..., 3:], pixels.dtype), alpha)
    return stack(rescale(_transform(rescale(inks, np.uint16), icc, None), pixels.dtype), alpha)


def _convert(picture: Picture, icc: bytes | None) -> Picture:
    dtype, colour = picture.pixels.dtype, picture.colour
    source = picture.metadata.get("icc")
    if dtype not in (np.uint8, np.uint16):
        colour = rescale(colour, np.float32)
    if picture.is_gray and source is None:
        colour = colour.repeat(3, axis=-1)
    # Gray goes by way of RGB, since LittleCMS has no gray sRGB; a gray `icc` is always linear.
    converted = _transform(colour, source, icc and (make_profile(1.0) if picture.is_gray else icc))
    if picture.is_gray:
        converted = converted[..., 1:2]
    return Picture(stack(rescale(converted, dtype), picture.alpha), _retagged(picture, icc))


def _is_untagged_float(picture: Picture) -> bool:
    return picture.pixels.dtype.kind == "f" and "icc" not in picture.metadata


def _retagged(picture: Picture, icc: bytes | None) -> dict[str, bytes]:
    rest = {key: data for key, data in picture.metadata.items() if key not in ("icc", "cicp")}
    return rest if icc is None else rest | {"icc": icc}


def _with_gamma(picture: Picture, space: RGBSpace) -> bytes | None:
    """Return a profile with the picture's gamut and an ordinary curve; None if sRGB will do."""
    if picture.is_gray or np.allclose(space.to_srgb, np.eye(3), atol=2e-3):
        return None
    corners = np.vstack([np.eye(3), np.ones(3)]).astype(np.float32)
    xyz = _transform(corners[None], picture.metadata["icc"], imagecodecs.cms_profile("xyz"))[0]
    return make_profile(2.2, (xyz[:, :2] / xyz.sum(axis=1, keepdims=True)).ravel().tolist())


@lru_cache(16)
def _measure(icc: bytes, gray: bool) -> RGBSpace:
    """Probe a profile with a gray ramp and the primaries, which works for table profiles too."""
    linear = make_profile(1.0)
    ramp = np.repeat(_CODES[None, :, None], 1 if gray else 3, axis=-1)
    curve = np.maximum.accumulate(_transform(ramp, icc, linear)[0, :, 1].astype(np.float64))
    curve += 1e-6 * _CODES - curve[0]  # Tables have flat stretches, but the curve must invert.
    curve /= curve[-1]
    primaries = np.eye(3)
    if not gray:
        primaries = _transform(np.eye(3, dtype=np.float32)[None], icc, linear)[0].T.astype(float)
        primaries /= primaries.sum(axis=1, keepdims=True)
    is_srgb = np.allclose(primaries, np.eye(3), atol=2e-3) and np.allclose(
        curve, srgb_to_linear(_CODES), rtol=5e-3, atol=1e-4
    )
    return SRGB if is_srgb else RGBSpace(curve, primaries)


def _transform(colour: NDArray[Any], source: bytes | None, target: bytes | None) -> NDArray[Any]:
    """Convert (H, W, 1, 3 or 4) values to three channels. A profile of None is sRGB."""
    srgb = imagecodecs.cms_profile("srgb")
    kind = {1: "gray", 3: "rgb", 4: "cmyk"}[colour.shape[-1]]
    try:
        converted: NDArray[Any] = imagecodecs.cms_transform(
            np.ascontiguousarray(colour[..., 0] if kind == "gray" else colour),
            source or srgb,
            target or srgb,
            colorspace=kind,
            outcolorspace=(target or srgb)[16:20].decode().strip().lower(),
            intent=_PERCEPTUAL if kind == "cmyk" else _RELATIVE,
            # The other shortcuts are coarse tables, which are far off in the shadows.
            flags=0
            if kind == "cmyk" or (kind, colour.itemsize) == ("rgb", 1)
            else _NO_OPTIMIZATION,
        )
    except imagecodecs.CmsError as error:
        raise DivnormError("its ICC profile is damaged, so its colours are unknown") from error
    return converted
