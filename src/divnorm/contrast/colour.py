"""From pixels to L* of L*a*b*, in gray levels, and from a change of L* back to pixels.

A pixel changes as under more or less light, which keeps its hue. The change eases off before
any channel would clip.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import fast_kernel
from divnorm.contrast.pyramid import Plane, for_strips
from divnorm.contrast.rgb_space import SRGB_LUMINANCE, RGBSpace
from divnorm.pixels import WHITE

Codes = NDArray[np.unsignedinteger[Any]]

_PER_UNIT = WHITE / 100
_KNEE = 216 / 24389
_TOE_SLOPE = 24389 / 27
_LIGHTNESS_STEPS = 4096
# How much of the way to black or to the gamut's top a pixel may go.
_REACH = 0.75
# Below about this luminance, pixels brighten by added gray: their colour is mostly noise.
_DARK = 0.01


def luminance_to_lightness(luminance: NDArray[Any]) -> NDArray[Any]:
    """Return L* in gray levels."""
    cubic, toe = 116 * np.cbrt(luminance) - 16, _TOE_SLOPE * luminance
    lightness: NDArray[Any] = _PER_UNIT * np.where(luminance > _KNEE, cubic, toe)
    return lightness


_LIGHTNESS = luminance_to_lightness(np.arange(_LIGHTNESS_STEPS + 2) / _LIGHTNESS_STEPS).astype("f4")


class Colours:
    """Gray or RGB pixels, as (H, W, 1 or 3), with what their values mean."""

    def __init__(self, pixels: NDArray[Any], black: float, white: float, space: RGBSpace) -> None:
        self._pixels, self._black, self._white = pixels, black, white
        # The kernels take 8-bit or 16-bit codes. Anything else goes through 16 bits, and only
        # the change comes back from there, so floats keep their precision.
        own_codes = pixels.dtype in (np.dtype(np.uint8), np.dtype(np.uint16))
        self._direct = own_codes and (black, white) == (0, np.iinfo(pixels.dtype).max)
        self._top = int(white) if self._direct else 65535
        self._decoding, self._encoding = _tables(space, self._top)
        self._to_srgb = np.array(space.to_srgb if pixels.shape[2] == 3 else np.eye(3), np.float32)
        weights = SRGB_LUMINANCE @ self._to_srgb
        self._weights = (weights / weights.sum()).astype(np.float32)

    def lightness(self) -> Plane:
        """Return L*, from 0 to 255."""
        out = np.empty(self._pixels.shape[:2], np.float32)

        def run(rows: slice) -> None:
            codes = self._codes(self._pixels[rows])
            _lightness(codes, self._decoding, self._weights, _LIGHTNESS, out[rows])

        for_strips(run, out.shape)
        return out

    def headroom(self, octaves: int) -> Plane:
        """Return how far L* can rise in gamut, at pixels `2 ** octaves` apart."""
        step = 2**octaves
        rows, columns = (
            np.minimum(np.arange(0, size, step) + step // 2, size - 1)
            for size in self._pixels.shape[:2]
        )
        codes = self._codes(self._pixels.take(rows, 0).take(columns, 1))
        light = self._decoding.take(np.moveaxis(codes, 2, 0))
        light = np.broadcast_to(light, (3, *light.shape[1:]))
        in_srgb = np.einsum("ij,jyx->iyx", self._to_srgb, light)
        peak = np.maximum(light, in_srgb).max(axis=0).clip(None, 1)
        luminance = np.einsum("j,jyx->yx", self._weights, light).clip(0, 1)
        brightest = (luminance + _DARK) * (1 + _DARK) / (peak + _DARK) - _DARK
        room: Plane = luminance_to_lightness(brightest) - luminance_to_lightness(luminance)
        return room.clip(0)

    def relit(self, rows: slice, lightness: Plane, change: Plane, out: NDArray[Any]) -> None:
        """Write to `out` the pixels of `rows`, with their `lightness` moved by `change`."""
        pixels = self._pixels[rows]
        codes = self._codes(pixels)
        new = out if self._direct and out.flags.c_contiguous else np.empty(codes.shape, codes.dtype)
        scratch = np.empty((5, pixels.shape[1]), np.float32)
        places = np.empty((3, pixels.shape[1]), np.uint32)
        tables = self._decoding, self._encoding, self._to_srgb
        _relight(codes, lightness, change, *tables, scratch, places, new)
        if not self._direct:
            moved = np.subtract(new, codes, dtype=np.result_type(pixels, np.float32))
            moved *= (self._white - self._black) / self._top
            if out.dtype.kind == "f":
                np.clip(pixels + moved, self._black, self._white, out=out)
            else:
                # Integers are added as integers, which wraps to the right sum in unsigned types.
                np.add(pixels, np.rint(moved).astype(np.int64).astype(out.dtype), out=out)
        elif new is not out:
            out[...] = new

    def _codes(self, pixels: NDArray[Any]) -> Codes:
        if not self._direct:
            scaled = np.subtract(pixels, self._black, dtype=np.result_type(pixels, np.float32))
            scaled /= (self._white - self._black) / self._top
            pixels = np.rint(scaled, out=scaled).clip(0, self._top).astype(np.uint16)
        # Always read-only, because Numba would compile again for writable arrays.
        codes = np.ascontiguousarray(pixels).view()
        codes.flags.writeable = False
        return codes


@lru_cache(maxsize=4)
def _tables(space: RGBSpace, top: int) -> tuple[Plane, Codes]:
    """Return each code's linear light, and the code at evenly spaced roots of linear light."""
    curve = np.asarray(space.curve, float)
    light = np.interp(np.linspace(0, 1, top + 1), np.linspace(0, 1, len(curve)), curve).clip(0, 1)
    roots = np.linspace(0, 1, 1 << (14 if top == 255 else 18))
    codes = np.rint(np.interp(roots * roots, light, np.arange(top + 1)))
    return light.astype(np.float32), codes.astype(np.min_scalar_type(top))


