"""Weighted sums over a neighbourhood, and what their gradients need.

Work goes strip by strip: each is copied, with its rim, to a buffer that stays in the cache.
"""

from typing import NamedTuple

import numpy as np

from divnorm.backends.edges import Edges
from divnorm.backends.jit import bare_kernel, inlined
from divnorm.backends.numpy import simd
from divnorm.backends.numpy.dealt import Rows, dealt, find_rows, gathered, place, sum_rows
from divnorm.backends.numpy.window import (
    Floats,
    Integers,
    Layout,
    as_stack,
    flat_index,
    fold,
    lay_out,
    load_base,
    new_buffer,
)
from divnorm.backends.stencil import Stencil
from divnorm.backends.threads import parallel_rows

_STRIP_ROWS = 16
_STRIP_COLUMNS = 512
_ROWS_AHEAD = 2
"""The processor's own prefetching misses these short runs, which would double the time."""


class _Source(NamedTuple):
    stack: Floats
    squared: bool
    periodic: bool
    mirrors: Integers
    layout: Layout
    deal: bool

    def strips(self) -> tuple[int, int]:
        """Return how many strips there are, and the size of one."""
        _, images, height, width = self.stack.shape
        strips = images * -(-height // _STRIP_ROWS) * -(-width // _STRIP_COLUMNS)
        return strips, self.stack.size // strips


def pool(
    stencil: Stencil, bands: Floats, *, squared: bool = False, base: Floats | None = None
) -> Floats:
    source = _source(stencil.weights, bands, stencil.edges, squared, deal=True)
    out, rows = np.empty_like(source.stack), find_rows(stencil.weights, source.layout)
    coarse = as_stack(bands[..., :0, :0] if base is None else base)

    def run(first: int, last: int) -> None:
        _pool(out, coarse, source, rows, new_buffer(source.layout.size, bands), first, last)

    parallel_rows(run, *source.strips())
    return out.reshape(bands.shape)


def correlate(
    stencil: Stencil, upstream: Floats, bands: Floats, *, squared: bool = False
) -> Floats:
    """Return the gradient of `sum(upstream * pool(stencil, bands))` in the stencil's weights."""
    gradient = stencil.used.astype(bands.dtype)
    source = _source(gradient, bands, stencil.edges, squared, deal=False)
    above, layout = as_stack(upstream), source.layout
    band, other, y, x = gradient.nonzero()
    offsets = (
        layout.origin + other * layout.plane + (y - layout.rim) * layout.pitch + x - layout.rim
    )
    taps = np.column_stack([band, offsets])
    # One row per strip, so that the sum does not depend on the number of threads.
    sums = np.zeros((source.strips()[0], len(taps)))

    def run(first: int, last: int) -> None:
        _correlate(sums, above, source, taps, new_buffer(layout.size, bands), first, last)

    parallel_rows(run, *source.strips())
    gradient[stencil.used] = sums.sum(0)
    return gradient


def halve(bands: Floats) -> Floats:
    """Sum blocks of 2×2: the adjoint of the way `pool` spreads its `base`."""
    *leading, height, width = bands.shape
    planes = as_stack(bands).reshape(-1, height, width)
    out = np.empty((len(planes), (height + 1) // 2, (width + 1) // 2), bands.dtype)
    parallel_rows(lambda *span: _halve(out, planes, *span), len(planes), height * width)
    return out.reshape(*leading, *out.shape[1:])


def _source(weights: Floats, bands: Floats, edges: Edges, squared: bool, deal: bool) -> _Source:
    layout = lay_out(weights, _STRIP_ROWS, min(_STRIP_COLUMNS, bands.shape[-1]))
    return _Source(as_stack(bands), squared, edges.periodic, edges.mirrors, layout, deal)


@inlined
def _load_strip(buffer: Floats, source: _Source, strip: int) -> tuple[int, int, int, int, int]:
    """Copy a strip and its rim to `buffer`; return its image, top, left, height and width."""
    stack, squared, periodic, mirrors, layout, deal = source
    count, _, rows, columns = stack.shape
    across, down = -(-columns // _STRIP_COLUMNS), -(-rows // _STRIP_ROWS)
    image, top = strip // across // down, strip // across % down * _STRIP_ROWS
    left = strip % across * _STRIP_COLUMNS
    height, width = min(_STRIP_ROWS, rows - top), min(_STRIP_COLUMNS, columns - left)
    lanes, rim = simd.lanes(stack), layout.rim
    for band in range(count):
        for y in range(-rim, height + rim):
            row, flipped = fold(top + y, rows, periodic)
            at = layout.origin + band * layout.plane + y * layout.pitch
            start = flat_index(stack, mirrors[flipped, 0, band, 0], image, row, left)
            for x in range(0, width, lanes):
                simd.prefetch(stack, start + x + _ROWS_AHEAD * columns)
                values = simd.load_some(stack, start + x, width - x)
                values = values * values if squared else values * mirrors[flipped, 0, band, 1]
                simd.store_some(buffer, at + x, lanes, dealt(values) if deal else values)
            for side in range(-rim, rim):
                x = side if side < 0 else width + side
                column, turned = fold(left + x, columns, periodic)
                value = stack[mirrors[flipped, turned, band, 0], image, row, column]
                value *= value if squared else mirrors[flipped, turned, band, 1]
                buffer[at + (place(x, lanes) if deal else x)] = value
    return image, top, left, height, width


@bare_kernel
def _pool(
    out: Floats, base: Floats, source: _Source, rows: Rows, buffer: Floats, first: int, last: int
) -> None:
    layout = source.layout
    for strip in range(first, last):
        image, top, left, height, width = _load_strip(buffer, source, strip)
        for band in range(len(out)):
            for y in range(height):
                at = layout.origin + band * layout.plane + y * layout.pitch
                to = flat_index(out, band, image, top + y, left)
                for x in range(0, width, simd.lanes(out)):
                    simd.prefetch(out, to + x + _ROWS_AHEAD * out.shape[3])
                    sums = gathered(sum_rows(buffer, at + x, rows, band))
                    sums += load_base(base, band, image, top + y, left + x)
                    simd.store_some(out, to + x, width - x, sums)


@bare_kernel
def _correlate(
    sums: Floats,
    upstream: Floats,
    source: _Source,
    taps: Integers,
    buffer: Floats,
    first: int,
    last: int,
) -> None:
    """Each row of `taps` holds a band, and where in `buffer` its first sample's neighbour is."""
    pitch = source.layout.pitch
    for strip in range(first, last):
        image, top, left, height, width = _load_strip(buffer, source, strip)
        for tap in range(len(taps)):
            band, at, products = taps[tap, 0], taps[tap, 1], simd.zeros(buffer)
            for x in range(0, width, simd.lanes(buffer)):
                start = flat_index(upstream, band, image, top, left + x)
                for y in range(height):
                    above = simd.load_some(upstream, start + y * upstream.shape[3], width - x)
                    products += above * simd.load(buffer, at + x + y * pitch)
            sums[strip, tap] = simd.total(products)


@bare_kernel
def _halve(out: Floats, planes: Floats, first: int, last: int) -> None:
    height, width = planes.shape[1:]
    for plane in range(first, last):
        for y in range(0, height, 2):
            # An odd last row is read twice, and counted once.
            below, weight = min(y + 1, height - 1), planes.dtype.type(y + 1 < height)
            for x in range(width // 2):
                upper = planes[plane, y, 2 * x] + planes[plane, y, 2 * x + 1]
                lower = planes[plane, below, 2 * x] + planes[plane, below, 2 * x + 1]
                out[plane, y // 2, x] = upper + weight * lower
            if width % 2:
                out[plane, y // 2, -1] = planes[plane, y, -1] + weight * planes[plane, below, -1]
