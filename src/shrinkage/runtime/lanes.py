"""Eight float64 values as one machine vector, for kernels.

A pass over a sparse matrix is bound by fetching scattered rows, not by arithmetic. With eight
problems side by side, a row is one cache line and one instruction serves all eight. Numba does
not vectorise so short a loop by itself.

In compiled code, lanes take + − × /, `min` and `max`, with each other or with numbers. The
rows of a matrix are lanes and those of a vector are plain numbers, so one kernel serves for both.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from shrinkage.runtime.arrays import Array

WIDTH = 8
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def lane_rows(length: int, width: int = WIDTH) -> Array:
    """Zeros of shape (length, WIDTH), with each row in one cache line; a vector for one lane."""
    if width == 1:
        return np.zeros(length)
    buffer = np.zeros((length + 1) * WIDTH)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + length * WIDTH].reshape(length, WIDTH)


def _kind(rows: Any) -> Any:
    return _LANES if rows.ndim > 1 else types.float64


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    item = context.get_value_type(_kind(signature.args[0]))
    return builder.gep(builder.bitcast(data, item.as_pointer()), [index], source_etype=item)


def _load(_: Any, rows: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_value_type(signature.return_type)
        return builder.load(_row(context, builder, signature, arguments), align=8, typ=item)

    return _kind(rows)(rows, index), emit


def _store(_: Any, rows: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=8)

    return types.void(rows, index, _kind(rows)), emit


def _prefetch(_: Any, matrix: Any, offset: Any) -> Any:
    """Start fetching what lies `offset` bytes into an array. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0]).data
        address, flag = (
            cgutils.pointer_add(builder, data, arguments[1], cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, flag(0), flag(2), flag(1)])

    return types.void(matrix, types.intp), emit


def _zero_like(_: Any, rows: Any) -> Any:
    return _kind(rows)(rows), lambda context, *_: context.get_constant_null(_kind(rows))


def _lane_sum(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value != _LANES:
            return arguments[0]
        terms = [builder.extract_element(arguments[0], _INDEX(lane)) for lane in range(WIDTH)]
        return reduce(lambda total, term: builder.fadd(total, term, flags=["reassoc"]), terms)

    return types.float64(value), emit


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Extend a function of two numbers to lanes."""

    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda first, second: _LANES if _LANES in (first, second) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def widened(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            value, blank = context.cast(builder, value, kind, types.float64), _VECTOR(ir.Undefined)
            first = builder.insert_element(blank, value, _INDEX(0))
            return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, WIDTH)(None))

        return emit(builder, *map(widened, arguments, signature.args, strict=True))

    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lower)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))


load: Any = intrinsic(_load)
prefetch: Any = intrinsic(_prefetch)
store: Any = intrinsic(_store)
zero_like: Any = intrinsic(_zero_like)
lane_sum: Any = intrinsic(_lane_sum)
