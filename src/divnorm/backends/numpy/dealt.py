"""Vectors whose samples are dealt, like cards, into the vector's four cache lines.

Sample x of a vector lies in line x % 4. The next sample is then mostly in the same place of the
next line, so a horizontal filter needs few shuffles and no loads that straddle lines. That makes
a neighbourhood sum twice as fast as on samples in their natural order.
"""

from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from divnorm.backends.jit import inlined
from divnorm.backends.numpy import lowering, simd
from divnorm.backends.numpy.window import Floats, Integers, Layout

_HANDS = lowering.VECTOR_BYTES // lowering.CACHE_LINE
_REACHES = 1, 2, 7
_LONGEST = 2 * _REACHES[-1] + 1


@inlined
def place(x: Any, lanes: int) -> Any:
    """Return where sample `x` of a row lies."""
    return x - x % lanes + x % _HANDS * (lanes // _HANDS) + x % lanes // _HANDS


def _samples(lanes: int) -> list[int]:
    return sorted(range(lanes), key=lambda x: place(x, lanes))


dealt = lowering.rearranger(_samples)
gathered = lowering.rearranger(lambda lanes: [place(x, lanes) for x in range(lanes)])


def _filter(reach: int) -> Callable[..., Any]:
    def filter_row(_: Any, array: Any, at: Any, weights: Any, row: Any) -> Any:
        """Return the vector at index `at`, filtered by one row of the weights."""
        kind = lowering.Vector(array.dtype)
        lanes, element = kind.lanes, kind.llvm.element

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            def read(array_value: Any, index: Any, step: int, what: Any) -> Any:
                index = builder.add(index, index.type(step))
                pointer = lowering.address(context, builder, array, array_value, index, what)
                return builder.load(pointer, align=1)

            # Of the vectors on either side, the compiler loads only the lines that are used.
            three = read(values[0], values[1], -lanes, ir.VectorType(element, 3 * lanes))
            middle = builder.mul(values[3], values[3].type(_LONGEST))
            terms = [
                builder.fmul(
                    lowering.shuffle(
                        builder, three, [place(lanes + x + step, lanes) for x in _samples(lanes)]
                    ),
                    lowering.spread(
                        builder, read(values[2], middle, _LONGEST // 2 + step, element), lanes
                    ),
                    flags=["contract"],
                )
                for step in range(-reach, reach + 1)
            ]
            return reduce(partial(builder.fadd, flags=["contract"]), terms)

        return kind(array, types.intp, array, types.intp), generate

    return lowering.intrinsic(filter_row)


_short, _medium, _long = map(_filter, _REACHES)


class Rows(NamedTuple):
    """The rows of a stencil that have weights, by band and then by the filter that they need."""

    offsets: Integers
    weights: Floats
    starts: NDArray[np.uintp]


def find_rows(weights: Floats, layout: Layout) -> Rows:
    return _find_rows(weights.tobytes(), weights.dtype, weights.shape, layout)


@lru_cache(maxsize=128)  # On a small image, this would cost more than the sums do.
def _find_rows(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], layout: Layout) -> Rows:
    weights = np.frombuffer(data, dtype).reshape(shape)
    reach = (abs(np.arange(-layout.rim, layout.rim + 1)) * (weights != 0)).max(-1)
    band, source, y = rows = np.nonzero(weights.any(-1))
    groups = band * len(_REACHES) + np.searchsorted(_REACHES, reach[rows])
    order = groups.argsort()
    padded = np.zeros((len(order), _LONGEST), weights.dtype)
    padded[:, _LONGEST // 2 - layout.rim :][:, : weights.shape[-1]] = weights[rows][order]
    offsets = (source - band) * layout.plane + (y - layout.rim) * layout.pitch
    starts = groups[order].searchsorted(np.arange(len(weights) * len(_REACHES) + 1))
    return Rows(offsets[order], padded.ravel(), starts.astype(np.uintp))


@inlined
def sum_rows(buffer: Floats, at: int, rows: Rows, band: int) -> Any:
    """Return the weighted sums of the neighbours of the dealt vector at `at`."""
    offsets, weights, starts = rows
    group, total = len(_REACHES) * band, simd.zeros(buffer)
    for row in range(starts[group], starts[group + 1]):
        total += _short(buffer, at + offsets[row], weights, row)
    for row in range(starts[group + 1], starts[group + 2]):
        total += _medium(buffer, at + offsets[row], weights, row)
    for row in range(starts[group + 2], starts[group + 3]):
        total += _long(buffer, at + offsets[row], weights, row)
    return total
