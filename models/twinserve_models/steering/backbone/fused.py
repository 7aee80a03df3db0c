"""A pass in one call of a kernel, where transformers would make some hundred calls of torch."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from twinserve_models.kernels.compiling import Array
from twinserve_models.kernels.int8 import Int8Linear, matrices_from, named_arrays, stacked
from twinserve_models.kernels.vectors import LANES
from twinserve_models.runtime.cache import Arrays
from twinserve_models.steering.backbone import fused_kernel
from twinserve_models.steering.backbone.architectures import context_length, key_shape
from twinserve_models.steering.backbone.attention import KVCache, Rows

_PRODUCTS = ("attention_in", "attention_out", "mlp_in", "mlp_out")


class _Names(NamedTuple):
    """Of transformers' modules."""

    blocks: str
    norms: Sequence[str]  # of a block
    last_norm: str
    products: Sequence[Sequence[str]]  # for each of `_PRODUCTS`, the layers that it joins


_GPT2 = _Names(
    "h", ("ln_1", "ln_2"), "ln_f", (["attn.c_attn"], ["attn.c_proj"], ["mlp.c_fc"], ["mlp.c_proj"])
)
_LLAMA = _Names(
    "layers",
    ("input_layernorm", "post_attention_layernorm"),
    "norm",
    (
        ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        ["self_attn.o_proj"],
        ["mlp.gate_proj", "mlp.up_proj"],
        ["mlp.down_proj"],
    ),
)


class FusedLayers:
    def __init__(self, arrays: Arrays, config: Any) -> None:
        """`arrays` are those of `arrays_of`."""
        is_gpt2 = config.model_type == "gpt2"
        self._key_shape = key_shape(config)
        self._weights = fused_kernel.Weights(
            is_gpt2,
            float(config.layer_norm_epsilon if is_gpt2 else config.rms_norm_eps),
            arrays["embeddings"],
            arrays["positions"],
            arrays["norms"],
            arrays["head_norms"],
            *(matrices_from(arrays, name) for name in _PRODUCTS),
        )

    @staticmethod
    def fits(config: Any) -> bool:
        """True for the usual shapes, whose widths are whole vectors."""
        if config.model_type == "gpt2":
            hidden = config.n_inner or 0
            is_usual = (
                config.activation_function in ("gelu_new", "gelu_pytorch_tanh")
                and config.scale_attn_weights
                and not config.scale_attn_by_inverse_layer_idx
            )
        else:
            hidden, is_usual = config.intermediate_size, config.hidden_act == "silu"
        widths = config.hidden_size, hidden, key_shape(config)[1]
        return bool(is_usual) and not any(width % LANES for width in widths)

    @staticmethod
    def arrays_of(layers: Any, joined: Callable[..., Int8Linear]) -> dict[str, Array]:
        """`layers` is transformers' model. `joined` makes one of layers with the same input."""
        config, embeddings = layers.config, layers.get_input_embeddings().weight
        if config.model_type == "gpt2":
            names, positions = _GPT2, layers.wpe.weight
        else:
            angles = layers.rotary_emb(embeddings, torch.arange(context_length(config))[None])
            names, positions = _LLAMA, torch.cat([each[0].chunk(2, 1)[0] for each in angles], 1)
        blocks = layers.get_submodule(names.blocks)
        norms = [block.get_submodule(name) for block in blocks for name in names.norms]
        norms.append(layers.get_submodule(names.last_norm))
        normed = [each for each in layers.modules() if hasattr(each, "q_norm")]
        head_norms = [[each.q_norm.weight, each.k_norm.weight] for each in normed]
        arrays = {
            "embeddings": embeddings.numpy(),
            "positions": positions.numpy(),
            "norms": np.array([[n.weight, getattr(n, "bias", 0 * n.weight)] for n in norms]),
            "head_norms": np.array(head_norms, np.float32).reshape(-1, 2, key_shape(config)[1]),
        }
        for product, parts in zip(_PRODUCTS, names.products, strict=True):
            each = (joined(*map(block.get_submodule, parts)) for block in blocks)
            arrays |= named_arrays(stacked(each), product)
        return arrays

    def new_cache(self, slots: int) -> KVCache:
        """In float16, with each head's slots together in memory."""
        heads, width = self._key_shape
        shape = (2, len(self._weights.mlp_in.gain), heads, slots, width)
        keys, values = torch.empty(shape, dtype=torch.float16).transpose(2, 3)
        return KVCache(keys, values)

    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        # The kernel checks no bounds.
        if not 0 <= rows.tokens.min() <= rows.tokens.max() < len(self._weights.embeddings):
            raise IndexError("A token lies outside the vocabulary.")
        if rows.positions.max() >= len(self._weights.positions):
            raise IndexError("A sequence is longer than the model's context.")
        keys, values = (t.transpose(1, 2).view(torch.int16) for t in (cache.keys, cache.values))
        batch = fused_kernel.Batch(
            tokens=rows.tokens,
            positions=rows.positions,
            starts=rows.lanes * rows.slots.shape[1],
            slots=rows.slots.ravel(),
            keys=keys.numpy(),
            values=values.numpy(),
        )
        work = fused_kernel.Workspace.empty(self._weights, len(rows.tokens))
        fused_kernel.forward(torch.get_num_threads(), self._weights, batch, work)
        return torch.from_numpy(work.states)
