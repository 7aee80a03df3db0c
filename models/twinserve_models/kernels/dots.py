"""The innermost loop of an int8 product, shaped to the CPU's registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from twinserve_models.kernels.compiling import CPU_FEATURES, call, primitive
from twinserve_models.kernels.vectors import INTEGERS, LANES, locate, prefetch_ir, splat_ir

_REGISTER_BITS = 512 if "avx512bw" in CPU_FEATURES else 256
HAS_VNNI = ("avx512vnni" if _REGISTER_BITS == 512 else "avxvnni") in CPU_FEATURES
BLOCK_ROWS = 4
# Half of the CPU's registers hold sums. Any more would spill to memory at every addition.
_SUM_REGISTERS = _REGISTER_BITS // 32
_REGISTER = ir.VectorType(cgutils.int32_t, _REGISTER_BITS // 32)
_LINE = 16  # int32s in a cache line


def _dots_of(rows: int) -> Callable[..., Any]:
    """`(weights, index, words, first)`: the tile at `index` times `rows` rows from `first` on."""
    strip = min(LANES, _SUM_REGISTERS // rows * _REGISTER.count)

    def definition(typing: Any, weights: Any, index: Any, words: Any, first: Any) -> Any:
        result = types.UniTuple(INTEGERS, rows)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            tile, _ = locate(context, builder, signature, values)
            shape = context.make_array(weights)(context, builder, values[0]).shape
            groups = builder.extract_value(shape, 2)
            array = context.make_array(words)(context, builder, values[2])
            number = values[3].type
            inputs = [
                cgutils.get_item_pointer(context, builder, words, array, [row, number(0)])
                for row in (builder.add(values[3], number(n)) for n in range(rows))
            ]
            sums: list[list[Any]] = [[] for _ in inputs]
            for start in range(0, LANES, strip):
                # Each sweep fetches another quarter of the next tile, so memory never stands idle.
                sweep = builder.add(builder.udiv(values[3], number(rows)), number(start // strip))
                quarter = builder.add(builder.and_(sweep, number(3)), number(4))
                ahead = builder.gep(
                    tile, [builder.mul(builder.mul(quarter, groups), number(_LINE))]
                )
                found = _sweep(builder, tile, range(start, start + strip), inputs, groups, ahead)
                sums = [old + new for old, new in zip(sums, found, strict=True)]
            return context.make_tuple(builder, result, [_join(builder, row) for row in sums])

        return result(weights, index, words, types.int64), emit

    return primitive(definition)


dots_of_block = _dots_of(BLOCK_ROWS)
dots_of_row = _dots_of(1)


def _sweep(
    builder: Any, tile: Any, lanes: range, inputs: list[Any], groups: Any, ahead: Any
) -> list[list[Any]]:
    """For each row of `inputs`, the registers with its dot products for some lanes of a tile."""
    starts = lanes[:: _REGISTER.count]
    sums = [[cgutils.alloca_once_value(builder, _REGISTER(None)) for _ in starts] for _ in inputs]
    with cgutils.for_range(builder, groups) as loop:
        number = loop.index.type
        prefetch_ir(builder, builder.gep(ahead, [builder.mul(loop.index, number(_LINE))]))
        group = builder.gep(tile, [builder.mul(loop.index, number(LANES))])
        addresses = (builder.gep(group, [number(start)]) for start in starts)
        weights = [
            builder.load(builder.bitcast(a, _REGISTER.as_pointer()), align=1) for a in addresses
        ]
        for row, cells in zip(inputs, sums, strict=True):
            word = splat_ir(builder, builder.load(builder.gep(row, [loop.index])), _REGISTER.count)
            for cell, own in zip(cells, weights, strict=True):
                builder.store(_add_dots(builder, builder.load(cell), word, own), cell)
    return [[builder.load(cell) for cell in cells] for cells in sums]


def _add_dots(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """To each lane, add the dot product of its four unsigned bytes and four signed ones."""
    if HAS_VNNI:
        name = f"llvm.x86.avx512.vpdpbusd.{_REGISTER_BITS}"
        return call(builder, name, sums.type, sums, inputs, weights)
    add_bytes, add_pairs = {
        512: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
        256: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
    }[_REGISTER_BITS]
    of_bytes, of_pairs = (ir.VectorType(ir.IntType(n), _REGISTER_BITS // n) for n in (8, 16))
    factors = (builder.bitcast(factor, of_bytes) for factor in (inputs, weights))
    pairs = call(builder, add_bytes, of_pairs, *factors)
    ones = of_pairs([1] * of_pairs.count)
    return builder.add(sums, call(builder, add_pairs, sums.type, pairs, ones))


def _join(builder: Any, registers: list[Any]) -> Any:
    while len(registers) > 1:
        count = 2 * registers[0].type.count
        both = ir.VectorType(cgutils.int32_t, count)(list(range(count)))
        pairs = zip(registers[::2], registers[1::2], strict=True)
        registers = [builder.shuffle_vector(low, high, both) for low, high in pairs]
    return registers[0]
