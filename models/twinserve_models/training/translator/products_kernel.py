"""Training's matrix products in int16, which AVX2 multiplies twice as fast as float32.

Each row or column is scaled to a length of 32,767. No dot product of two such can overflow 32
bits, and rounding costs less precision than bfloat16 does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import Tensor
from torch.overrides import TorchFunctionMode

from twinserve_models.kernels.compiling import CPU_FEATURES, Array, call, kernel, primitive
from twinserve_models.kernels.vectors import splat_ir

HAS_INT16 = "avx2" in CPU_FEATURES and "avx512f" not in CPU_FEATURES

_LENGTH = 32_700.0
_ROWS, _PANEL = 4, 16  # of the sums that stay in registers
_ROW_BLOCK, _PAIR_BLOCK = 256, 128  # of what stays in the cache
_SUMS = ir.VectorType(cgutils.int32_t, 8)
_FLOATS = ir.VectorType(ir.FloatType(), 8)


class Int16Products(TorchFunctionMode):
    """Like autocast: within it, this thread's linear layers with no bias use the kernels."""

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is F.linear and args[2:] == (None,) and _fits(args[1]):
            return _Linear.apply(*args[:2])  # type: ignore[no-untyped-call]
        return function(*args, **(kwargs or {}))


def _fits(weight: Tensor) -> bool:
    return all(size % _PANEL == 0 for size in weight.shape)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _rows_times(inputs, weight.T)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        left, scales = _columns(_array(gradients[0]))
        of_weight = _product(left.ravel(), scales, True, *_columns(_array(inputs)))
        return _rows_times(gradients[0], weight), torch.from_numpy(of_weight)


def _rows_times(left: Tensor, right: Tensor) -> Tensor:
    rows = _array(left)
    levels, scales = _rows(rows)
    found = _product(levels.view(np.int32).ravel(), scales, False, *_columns(_array(right)))
    return torch.from_numpy(found[: len(rows)].reshape(*left.shape[:-1], right.shape[1]))


def _array(tensor: Tensor) -> Array:
    return tensor.detach().flatten(0, -2).contiguous().numpy()


@kernel
def _rows(matrix: Array) -> tuple[Array, Array]:
    """In int16, with rows of zeros up to a whole block; and what a 1 stands for in each."""
    count, width = matrix.shape
    levels = np.empty((count + -count % _ROWS, width), np.int16)
    scales, squares = np.zeros(len(levels), np.float32), np.empty(_PANEL, np.float32)
    levels[count:] = 0
    for row in range(count):
        own, out = matrix[row], levels[row]
        squares[:] = 0
        for start in range(0, width, _PANEL):
            part = own[start : start + _PANEL]
            for n in range(_PANEL):
                squares[n] += part[n] * part[n]
        scales[row] = max(np.sqrt(squares.sum()), 1e-15) / _LENGTH
        factor = np.float32(1) / scales[row]
        for n in range(width):
            out[n] = np.int32(np.rint(own[n] * factor))
    return levels, scales


