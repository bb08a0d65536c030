"""A vector type for Numba kernels: 256 bytes of floats that stay in registers.

Numba's own vectorizer keeps a running sum in memory when the number of terms is not a constant.
These vectors are plain LLVM, so they compile for any processor. They take +, - and *, with each
other or with a scalar on the right. Indices count through a C-ordered array as if it were flat,
and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload

from divnorm.backends.numpy.lowering import (
    CACHE_LINE,
    INT32,
    VECTOR_BYTES,
    Vector,
    address,
    call,
    first_lanes,
    intrinsic,
    rearranger,
    shuffle,
    spread,
)

# Free to reorder, the compiler chains independent sums into one, which waits on itself.
_FLAGS = ("contract", "nsz")


@intrinsic
def lanes(_: Any, like: Any) -> Any:
    """Return how many of the array's elements a vector holds, as a constant."""
    count = Vector(like.dtype).lanes
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """Return a vector of zeros of the array's type."""
    kind = Vector(like.dtype)
    return kind(like), lambda *_: kind.llvm(None)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Return a whole vector, starting at index `at`."""
    kind = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(address(context, builder, array, *values), align=1)

    return kind(array, types.intp), generate


@intrinsic
def load_some(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Return up to `count` elements, followed by zeros."""
    kind = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, array, *values[:2])
        arguments = [pointer, INT32(1), first_lanes(builder, kind, values[2]), kind.llvm(None)]
        return call(builder, "masked.load", kind, kind.llvm, arguments, suffix=".p0")

    return kind(array, types.intp, types.intp), generate


@intrinsic
def store_some(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer = address(context, builder, array, *values[:2])
        whole = builder.icmp_signed(">=", values[2], values[2].type(vector.lanes))
        with builder.if_else(whole) as (plain, masked):
            with plain:
                builder.store(values[3], pointer, align=1)
            with masked:
                arguments = [
                    values[3],
                    pointer,
                    INT32(1),
                    first_lanes(builder, vector, values[2]),
                ]
                call(builder, "masked.store", vector, ir.VoidType(), arguments, suffix=".p0")

    return types.void(array, types.intp, types.intp, Vector(array.dtype)), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start bringing a vector into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = address(context, builder, array, values[0], values[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [start.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, VECTOR_BYTES, CACHE_LINE):
            line = builder.gep(start, [INT32(offset)])
            builder.call(function, [line, INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.intp), generate


doubled = rearranger(lambda count: [lane // 2 for lane in range(count)])
"""Return the first half of a vector with each element twice."""


@intrinsic
def first(_: Any, vector: Any, count: Any) -> Any:
    """Return the vector with zeros after its first `count` elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = first_lanes(builder, vector, values[1])
        return builder.select(mask, values[0], vector.llvm(None))

    return vector(vector, types.intp), generate


@intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    """Return the absolute values."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return call(builder, "fabs", vector, vector.llvm, values)

    return vector(vector), generate


def _chooser(comparison: str) -> Callable[..., Any]:
    def choose(_: Any, left: Any, right: Any) -> Any:
        """Return the chosen one of each pair of elements; NaN may be lost."""

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *values), *values)

        return left(left, right), generate

    return intrinsic(choose)


larger, smaller = _chooser(">"), _chooser("<")


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """Return the largest element; NaN may be lost."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # LLVM's own reduction spends most of its time on passing over NaN.
        (rest,) = values
        while half := rest.type.count // 2:
            pair = [shuffle(builder, rest, [*range(start, start + half)]) for start in (0, half)]
            rest = builder.select(builder.fcmp_ordered(">", *pair), *pair)
        return builder.extract_element(rest, INT32(0))

    return vector.dtype(vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element, flags = vector.llvm.element, ("reassoc", "nsz")
        return call(builder, "vector.reduce.fadd", vector, element, [element(0), values[0]], flags)

    return vector.dtype(vector), generate


def _define(functions: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        scalar = not isinstance(right, Vector)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            other = spread(builder, values[1], left.lanes) if scalar else values[1]
            return emit(builder, values[0], other)

        return left(left, left.dtype if scalar else left), generate

    def implement(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None

    for function in functions:
        overload(function, strict=False)(implement)


_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define([operator.mul], lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
