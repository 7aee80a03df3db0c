"""Vectors of 64 numbers for use in kernels. LLVM maps them onto the registers that the CPU has.

Vectors of floats have + - * / with each other and with numbers. Arrays are addressed by the index
of a vector's first element, and nothing checks their bounds.

Only `multiply_add` fuses two operations. Left to choose, LLVM fuses differently in fresh and in
cached code, and a seed's text would change at the first restart.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from twinserve_models.kernels.compiling import Array, call, inlined, kernel, primitive

LANES = 64  # also the width of a GPT-2 attention head

Vector: TypeAlias = Any


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: str) -> None:
        super().__init__(f"Vector({element})")


FLOATS, INTEGERS = _VectorType("float32"), _VectorType("int32")
_FLOATS_IR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS_IR = ir.VectorType(cgutils.int32_t, LANES)
_HALVES_IR = ir.VectorType(ir.HalfType(), LANES)

register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _FLOATS_IR if kind == FLOATS else _INTEGERS_IR
    )
)


def splat_ir(builder: Any, number: Any, lanes: int = LANES) -> Any:
    empty = ir.VectorType(number.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes)(None))


def _as_floats(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == FLOATS:
        return value
    if kind == INTEGERS:
        return builder.sitofp(value, _FLOATS_IR)
    return splat_ir(builder, context.cast(builder, value, kind, types.float32))


def _unary(result: Any, instructions: Callable[..., Any]) -> Callable[..., Any]:
    def definition(typing: Any, operand: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instructions(builder, _as_floats(context, builder, values[0], operand))

        return result(operand), emit

    return primitive(definition)


def _binary(instructions: Callable[..., Any]) -> Callable[..., Any]:
    def definition(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return instructions(builder, *(_as_floats(context, builder, *pair) for pair in pairs))

        return FLOATS(left, right), emit

    return primitive(definition)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _binary(getattr(ir.IRBuilder, instruction))

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _VectorType) or isinstance(right, _VectorType):
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, jit_options={"forceinline": True})(choose)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def fold_in_halves(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            lanes = ir.VectorType(cgutils.int32_t, half)
            low, high = (lanes(list(range(start, start + half))) for start in (0, half))
            halves = (builder.shuffle_vector(vector, vector, part) for part in (low, high))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return _unary(types.float32, fold_in_halves)


def _power_of_two_ir(builder: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, _INTEGERS_IR), _INTEGERS_IR([127] * LANES))
    return builder.bitcast(builder.shl(biased, _INTEGERS_IR([23] * LANES)), _FLOATS_IR)


def _hadamard_ir(builder: Any, vector: Any) -> Any:
    for stride in (2**n for n in range(LANES.bit_length() - 1)):
        partners = _INTEGERS_IR([lane ^ stride for lane in range(LANES)])
        signs = _FLOATS_IR([-1.0 if lane & stride else 1.0 for lane in range(LANES)])
        swapped = builder.shuffle_vector(vector, vector, partners)
        vector = call(builder, f"llvm.fma.v{LANES}f32", _FLOATS_IR, vector, signs, swapped)
    return vector


splat = _unary(FLOATS, lambda builder, vector: vector)
hadamard = _unary(FLOATS, _hadamard_ir)  # times Sylvester's matrix of 1 and -1
maximum = _binary(_greater)  # the second operand wins against NaN
minimum = _binary(_lesser)
total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_greater)
smallest = _reduction(_lesser)
# The lanes of the first operand that exceed the second, and zeros in the others.
above = _binary(lambda b, x, limit: b.select(b.fcmp_ordered(">", x, limit), x, _FLOATS_IR(None)))
_round = _unary(FLOATS, lambda b, x: call(b, f"llvm.rint.v{LANES}f32", _FLOATS_IR, x))
_power_of_two = _unary(FLOATS, _power_of_two_ir)


@primitive
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, rounded once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = (_as_floats(context, builder, *pair) for pair in pairs)
        return call(builder, f"llvm.fma.v{LANES}f32", _FLOATS_IR, *operands)

    return FLOATS(left, right, addend), emit


@inlined
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """The highest power's coefficient comes first."""
    result = splat(coefficients[0])
    for coefficient in coefficients[1:]:
        result = multiply_add(result, x, coefficient)
    return result


@inlined
def exp(x: Vector) -> Vector:
    """Good to float32's last digits, and exactly 0 below -88."""
    x = minimum(maximum(x, -88.0), 88.0)
    twos = _round(x * 1.442695041)
    # log 2 comes in two parts.
    rest = multiply_add(twos, 2.12194440e-4, multiply_add(twos, -0.693359375, x))
    series = _polynomial(rest, (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0))
    return series * _power_of_two(twos)


@inlined
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(minimum(0 - x, 60.0)))  # the limit keeps the result from being subnormal


@inlined
def log_sigmoid(x: Vector) -> Vector:
    small = exp(maximum(minimum(x, 0 - x), -60.0))
    z = small / (2 + small)  # log(1 + small) is 2 atanh z, whose series is short for z up to 1/3
    square = maximum(z, 1e-9) * maximum(z, 1e-9)  # the limits keep subnormal numbers away
    series = _polynomial(square, (1 / 13, 1 / 11, 1 / 9, 1 / 7, 1 / 5, 1 / 3, 1.0))
    return minimum(x, 0) - 2 * z * series