@kernel
def _columns(matrix: Array) -> tuple[Array, Array]:
    """[columns / 16, rows / 2, 16], with two rows' int16 in each int32; and each column's scale."""
    count, width = matrix.shape
    scales = np.zeros(width, np.float32)
    for own in matrix:
        for n in range(width):
            scales[n] += own[n] * own[n]
    factors = np.empty_like(scales)
    for n in range(width):
        scales[n] = max(np.sqrt(scales[n]), 1e-15) / _LENGTH
        factors[n] = 1 / scales[n]
    # An odd stride keeps the panels out of each other's cache sets.
    panels = np.empty((width // _PANEL, (count + 1) // 2 | 1, _PANEL), np.int32)
    panels[:, -1] = 0
    words, zeros = np.empty(width, np.int32), np.zeros(width, np.float32)
    for pair in range((count + 1) // 2):
        low, high = matrix[2 * pair], matrix[2 * pair + 1] if 2 * pair + 1 < count else zeros
        for n in range(width):
            word = np.int32(np.rint(low[n] * factors[n])) & 0xFFFF
            words[n] = word | np.int32(np.rint(high[n] * factors[n])) << 16
        for panel in range(len(panels)):
            out, part = panels[panel, pair], words[panel * _PANEL :]
            for n in range(_PANEL):
                out[n] = part[n]
    return panels, scales


@kernel
def _product(
    left: Array, left_scales: Array, is_panels: bool, right: Array, right_scales: Array
) -> Array:
    """`left` is flat, from `_columns` if it `is_panels` and else from `_rows`."""
    rows, pairs = len(left_scales), len(left) // len(left_scales)
    found = np.zeros((rows, len(right_scales)), np.float32)
    for first_row in range(0, rows, _ROW_BLOCK):
        for pair in range(0, pairs, _PAIR_BLOCK):
            count = min(_PAIR_BLOCK, pairs - pair)
            for panel in range(len(right)):
                words = np.int64(right.ctypes.data) + 4 * _PANEL * (panel * right.shape[1] + pair)
                for row in range(first_row, min(rows, first_row + _ROW_BLOCK), _ROWS):
                    out = np.int64(found.ctypes.data) + 4 * (row * found.shape[1] + panel * _PANEL)
                    scales = (
                        np.int64(left_scales.ctypes.data) + 4 * row,
                        np.int64(right_scales.ctypes.data) + 4 * panel * _PANEL,
                    )
                    if is_panels:
                        at = (row // _PANEL * pairs + pair) * _PANEL + row % _PANEL
                        own = np.int64(left.ctypes.data) + 4 * at, 1, _PANEL
                        _add_block(own, words, count, scales, out, found.shape[1])
                    else:
                        own = np.int64(left.ctypes.data) + 4 * (row * pairs + pair), pairs, 1
                        _add_block(own, words, count, scales, out, found.shape[1])
    return found


@primitive
def _add_block(
    typing: Any, left: Any, right: Any, count: Any, scales: Any, out: Any, width: Any
) -> Any:
    """Add 4 by 16 dot products of `count` pairs to `out`. Arrays are given by their addresses.

    `left` also holds the strides between its rows and between its pairs.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, count, scales, out, width = values
        left, row_stride, pair_stride = cgutils.unpack_tuple(builder, left)
        row_scales, column_scales = cgutils.unpack_tuple(builder, scales)
        number, halves = count.type, ir.VectorType(ir.IntType(16), 16)

        def address(base: Any, kind: Any, *offsets: Any) -> Any:
            pointer = builder.inttoptr(base, cgutils.int32_t.as_pointer())
            for offset in offsets:
                pointer = builder.gep(pointer, [offset])
            return builder.bitcast(pointer, kind.as_pointer())

        def read(base: Any, kind: Any, *offsets: Any) -> Any:
            return builder.load(address(base, kind, *offsets), align=4)

        starts = number(0), number(8)
        sums = [
            [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in starts] for _ in range(_ROWS)
        ]
        with cgutils.for_range(builder, count) as loop:
            panel, pair = (
                builder.mul(loop.index, number(_PANEL)),
                builder.mul(loop.index, pair_stride),
            )
            columns = [read(right, halves, panel, start) for start in starts]
            for row, cells in enumerate(sums):
                word = read(left, cgutils.int32_t, builder.mul(number(row), row_stride), pair)
                word = builder.bitcast(splat_ir(builder, word, 8), halves)
                for cell, column in zip(cells, columns, strict=True):
                    dots = call(builder, "llvm.x86.avx2.pmadd.wd", _SUMS, word, column)
                    builder.store(builder.add(builder.load(cell), dots), cell)
        for row, cells in enumerate(sums):
            scale = splat_ir(builder, read(row_scales, ir.FloatType(), number(row)), 8)
            for cell, start in zip(cells, starts, strict=True):
                dots = builder.fmul(builder.sitofp(builder.load(cell), _FLOATS), scale)
                dots = builder.fmul(dots, read(column_scales, _FLOATS, start))
                place = address(out, _FLOATS, builder.mul(number(row), width), start)
                builder.store(builder.fadd(builder.load(place, align=4), dots), place, align=4)

    return types.void(left, right, count, scales, out, width), emit
