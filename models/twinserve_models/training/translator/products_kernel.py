"""Training's matrix products in int8, which VNNI multiplies twice as fast as bfloat16.

Each row of the left factor and each column of the right one has a scale of its own. The weights'
gradient sums over tokens, whose gradients differ widely, so it takes new scales for each block.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from twinserve_models.kernels.compiling import Array, inlined, kernel
from twinserve_models.kernels.dots import BLOCK_ROWS, HAS_VNNI, dots_of_block
from twinserve_models.kernels.vectors import (
    LANES,
    Vector,
    largest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    store_words,
)

_LEFT_TOP = 127
_RIGHT_TOP = 127 if HAS_VNNI else 64  # two products are then added in 16 bits
_ZEROS = np.int32(-0x7F7F7F80)  # four bytes of 128
_TOKEN_BLOCK = 256
_ROW_BLOCK = 128  # of the left factor, which stay in the cache


class Int8Products(TorchFunctionMode):
    """Like autocast: within it, this thread's linear layers with no bias use the kernels."""

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is F.linear and args[2:] == (None,) and _fits(args[1]):
            return _Linear.apply(args[0].float(), args[1])  # type: ignore[no-untyped-call]
        return function(*args, **(kwargs or {}))


def _fits(weight: Tensor) -> bool:
    return all(size % LANES == 0 for size in weight.shape)


class _Factor(NamedTuple):
    """A word holds four neighbouring terms of a sum, as bytes in which 128 stands for zero."""

    words: Array  # left: [blocks, rows, words]; right: [blocks, columns / 64, words, 64]
    scales: Array  # [blocks, rows or columns]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        words, scales = _rows(weight, _RIGHT_TOP)
        tiles = words.reshape(1, -1, LANES, words.shape[2]).swapaxes(2, 3)
        return _rows_times(inputs, _Factor(tiles, scales))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        blocks = 1 + len(inputs.flatten(0, -2)) // _TOKEN_BLOCK
        tiles, scales = _columns(gradients[0], _LEFT_TOP, blocks)
        left = _Factor(tiles.swapaxes(2, 3).reshape(blocks, len(weight), -1), scales)
        return (
            _rows_times(gradients[0], _columns(weight, _RIGHT_TOP, 1)),
            _product(left, _columns(inputs, _RIGHT_TOP, blocks)),
        )


def _rows_times(left: Tensor, right: _Factor) -> Tensor:
    found = _product(_rows(left, _LEFT_TOP), right)
    return found[: left.shape[:-1].numel()].view(*left.shape[:-1], -1)


def _rows(tensor: Tensor, top: int) -> _Factor:
    matrix = _matrix(tensor)
    rows = len(matrix) + -len(matrix) % BLOCK_ROWS
    factor = _Factor(_words(1, rows, matrix.shape[1] // 4), np.zeros((1, rows), np.float32))
    _quantise_rows(matrix, top, factor.words[0].view(np.uint8), factor.scales[0])
    return factor


def _columns(tensor: Tensor, top: int, blocks: int) -> _Factor:
    matrix = _matrix(tensor)
    rows, columns = matrix.shape
    words = _words(blocks, columns // LANES, -(-rows // (4 * blocks)), LANES)
    factor = _Factor(words, np.empty((blocks, columns), np.float32))
    _quantise_columns(matrix, top, *factor)
    return factor


def _product(left: _Factor, right: _Factor) -> Tensor:
    signed = np.bitwise_xor(right.words, _ZEROS, out=_words(*right.words.shape))
    found = torch.empty(left.scales.shape[1], right.scales.shape[1])
    _multiply(np.ascontiguousarray(left.words), left.scales, signed, right.scales, found.numpy())
    return found


def _matrix(tensor: Tensor) -> Array:
    return tensor.detach().flatten(0, -2).contiguous().numpy()


def _words(*shape: int) -> Array:
    return torch.empty(shape, dtype=torch.int32).numpy()  # torch starts it on a cache line


@inlined
def _peak(so_far: Vector, vector: Vector) -> Vector:
    return maximum(so_far, maximum(vector, 0 - vector))


@kernel
def _quantise_rows(matrix: Array, top: int, levels: Array, scales: Array) -> None:
    for row in range(len(matrix)):
        peak = splat(1e-20)
        for start in range(0, matrix.shape[1], LANES):
            peak = _peak(peak, load(matrix, (row, start)))
        scales[row] = largest(peak) / top
        gain = 1 / scales[row]
        for start in range(0, matrix.shape[1], LANES):
            store(levels, (row, start), multiply_add(load(matrix, (row, start)), gain, 128.5))


@kernel
def _quantise_columns(matrix: Array, top: int, words: Array, scales: Array) -> None:
    size = 4 * words.shape[2]
    for block in range(len(words)):
        first, peaks = block * size, scales[block]
        peaks[:] = 1e-20
        for row in range(first, min(first + size, len(matrix))):
            for start in range(0, len(peaks), LANES):
                store(peaks, (start,), _peak(load(peaks, (start,)), load(matrix, (row, start))))
        gains = np.float32(top) / peaks
        peaks /= top
        for row in range(first, first + size, 4):
            for start in range(0, len(peaks), LANES):
                gain = load(gains, (start,))
                four = (
                    _level(matrix, row, start, gain),
                    _level(matrix, row + 1, start, gain),
                    _level(matrix, row + 2, start, gain),
                    _level(matrix, row + 3, start, gain),
                )
                store_words(words, (block, start // LANES, (row - first) // 4, 0), four)


@inlined
def _level(matrix: Array, row: int, start: int, gain: Vector) -> Vector:
    return multiply_add(load(matrix, (row, start)) if row < len(matrix) else splat(0), gain, 128.5)


@kernel
def _multiply(
    left: Array, left_scales: Array, right: Array, right_scales: Array, found: Array
) -> None:
    zeros = np.full((BLOCK_ROWS, left.shape[2]), _ZEROS)
    for block in range(len(left)):
        words = left[block]
        for begin in range(0, len(words), _ROW_BLOCK):
            for tile in range(right.shape[1]):
                start, at = tile * LANES, (block, tile, 0, 0)
                scale = load(right_scales, (block, start))
                offset = dots_of_block(right, at, zeros, 0)[0] * (0 - scale)
                for first in range(begin, min(begin + _ROW_BLOCK, len(words)), BLOCK_ROWS):
                    sums = dots_of_block(right, at, words, first)
                    for n in range(BLOCK_ROWS):
                        row = first + n
                        before = load(found, (row, start)) if block else splat(0)
                        own = multiply_add(sums[n], scale, offset)
                        store(
                            found, (row, start), multiply_add(own, left_scales[block, row], before)
                        )
