"""Numba's side of the vector type, and the LLVM steps that its operations share."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, register_model

VECTOR_BYTES = 256
CACHE_LINE = 64

INT32 = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(
            ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.lanes
        )
        super().__init__(f"Vector({dtype})")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = numba_intrinsic(typer)
    return compiled


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any, pointee: Any = None) -> Any:
    """Point to a vector, or to a `pointee`, at a flat index of an array."""
    assert kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [at]), (pointee or Vector(kind.dtype).llvm).as_pointer()
    )


def shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(order))(order))


def spread(builder: Any, scalar: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, INT32(0))
    return shuffle(builder, one, [0] * count)


def rearranger(order: Callable[[int], list[int]]) -> Callable[..., Any]:
    """Return an operation that takes a vector's elements in the `order` for its length."""

    def rearrange(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return shuffle(builder, values[0], order(vector.lanes))

        return vector(vector), generate

    return intrinsic(rearrange)


def first_lanes(builder: Any, kind: Vector, count: Any) -> Any:
    places = ir.VectorType(INT32, kind.lanes)(list(range(kind.lanes)))
    return builder.icmp_signed(
        "<", places, spread(builder, builder.trunc(count, INT32), kind.lanes)
    )


def call(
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
