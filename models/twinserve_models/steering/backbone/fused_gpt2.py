"""GPT-2 in one call of a kernel, where transformers would make some hundred calls of torch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from twinserve_models.kernels.compiling import Array
from twinserve_models.kernels.int8 import join_aligned, stacked
from twinserve_models.kernels.products import Matrices
from twinserve_models.kernels.vectors import LANES
from twinserve_models.runtime.cache import Arrays
from twinserve_models.steering.backbone import gpt2_kernel as gpt2
from twinserve_models.steering.backbone.attention import KVCache, Rows

__all__ = ["FusedGPT2", "matrices_from", "named_arrays"]

_LAYERS = ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")


class FusedGPT2:
    def __init__(self, arrays: Arrays, epsilon: float) -> None:
        """`arrays` are those of `arrays_of`."""
        self._weights = gpt2.Weights(
            arrays["embeddings"],
            arrays["positions"],
            arrays["norms"],
            epsilon,
            *(matrices_from(arrays, name) for name in _LAYERS),
        )

    @staticmethod
    def arrays_of(layers: Any) -> dict[str, Array]:
        """`layers` is a GPT2Model whose linear layers are Int8Linear."""
        norms = [norm for block in layers.h for norm in (block.ln_1, block.ln_2)] + [layers.ln_f]
        arrays = {
            "embeddings": layers.wte.weight.numpy(),
            "positions": layers.wpe.weight.numpy(),
            "norms": np.array([[norm.weight.numpy(), norm.bias.numpy()] for norm in norms]),
        }
        for name in _LAYERS:
            arrays |= named_arrays(stacked(block.get_submodule(name) for block in layers.h), name)
        return arrays

    @staticmethod
    def fits(config: Any) -> bool:
        """True for all four sizes of GPT-2, for distilgpt2, and for their fine-tunings."""
        return bool(
            config.model_type == "gpt2"
            and config.n_embd == config.n_head * LANES
            and (config.n_inner or 0) % LANES == 0
            and config.activation_function in ("gelu_new", "gelu_pytorch_tanh")
            and config.scale_attn_weights
            and not config.scale_attn_by_inverse_layer_idx
        )

    def new_cache(self, slots: int) -> KVCache:
        """In float16, with each head's slots together in memory."""
        heads = self._weights.token_embeddings.shape[1] // LANES
        shape = (2, len(self._weights.mlp_in.gain), heads, slots, LANES)
        keys, values = torch.empty(shape, dtype=torch.float16).transpose(2, 3)
        return KVCache(keys, values)

    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        # The kernel checks no bounds.
        if not 0 <= rows.tokens.min() <= rows.tokens.max() < len(self._weights.token_embeddings):
            raise IndexError("A token lies outside the vocabulary.")
        if rows.positions.max() >= len(self._weights.position_embeddings):
            raise IndexError("A sequence is longer than the model's context.")
        keys, values = (t.transpose(1, 2).view(torch.int16) for t in (cache.keys, cache.values))
        batch = gpt2.Batch(
            tokens=rows.tokens,
            positions=rows.positions,
            starts=rows.lanes * rows.slots.shape[1],
            slots=rows.slots.ravel(),
            keys=keys.numpy(),
            values=values.numpy(),
        )
        work = gpt2.Workspace.empty(self._weights, len(rows.tokens))
        gpt2.forward(torch.get_num_threads(), self._weights, batch, work)
        return torch.from_numpy(work.states)


def named_arrays(matrices: Matrices, name: str) -> dict[str, Array]:
    return {f"{name}.{field}": array for field, array in matrices._asdict().items()}


def matrices_from(arrays: Arrays, name: str) -> Matrices:
    return Matrices(*(join_aligned([arrays[f"{name}.{field}"]]) for field in Matrices._fields))
