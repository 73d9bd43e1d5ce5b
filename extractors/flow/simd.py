"""A vector of 16 floats for Numba, so that scalar arithmetic runs on 16 pixels at once.

LLVM splits the vector into whatever registers the CPU has: AVX-512, AVX2, SSE or NEON.
Loads and stores take an index into a flat array and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract", "nnan", "nsz")


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, offset: int = 0) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = builder.add(arguments[1], arguments[1].type(offset))
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _llvm(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands, fastmath=_FUSE)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return vector(value), lambda context, builder, _, arguments: _as_vector(context, builder, arguments[0], value)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return vector(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, vector), emit


@intrinsic
def load_columns(_: Any, array: Any, index: Any) -> Any:
    """The columns of the 16x16 matrix that starts at `index`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [
            builder.load(_address(context, builder, signature, arguments, LANES * i), align=4) for i in range(LANES)
        ]
        halves = [_INDICES(list(range(parity, 2 * LANES, 2))) for parity in (0, 1)]
        for _ in range(int(math.log2(LANES))):
            pairs = list(zip(rows[::2], rows[1::2], strict=True))
            rows = [builder.shuffle_vector(left, right, half) for half in halves for left, right in pairs]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(vector, LANES)(array, types.intp), emit


def _window(start: int) -> Any:
    lanes = _INDICES(list(range(start, start + LANES)))
    return vector(vector, vector), lambda _, builder, __, arguments: builder.shuffle_vector(*arguments, lanes)


@intrinsic
def left_neighbours(_: Any, previous: Any, current: Any) -> Any:
    return _window(LANES - 1)


@intrinsic
def right_neighbours(_: Any, current: Any, following: Any) -> Any:
    return _window(1)


def _teach(function: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Make a scalar function of one or two numbers accept vectors."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = zip(arguments, signature.args, strict=True)
        return instruction(builder, *(_as_vector(context, builder, *argument) for argument in typed))

    if function in (math.sqrt, math.floor):
        unary = intrinsic(lambda _, a: (vector(a), emit))
        overload(function)(lambda a: (lambda a: unary(a)) if a == vector else None)
    else:
        binary = intrinsic(lambda _, a, b: (vector(a, b), emit))
        overload(function)(lambda a, b: (lambda a, b: binary(a, b)) if vector in (a, b) else None)


_teach(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_teach(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_teach(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_teach(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FUSE))
_teach(min, lambda builder, a, b: _llvm(builder, "minnum", a, b))
_teach(max, lambda builder, a, b: _llvm(builder, "maxnum", a, b))
_teach(math.sqrt, lambda builder, a: _llvm(builder, "sqrt", a))
_teach(math.floor, lambda builder, a: _llvm(builder, "floor", a))
