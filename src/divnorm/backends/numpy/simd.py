"""A vector type for Numba kernels: 256 bytes of floats that stay in registers.

Numba's own vectorizer keeps a running sum in memory when the number of terms is not a constant.
These vectors are plain LLVM, so they compile for any processor. They take +, - and *, with each
other or with a scalar on the right. Indices count through a C-ordered array as if it
were flat, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

VECTOR_BYTES = 256
CACHE_LINE = 64

_INDEX = ir.IntType(32)
_FLAGS = ("contract", "reassoc", "nsz")


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(
            ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.lanes
        )
        super().__init__(f"Vector({dtype})")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


@_intrinsic
def lanes(_: Any, like: Any) -> Any:
    """Return how many of the array's elements a vector holds, as a constant."""
    count = Vector(like.dtype).lanes
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@_intrinsic
def zeros(_: Any, like: Any) -> Any:
    """Return a vector of zeros of the array's type."""
    kind = Vector(like.dtype)
    return kind(like), lambda *_: kind.llvm(None)


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Return a whole vector, starting at index `at`."""
    kind = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return kind(array, types.intp), generate


@_intrinsic
def load_some(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Return up to `count` elements, followed by zeros."""
    kind = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        arguments = [address, _INDEX(1), _first_lanes(builder, kind, values[2]), kind.llvm(None)]
        return _call(builder, "masked.load", kind, kind.llvm, arguments, suffix=".p0")

    return kind(array, types.intp, types.intp), generate


@_intrinsic
def store_some(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        whole = builder.icmp_signed(">=", values[2], values[2].type(vector.lanes))
        with builder.if_else(whole) as (plain, masked):
            with plain:
                builder.store(values[3], address, align=1)
            with masked:
                arguments = [
                    values[3],
                    address,
                    _INDEX(1),
                    _first_lanes(builder, vector, values[2]),
                ]
                _call(builder, "masked.store", vector, ir.VoidType(), arguments, suffix=".p0")

    return types.void(array, types.intp, types.intp, Vector(array.dtype)), generate


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start bringing a vector into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, VECTOR_BYTES, CACHE_LINE):
            line = builder.gep(start, [_INDEX(offset)])
            builder.call(function, [line, _INDEX(0), _INDEX(2), _INDEX(1)])

    return types.void(array, types.intp), generate


@_intrinsic
def doubled(_: Any, vector: Any) -> Any:
    """Return the first half of the vector with each element twice."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        order = ir.VectorType(_INDEX, vector.lanes)([lane // 2 for lane in range(vector.lanes)])
        return builder.shuffle_vector(values[0], values[0], order)

    return vector(vector), generate


@_intrinsic
def first(_: Any, vector: Any, count: Any) -> Any:
    """Return the vector with zeros after its first `count` elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = _first_lanes(builder, vector, values[1])
        return builder.select(mask, values[0], vector.llvm(None))

    return vector(vector, types.intp), generate


@_intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    """Return the absolute values."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, "fabs", vector, vector.llvm, values)

    return vector(vector), generate


def _chooser(comparison: str) -> Callable[..., Any]:
    def choose(_: Any, left: Any, right: Any) -> Any:
        """Return the chosen one of each pair of elements; NaN may be lost."""

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *values), *values)

        return left(left, right), generate

    return _intrinsic(choose)


larger, smaller = _chooser(">"), _chooser("<")


@_intrinsic
def largest(_: Any, vector: Any) -> Any:
    """Return the largest element; NaN may be lost."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", vector, vector.llvm.element, values)

    return vector.dtype(vector), generate


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the elements."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        element = vector.llvm.element
        return _call(
            builder, "vector.reduce.fadd", vector, element, [element(0), values[0]], _FLAGS
        )

    return vector.dtype(vector), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    assert kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), Vector(kind.dtype).llvm.as_pointer())


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, count)(None))


def _first_lanes(builder: Any, kind: Vector, count: Any) -> Any:
    places = ir.VectorType(_INDEX, kind.lanes)(list(range(kind.lanes)))
    return builder.icmp_signed(
        "<", places, _spread(builder, builder.trunc(count, _INDEX), kind.lanes)
    )


def _call(
    builder: Any,
    name: str,
    kind: Vector,
    result: Any,
    arguments: list[Any],
    flags: tuple[str, ...] = (),
    suffix: str = "",
) -> Any:
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(result, [argument.type for argument in arguments]),
        f"llvm.{name}.v{kind.lanes}f{kind.dtype.bitwidth}{suffix}",
    )
    return builder.call(function, arguments, fastmath=flags)


def _define(functions: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        scalar = not isinstance(right, Vector)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            other = _spread(builder, values[1], left.lanes) if scalar else values[1]
            return emit(builder, values[0], other)

        return left(left, left.dtype if scalar else left), generate

    def implement(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None

    for function in functions:
        overload(function, strict=False)(implement)


_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define([operator.sub], lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define([operator.mul], lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
