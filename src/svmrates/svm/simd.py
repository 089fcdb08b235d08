"""A vector type for compiled loops: 64 bytes of floats, which stay in registers.

Numba's own loops over few floats spend most of their time on set-up and on checks for overlap.
A vector takes + - * /, `min`, `max` and > with a vector or a scalar, and `abs`. The result of > is
a mask, for `select_lanes` and `count_lanes`. No bounds are checked.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from .design import Array

VECTOR_BYTES = 64  # One cache line, and two AVX registers, whose chains of operations overlap.
LANES, FLOAT32_LANES = VECTOR_BYTES // 8, VECTOR_BYTES // 4  # Of a vector of float64 or float32.
FLAGS, INDEX = ("contract",), ir.IntType(32)
PREFETCH_OPTIONS = 0, 2, 1  # For LLVM: to read, into the L2 cache, as data.
_define_intrinsic: Any = intrinsic  # Its annotation counts the first parameter, which no call has.


def allocate_aligned(shape: tuple[int, int], dtype: Any) -> Array:
    """Return an uninitialised array that is aligned to a cache line, as `np.empty`'s is not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + VECTOR_BYTES, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))  # `buffer.ctypes` is slow.
    return np.ndarray(shape, dtype, buffer, -address % VECTOR_BYTES)


class Vector(types.Type):
    """Numba's type of a vector of `dtype`, or of a mask for one.

    `count` is the number of lanes. The default, 0, selects as many as fill `VECTOR_BYTES`.
    """

    def __init__(self, dtype: Any, count: int = 0, is_mask: bool = False) -> None:
        self.dtype, self.is_mask = dtype, is_mask
        self.count = count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"{'Mask' if is_mask else 'Vector'}({dtype} x {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(types.boolean if vector.is_mask else vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(lanes))(lanes))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, result: Vector) -> Any:
    """Return `value`, of the type `source`, as a vector with the lanes of `result`."""
    if isinstance(source, Vector):
        return value
    target = Vector(result.dtype, result.count)
    scalar = context.cast(builder, value, source, target.dtype)
    first_lane = builder.insert_element(context.get_value_type(target)(None), scalar, INDEX(0))
    return _shuffle(builder, first_lane, [0] * target.count)


def _create_generator(build: Callable[..., Any]) -> Callable[..., Any]:
    """Return Numba's code generator for `build`, which takes a builder and only vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, result = zip(values, signature.args, strict=True), signature.return_type
        return build(builder, *(_broadcast(context, builder, *pair, result) for pair in pairs))

    return generate


def _define_binary(function: Any, build: Callable[..., Any]) -> None:
    def infer_type(left: Any, right: Any) -> Vector | None:
        vector = next((operand for operand in (left, right) if isinstance(operand, Vector)), None)
        return Vector(vector.dtype, vector.count, function is operator.gt) if vector else None

    type_callable(function)(lambda _: infer_type)
    for operand_types in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *operand_types)(_create_generator(build))


def _define_arithmetic(name: str, instruction: str) -> None:
    def build(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=FLAGS)

    _define_binary(getattr(operator, name), build)
    _define_binary(getattr(operator, f"i{name}"), build)


def _build_abs(builder: Any, vector: Any) -> Any:
    name = f"llvm.fabs.v{vector.type.count}{vector.type.element.intrinsic_name}"
    return _call_llvm(builder, name, vector.type, [vector])


def _call_llvm(builder: Any, name: str, result_type: Any, arguments: list[Any]) -> Any:
    function_type = ir.FunctionType(result_type, [value.type for value in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_arithmetic(*_names)
_define_binary(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
_define_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
type_callable(abs)(lambda _: lambda value: value if isinstance(value, Vector) else None)
lower_builtin(abs, Vector)(_create_generator(_build_abs))


@_define_intrinsic
def create_vector(_: Any, value: Any) -> Any:
    """Return the vector with the float `value` in each lane."""
    return Vector(value)(value), _create_generator(lambda _, vector: vector)


@_define_intrinsic
def select_lanes(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true` where `mask` holds, and else `if_false`. Each is a vector or a scalar."""
    result = Vector(mask.dtype, mask.count)
    return result(mask, if_true, if_false), _create_generator(ir.IRBuilder.select)


@_define_intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    """Return the number of lanes in which `mask` holds."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.count))
        return builder.ctpop(builder.zext(bits, cgutils.intp_t))

    return types.intp(mask), generate


@_define_intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Return the sum of the entries of `vector`."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        terms = values[0]
        while half := terms.type.count // 2:
            halves = (_shuffle(builder, terms, [*range(k, k + half)]) for k in (0, half))
            terms = builder.fadd(*halves, flags=FLAGS)
        return builder.extract_element(terms, INDEX(0))

    return vector.dtype(vector), generate


def _define_view(array: Any, vector: Vector) -> Any:
    """Return the signature and the code generator of a view of `array` as one of `vector`s."""
    result = types.Array(vector, array.ndim, "C", aligned=False)
    size = cgutils.intp_t(vector.count * vector.dtype.bitwidth // 8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        *shape, length = cgutils.unpack_tuple(builder, source.shape)
        shape.append(builder.udiv(length, length.type(vector.count)))
        strides = [*cgutils.unpack_tuple(builder, source.strides)[:-1], size]
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data, shape, strides, size, source.meminfo)
        return impl_ret_borrowed(context, builder, result, view._getvalue())

    return (result(array), generate) if array.layout == "C" else None


@_define_intrinsic
def view_vectors(_: Any, array: Any) -> Any:
    """Return the C-contiguous `array` as one of vectors, which must fill its last axis."""
    return _define_view(array, Vector(array.dtype))


@_define_intrinsic
def view_short_vectors(_: Any, array: Any) -> Any:
    """Do as `view_vectors`, with only `LANES` lanes even for float32."""
    return _define_view(array, Vector(array.dtype, LANES))


def _get_pointer(context: Any, builder: Any, array: Any, values: Any) -> Any:
    """Return the address of the vector at a flat index, given the `values` of `array` and that."""
    data = context.make_array(array)(context, builder, values[0]).data
    vector_type = context.get_value_type(Vector(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), vector_type.as_pointer())


@_define_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the entries of the C-contiguous `array` from the flat `index` on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_get_pointer(context, builder, array, values), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@_define_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set the entries of the C-contiguous `array` from the flat `index` on."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _get_pointer(context, builder, array, values), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@_define_intrinsic
def prefetch_entry(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start to load `array`[`row`, `column`] into the cache. It may be out of bounds."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        source = context.make_array(array)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, array, source, values[1:])
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(INDEX, PREFETCH_OPTIONS)]
        _call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), arguments)

    return types.void(array, types.intp, types.intp), generate