@kernel
def exponentiate(scores: Array, factor: float, weights: Array) -> float:
    """Softmax of `factor * scores`, but for the division by the sum, which is returned.

    `weights` needs room for whole vectors, and may be the same memory as `scores`.
    """
    highest, sums = splat(-np.inf), splat(0)
    for start in range(0, len(scores), LANES):
        highest = maximum(highest, load_padded(scores, (start,), -np.inf))
    peak = largest(highest)
    for start in range(0, len(scores), LANES):
        own = exp((load_padded(scores, (start,), -np.inf) - peak) * factor)
        store(weights, (start,), own)
        sums += own
    return float(total(sums))


@primitive
def lanes_above(typing: Any, vector: Any, limit: Any) -> Any:
    """An integer with a bit set for each lane that exceeds `limit`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_above = builder.fcmp_ordered(">", values[0], splat_ir(builder, values[1]))
        return builder.bitcast(is_above, ir.IntType(LANES))

    return types.int64(FLOATS, types.float32), emit


@primitive
def count_lanes(typing: Any, lanes: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@primitive
def lowest_lane(typing: Any, lanes: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """The address of `array[index]`, and how many elements its row has from there on."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1])
    pairs = zip(index, index_kind, strict=True)
    index = [context.cast(builder, value, own, types.intp) for value, own in pairs]
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    return cgutils.get_item_pointer(context, builder, kind, array, index), left


def _first_lanes(builder: Any, count: Any) -> Any:
    count = splat_ir(builder, builder.trunc(count, cgutils.int32_t))
    return builder.icmp_signed("<", _INTEGERS_IR(list(range(LANES))), count)


@primitive
def load(typing: Any, array: Any, index: Any) -> Any:
    """Of float32 or int32. numba has no float16, so int16 stands for it."""
    stored = {types.float32: _FLOATS_IR, types.int32: _INTEGERS_IR, types.int16: _HALVES_IR}

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, _ = locate(context, builder, signature, values)
        vector = builder.load(builder.bitcast(address, stored[array.dtype].as_pointer()), align=1)
        return builder.fpext(vector, _FLOATS_IR) if array.dtype == types.int16 else vector

    return (INTEGERS if array.dtype == types.int32 else FLOATS)(array, index), emit


@primitive
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Into float32, float16 as int16, or uint8, which rounds down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, _ = locate(context, builder, signature, values)
        value = values[2]
        if array.dtype == types.int16:
            value = builder.fptrunc(value, _HALVES_IR)
        elif array.dtype == types.uint8:
            whole = builder.fptosi(value, _INTEGERS_IR)
            value = builder.trunc(whole, ir.VectorType(cgutils.int8_t, LANES))
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)

    return types.void(array, index, FLOATS), emit


@primitive
def store_words(typing: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Into int32, with a byte from each of four vectors, rounded down. The first is the lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, _ = locate(context, builder, signature, values)
        words = _INTEGERS_IR(None)
        for place, vector in enumerate(cgutils.unpack_tuple(builder, values[2])):
            whole = builder.fptosi(vector, _INTEGERS_IR)
            words = builder.or_(words, builder.shl(whole, _INTEGERS_IR([8 * place] * LANES)))
        builder.store(words, builder.bitcast(address, _INTEGERS_IR.as_pointer()), align=1)

    return types.void(array, index, vectors), emit


@primitive
def load_padded(typing: Any, array: Any, index: Any, padding: Any) -> Any:
    """`load` of float32, with `padding` in the lanes past the end of the row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, left = locate(context, builder, signature, values)
        rest = _first_lanes(builder, left), splat_ir(builder, values[2])
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return call(builder, name, _FLOATS_IR, address, cgutils.int32_t(4), *rest)

    return FLOATS(array, index, types.float32), emit


@primitive
def store_clipped(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store` into float32, leaving out the lanes past the end of the row."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, left = locate(context, builder, signature, values)
        is_whole = builder.icmp_signed(">=", left, left.type(LANES))
        # AVX2's masked stores are slow on AMD's CPUs.
        with builder.if_else(is_whole, likely=True) as (whole, clipped):
            with whole:
                builder.store(values[2], builder.bitcast(address, _FLOATS_IR.as_pointer()), align=1)
            with clipped:
                name, lanes = f"llvm.masked.store.v{LANES}f32.p0", _first_lanes(builder, left)
                call(builder, name, ir.VoidType(), values[2], address, cgutils.int32_t(4), lanes)

    return types.void(array, index, FLOATS), emit


def prefetch_ir(builder: Any, address: Any) -> None:
    pointer = builder.bitcast(address, cgutils.voidptr_t)
    for_reading, level, of_data = map(cgutils.int32_t, (0, 2, 1))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, level, of_data)


@primitive
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start moving a cache line into L2. An address outside the array is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        prefetch_ir(builder, locate(context, builder, signature, values)[0])

    return types.void(array, index), emit
