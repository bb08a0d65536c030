"""Integer vector operations for Numba kernels, written as portable LLVM IR.

LLVM maps them to whatever the processor has, and integers give the same result on all of them.
Every array is flat and contiguous, and every `at` is an index into the array before it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

RUN = 8
"""How many values `copy_run` moves."""
LANES = 32
"""How many values the other operations take at once."""
ROWS = 4
"""How many inputs `dense` takes at once."""
WEIGHT_BITS = 12

_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)


class Vectors:
    """An LLVM builder with shorthands for vectors."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def _pointer(self, array: Any, at: Any, count: int) -> Any:
        if self.context.enable_boundscheck:
            for index in (at, self.add(at, _I64(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, array.nitems)
        vector = ir.VectorType(array.data.type.pointee, count)
        return self.bitcast(self.gep(array.data, [at]), vector.as_pointer())

    def read(self, array: Any, at: Any, count: int) -> Any:
        return self.load(self._pointer(array, at, count), align=1)

    def write(self, array: Any, at: Any, vector: Any) -> None:
        self.store(vector, self._pointer(array, at, vector.type.count), align=1)

    def pick(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(list(lanes)))

    def pack(self, scalars: Sequence[Any], element: Any) -> Any:
        vector = ir.VectorType(element, len(scalars))(None)
        for lane, scalar in enumerate(scalars):
            vector = self.insert_element(vector, self.trunc(scalar, element), _I32(lane))
        return vector

    def spread(self, scalar: Any, element: Any, count: int) -> Any:
        return self.pick(self.pack([scalar], element), [0] * count)

    def widen(self, vector: Any) -> Any:
        return self.sext(vector, ir.VectorType(_I32, vector.type.count))

    def narrow(self, vector: Any) -> Any:
        return self.trunc(vector, ir.VectorType(_I16, vector.type.count))

    def magnitude(self, vector: Any) -> Any:
        return self.select(
            self.icmp_signed("<", vector, vector.type(None)),
            self.sub(vector.type(None), vector),
            vector,
        )

    def bound(self, vector: Any, comparison: str, limit: Any) -> Any:
        return self.select(self.icmp_signed(comparison, vector, limit), vector, limit)

    def pair_products(self, first: Any, second: Any) -> Any:
        """Multiply and add adjacent lanes, in the form that LLVM knows as one instruction."""
        products = self.mul(self.widen(first), self.widen(second))
        lanes = range(first.type.count)
        return self.add(self.pick(products, lanes[::2]), self.pick(products, lanes[1::2]))


def operation(build: Callable[..., Any]) -> Callable[..., int]:
    """Make `build(vectors, *arrays_and_integers)` callable from kernels, without `vectors`."""

    def declare(typing_context: Any, *arguments: Any) -> Any:
        kinds = arguments[0] if isinstance(arguments[0], types.BaseTuple) else arguments
        kinds = [kind if isinstance(kind, types.Array) else types.int64 for kind in kinds]

        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            return build(Vectors(context, builder), *values) or _I64(0)

        return types.int64(types.StarArgTuple.from_types(kinds)), generate

    declare.__name__, declare.__doc__ = build.__name__, build.__doc__
    compiled: Callable[..., int] = intrinsic(declare)
    return compiled


@operation
def bit_length(v: Vectors, number: Any) -> Any:
    """Return `number.bit_length()`."""
    return v.sub(_I64(64), v.ctlz(number, ir.IntType(1)(0)))


@operation
def quotient(v: Vectors, dividend: Any, divisor: Any) -> Any:
    """Divide, without the cost of allowing for negative numbers and zero."""
    return v.udiv(dividend, divisor)


@operation
def four_values(v: Vectors, source: Any, at: Any) -> Any:
    """Return a number that is zero only if four 16-bit values in a row are."""
    return v.bitcast(v.read(source, at, 4), _I64)


@operation
def copy_run(v: Vectors, target: Any, to: Any, source: Any, at: Any, centre: Any) -> None:
    """Copy RUN 16-bit values, less `centre`."""
    v.write(target, to, v.sub(v.read(source, at, RUN), v.spread(centre, _I16, RUN)))


@operation
def weigh_magnitudes(v: Vectors, values: Any, at: Any, weights: Any, start: Any) -> Any:
    """Return the weighted sum of LANES magnitudes, where that of -32768 is 32768."""
    magnitudes = v.magnitude(v.widen(v.read(values, at, LANES)))
    sums = v.mul(magnitudes, v.widen(v.read(weights, start, LANES)))
    while (half := sums.type.count // 2) > 0:
        sums = v.add(v.pick(sums, range(half)), v.pick(sums, range(half, 2 * half)))
    return v.sext(v.extract_element(sums, _I32(0)), _I64)


@operation
def scale(v: Vectors, values: Any, at: Any, factor: Any, magnitudes_at: Any) -> None:
    """Multiply LANES values by `factor` / 2¹⁵ in place, and store their magnitudes too."""
    products = v.mul(v.widen(v.read(values, at, LANES)), v.spread(factor, _I32, LANES))
    rounded = v.add(products, products.type(1 << 14))
    scaled = v.narrow(v.ashr(rounded, products.type(15)))
    v.write(values, at, scaled)
    v.write(values, magnitudes_at, v.magnitude(scaled))


@operation
def dense(
    v: Vectors,
    values: Any,
    at: Any,
    to: Any,
    stride: Any,
    pairs: Any,
    weights: Any,
    weights_at: Any,
    biases: Any,
    biases_at: Any,
    floor: Any,
) -> None:
    """Compute LANES units of a layer for ROWS inputs, which lie `stride` apart.

    The weights are ordered (pair of inputs, unit, input within the pair).
    """
    half = LANES // 2
    rows = [v.mul(stride, _I64(row)) for row in range(ROWS)]
    first = [v.read(biases, v.add(biases_at, _I64(part)), half) for part in (0, half)]
    sums = [[cgutils.alloca_once_value(v.builder, bias) for bias in first] for _ in rows]
    with cgutils.for_range(v.builder, pairs) as loop:
        start = v.add(weights_at, v.mul(loop.index, _I64(2 * LANES)))
        parts = [v.read(weights, v.add(start, _I64(part)), LANES) for part in (0, LANES)]
        for row, totals in zip(rows, sums, strict=True):
            pair = v.read(values, v.add(v.add(at, row), v.shl(loop.index, _I64(1))), 2)
            repeated = v.bitcast(v.spread(v.bitcast(pair, _I32), _I32, half), parts[0].type)
            for part, total in zip(parts, totals, strict=True):
                v.store(v.add(v.load(total), v.pair_products(repeated, part)), total)
    for row, totals in zip(rows, sums, strict=True):
        for part, total in zip((0, half), totals, strict=True):
            units = v.ashr(v.load(total), first[0].type(WEIGHT_BITS))
            units = v.bound(
                v.bound(units, ">", v.spread(floor, _I32, half)), "<", units.type(32767)
            )
            v.write(values, v.add(v.add(to, row), _I64(part)), v.narrow(units))
