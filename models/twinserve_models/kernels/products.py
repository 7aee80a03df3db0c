"""Linear layers in int8, on x86's byte dot products."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from twinserve_models.kernels.compiling import (
    CPU_FEATURES,
    Array,
    barrier,
    call,
    in_parallel,
    inlined,
    kernel,
    own_share,
    primitive,
)
from twinserve_models.kernels.vectors import (
    INTEGERS,
    LANES,
    largest,
    load,
    load_padded,
    maximum,
    minimum,
    prefetch,
    smallest,
    splat,
    splat_ir,
    store,
    store_clipped,
    total,
)

__all__ = ["HAS_VNNI", "Levels", "Matrices", "linear", "linear_share"]

_REGISTER_BITS = 512 if "avx512bw" in CPU_FEATURES else 256
HAS_VNNI = ("avx512vnni" if _REGISTER_BITS == 512 else "avxvnni") in CPU_FEATURES
_ROWS = 4  # multiplied at once: their sums fill 16 of AVX-512's registers


class Matrices(NamedTuple):
    """Layers of one shape. Channels and outputs are padded with zeros to whole vectors."""

    gain: Array  # [layers, channels]: gain * input + shift is what gets quantised
    shift: Array
    common: Array  # [layers, channels]: weights that all outputs share, applied in float32
    weights: Array  # [layers, outputs / 64, channels / 4, 64]: each int32 holds 4 channels' int8
    scale: Array  # [layers, outputs]: what a weight of 1 stands for
    weight_sums: Array  # [layers, outputs]
    bias: Array  # [layers, outputs]


class Levels(NamedTuple):
    """Room for quantised rows, in which a byte stands for lowest + byte * step."""

    bytes: Array  # [rows, channels] of uint8
    words: Array  # the same memory as int32
    lowest: Array  # [rows]
    step: Array
    common: Array  # the row times the common weights

    @classmethod
    def empty(cls, rows: int, channels: int) -> "Levels":
        words = np.empty((rows + -rows % _ROWS, channels // 4), np.int32)
        return cls(words.view(np.uint8), words, *np.empty((3, rows), np.float32))


@kernel
def linear(threads: int, inputs: Array, matrices: Matrices, levels: Levels, outputs: Array) -> None:
    """The first of `matrices`, from [rows, channels] to [rows, outputs]."""
    in_parallel(linear_share, threads, (inputs, matrices, np.int64(0), levels, outputs))


@kernel
def linear_share(
    inputs: Array, matrices: Matrices, layer: int, levels: Levels, outputs: Array
) -> None:
    """One thread's part of a layer. It reads only its own share of the rows of `inputs`."""
    for row in own_share(len(inputs)):
        _quantise(inputs, row, matrices, layer, levels)
    barrier()
    for tile in own_share(matrices.weights.shape[1]):
        _multiply(levels, matrices, layer, tile, outputs)
    barrier()


@inlined
def _quantise(inputs: Array, row: int, matrices: Matrices, layer: int, levels: Levels) -> None:
    low, high, common = splat(np.inf), splat(-np.inf), splat(0)
    for start in range(0, inputs.shape[1], LANES):
        x = _evened(inputs, row, start, matrices, layer)
        low, high = minimum(low, x), maximum(high, x)
        common += x * load(matrices.common, (layer, start))
    lowest = smallest(low)
    step = max((largest(high) - lowest) / 255, 1e-12)
    for start in range(0, inputs.shape[1], LANES):
        x = _evened(inputs, row, start, matrices, layer)
        store(levels.bytes, (row, start), (x - lowest) * (1 / step) + 0.5)
    levels.lowest[row], levels.step[row], levels.common[row] = lowest, step, total(common)


@inlined
def _evened(inputs: Array, row: int, start: int, matrices: Matrices, layer: int) -> Any:
    gain, shift = load(matrices.gain, (layer, start)), load(matrices.shift, (layer, start))
    return load_padded(inputs, (row, start), 0) * gain + shift


@inlined
def _multiply(levels: Levels, matrices: Matrices, layer: int, tile: int, outputs: Array) -> None:
    """All rows times one tile of 64 outputs, which stays in the cache meanwhile."""
    weights, words = matrices.weights, levels.words
    groups, start = weights.shape[2], tile * LANES
    for first in range(0, len(outputs), _ROWS):
        a = b = c = d = _zeros()
        # Each of four passes fetches a quarter of the next tile, so memory never stands idle.
        ahead = first // _ROWS % 4 * groups // 4
        for group in range(groups):
            prefetch(weights, (layer, tile + 1, ahead, 16 * group))
            w = load(weights, (layer, tile, group, 0))
            a = _add_dots(a, words[first, group], w)
            b = _add_dots(b, words[first + 1, group], w)
            c = _add_dots(c, words[first + 2, group], w)
            d = _add_dots(d, words[first + 3, group], w)
        for row, sums in ((first, a), (first + 1, b), (first + 2, c), (first + 3, d)):
            if row < len(outputs):
                offset = load(matrices.weight_sums, (layer, start)) * levels.lowest[row]
                y = (sums * levels.step[row] + offset) * load(matrices.scale, (layer, start))
                bias = load(matrices.bias, (layer, start)) + levels.common[row]
                store_clipped(outputs, (row, start), y + bias)


@primitive
def _zeros(typing: Any) -> Any:
    return INTEGERS(), lambda context, *_: context.get_constant_null(INTEGERS)


@primitive
def _add_dots(typing: Any, sums: Any, word: Any, weights: Any) -> Any:
    """To each lane, add the dot product of its four signed bytes and four unsigned ones."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def lanes(left: Any, right: Any, start: int, count: int) -> Any:
            chosen = ir.VectorType(cgutils.int32_t, count)(list(range(start, start + count)))
            return builder.shuffle_vector(left, right, chosen)

        count = _REGISTER_BITS // 32
        inputs = splat_ir(builder, values[1], count)
        registers = []
        for start in range(0, LANES, count):
            own_sums, own_weights = (lanes(v, v, start, count) for v in (values[0], values[2]))
            registers.append(_dot_instructions(builder, own_sums, inputs, own_weights))
        while len(registers) > 1:
            pairs = zip(registers[::2], registers[1::2], strict=True)
            registers = [lanes(low, high, 0, 2 * low.type.count) for low, high in pairs]
        return registers[0]

    return INTEGERS(INTEGERS, types.int32, INTEGERS), emit


def _dot_instructions(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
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
