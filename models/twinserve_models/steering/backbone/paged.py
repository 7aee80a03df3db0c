"""A backbone's pass on a GPU, for a graph: its shapes depend on the number of rows alone."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from triton import next_power_of_2

from twinserve_models.steering.backbone import paged_triton
from twinserve_models.steering.backbone.attention import Attention, Indices, KVCache
from twinserve_models.steering.backbone.plain import run_layers

_TILE = 16  # rows of one sequence that share their reads of the cache


def tile_sizes(lanes: Indices, positions: Indices) -> Indices:
    """For each row that starts a tile, how many rows the tile has; for the others, 0."""
    is_start = np.ones(len(lanes) + 1, np.bool_)
    is_apart = (lanes[1:] != lanes[:-1]) | (positions[1:] != positions[:-1] + 1)
    is_start[1:-1] = is_apart | (positions[1:] % _TILE == 0)
    starts, sizes = is_start.nonzero()[0], np.zeros(len(lanes), np.int64)
    sizes[starts[:-1]] = starts[1:] - starts[:-1]
    return sizes


class PagedAttention:
    """Prompt chunks and single tokens alike read the cache where it lies."""

    def __init__(
        self, lanes: Tensor, positions: Tensor, tiles: Tensor, slots: Tensor, cache: KVCache
    ) -> None:
        """The first three are contiguous, with a number for each row."""
        self._rows = lanes, positions, tiles
        self._slots = slots
        self._new_slots = slots[lanes, positions]
        self._cache = cache

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        (rows, heads, width), kv_heads = query.shape, key.shape[1]
        query, key, value = (tensor.flatten(1) for tensor in (query, key, value))
        stored = self._cache.keys[layer], self._cache.values[layer]
        kv_width, padded = kv_heads * width, max(16, next_power_of_2(width))
        paged_triton.store[rows,](
            *(key, value, *stored, self._new_slots, key.stride(0), value.stride(0)),
            width=kv_width,
            padded=next_power_of_2(kv_width),
        )
        output = query.new_empty(rows, heads, width)
        paged_triton.attend[rows, heads](
            *(query, *stored, self._slots, *self._rows, output),
            *(query.stride(0), self._slots.stride(0), scale),
            heads=heads,
            kv_heads=kv_heads,
            width=width,
            padded=padded,
            tile=_TILE,
            # Blocks in flight have to fit the shared memory of the smaller cards.
            block=64 if padded * query.element_size() <= 256 else 32,
        )
        return output


def read_paged(layers: Any, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
    """Final states [rows, width], in float32."""
    config = layers.config
    if config.model_type == "gpt2" and config.activation_function == "gelu_pytorch_tanh":
        return _read_gpt2(layers, tokens, positions, attention)
    return run_layers(layers, tokens, positions, attention)


def _read_gpt2(layers: Any, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
    """Eight kernels a layer. With few rows, their number decides the time."""
    stream, update = layers.wte(tokens).float(), layers.wpe(positions)
    rows, width = stream.shape

    def add_and_normalise(norm: Any, dtype: torch.dtype = update.dtype) -> Tensor:
        output = torch.empty_like(stream, dtype=dtype)
        paged_triton.add_and_normalise[rows,](
            stream, update, norm.weight, norm.bias, output, norm.eps, width, next_power_of_2(width)
        )
        return output

    for layer, block in enumerate(layers.h):
        mixed = block.attn.c_attn(add_and_normalise(block.ln_1))
        query, key, value = mixed.view(rows, 3, block.attn.num_heads, -1).unbind(1)
        heard = attention(layer, query, key, value, block.attn.scaling)
        update = block.attn.c_proj(heard.flatten(1))
        update = block.mlp.c_proj(_linear_gelu(block.mlp.c_fc, add_and_normalise(block.ln_2)))
    return add_and_normalise(layers.ln_f, torch.float32)


def _linear_gelu(layer: Any, inputs: Tensor) -> Tensor:
    if inputs.is_cuda:  # cuBLAS applies the tanh formula as it writes; a CPU would take erf's
        return torch._addmm_activation(layer.bias, inputs, layer.weight, use_gelu=True)
    return F.gelu(layer(inputs), approximate="tanh")
