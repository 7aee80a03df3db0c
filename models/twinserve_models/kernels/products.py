"""Linear layers in int8, on x86's byte dot products."""

from typing import Any, NamedTuple

import numpy as np

from twinserve_models.kernels.compiling import (
    Array,
    barrier,
    in_parallel,
    inlined,
    kernel,
    own_share,
)
from twinserve_models.kernels.dots import BLOCK_ROWS, dots_of_block, dots_of_row
from twinserve_models.kernels.vectors import (
    LANES,
    hadamard,
    largest,
    load,
    load_padded,
    maximum,
    minimum,
    multiply_add,
    smallest,
    splat,
    store,
    store_clipped,
    total,
)


class Matrices(NamedTuple):
    """Layers of one shape. Channels and outputs are padded with zeros to whole vectors."""

    gain: Array  # [layers, channels]: gain * input + shift is what gets quantised
    shift: Array
    is_mixed: Array  # [layers]: if so, after a Hadamard transform of each vector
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
        words = np.empty((rows + -rows % BLOCK_ROWS, channels // 4), np.int32)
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
        common = multiply_add(x, load(matrices.common, (layer, start)), common)
    lowest = smallest(low)
    step = max((largest(high) - lowest) / 255, 1e-12)
    for start in range(0, inputs.shape[1], LANES):
        x = _evened(inputs, row, start, matrices, layer)
        store(levels.bytes, (row, start), multiply_add(x - lowest, 1 / step, 0.5))
    levels.lowest[row], levels.step[row], levels.common[row] = lowest, step, total(common)


@inlined
def _evened(inputs: Array, row: int, start: int, matrices: Matrices, layer: int) -> Any:
    gain, shift = load(matrices.gain, (layer, start)), load(matrices.shift, (layer, start))
    evened = multiply_add(load_padded(inputs, (row, start), 0), gain, shift)
    return hadamard(evened) if matrices.is_mixed[layer] else evened


@inlined
def _multiply(levels: Levels, matrices: Matrices, layer: int, tile: int, outputs: Array) -> None:
    """All rows times one tile of 64 outputs, which stays in the cache meanwhile."""
    weights, rows = matrices.weights, len(outputs)
    # Three rows that are left over are quicker as a block than one by one.
    in_blocks = min(rows, (rows + 1) // BLOCK_ROWS * BLOCK_ROWS)
    for first in range(0, in_blocks, BLOCK_ROWS):
        block = dots_of_block(weights, (layer, tile, 0, 0), levels.words, first)
        for row in range(first, min(first + BLOCK_ROWS, rows)):
            _finish(block[row - first], row, levels, matrices, layer, tile, outputs)
    for row in range(in_blocks, rows):
        [sums] = dots_of_row(weights, (layer, tile, 0, 0), levels.words, row)
        _finish(sums, row, levels, matrices, layer, tile, outputs)


@inlined
def _finish(
    sums: Any, row: int, levels: Levels, matrices: Matrices, layer: int, tile: int, outputs: Array
) -> None:
    start = tile * LANES
    offset = load(matrices.weight_sums, (layer, start)) * levels.lowest[row]
    y = multiply_add(sums, levels.step[row], offset)
    scale = load(matrices.scale, (layer, start))
    bias = load(matrices.bias, (layer, start)) + levels.common[row]
    store_clipped(outputs, (row, start), multiply_add(y, scale, bias))