@fast_kernel
def _lightness(codes: Codes, decoding: Plane, weights: Plane, table: Plane, out: Plane) -> None:
    height, width, channels = codes.shape
    green, blue = np.uint64(channels // 2), np.uint64(channels - 1)
    steps = np.float32(_LIGHTNESS_STEPS)
    of_red, of_green, of_blue = steps * weights[0], steps * weights[1], steps * weights[2]
    for y in range(height):
        for x in range(width):
            position = (
                of_red * decoding[codes[y, x, 0]]
                + of_green * decoding[codes[y, x, green]]
                + of_blue * decoding[codes[y, x, blue]]
            )
            below = np.uint32(min(max(position, np.float32(0)), steps))
            low, high = table[below], table[below + np.uint32(1)]
            out[y, x] = low + (position - np.float32(below)) * (high - low)


@fast_kernel
def _luminance(lightness: np.float32) -> np.float32:
    root = lightness * np.float32(1 / (116 * _PER_UNIT)) + np.float32(16 / 116)
    toe = lightness * np.float32(1 / (_TOE_SLOPE * _PER_UNIT))
    return root * root * root if toe > np.float32(_KNEE) else toe


@fast_kernel
def _relight(
    codes: Codes,
    lightness: Plane,
    change: Plane,
    decoding: Plane,
    encoding: Codes,
    to_srgb: Plane,
    scratch: Plane,
    places: NDArray[np.uint32],
    out: Codes,
) -> None:
    # Table look-ups and arithmetic have separate loops, so that the arithmetic vectorizes.
    height, width, channels = codes.shape
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(1e-6)
    reach, dark, last = np.float32(_REACH), np.float32(_DARK), np.float32(len(encoding) - 1)
    red, green, blue = scratch[0], scratch[channels // 2], scratch[channels - 1]
    scales, offsets = scratch[3], scratch[4]
    for y in range(height):
        for channel in range(channels):
            for x in range(width):
                scratch[channel, x] = decoding[codes[y, x, channel]]
        # Colours stop at sRGB's top too, so that a wide-gamut copy gives the same result.
        for x in range(width):
            offsets[x] = max(red[x], green[x], blue[x])
        for channel in range(channels):
            a, b, c = to_srgb[channel, 0], to_srgb[channel, 1], to_srgb[channel, 2]
            for x in range(width):
                offsets[x] = max(offsets[x], a * red[x] + b * green[x] + c * blue[x])
        for x in range(width):
            before, step, peak = lightness[y, x], change[y, x], offsets[x]
            old = _luminance(before)
            rise = (_luminance(before + step) - old) / (old + dark)
            room = max(one - peak, zero) / (peak + dark)
            wanted, limit = (rise, room) if step > zero else (step, before)
            share = wanted / (reach * limit + tiny)
            share = min(share * share, np.float32(1e18))
            eased = wanted / np.sqrt(np.sqrt(one + share * share))
            fall = (_luminance(before + eased) - old) / (old + tiny)
            scales[x] = one + (eased if step > zero else fall)
            offsets[x] = dark * max(eased, zero)
        for channel in range(channels):
            for x in range(width):
                light = scratch[channel, x] * scales[x] + offsets[x]
                light = min(light, one) if light > zero else zero
                places[channel, x] = np.int32(np.sqrt(light) * last + np.float32(0.5))
            for x in range(width):
                out[y, x, channel] = encoding[places[channel, x]]
