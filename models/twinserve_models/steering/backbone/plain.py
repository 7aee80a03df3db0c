"""transformers' own layers, over twinserve's attention."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twinserve_models.steering.backbone.architectures import key_shape
from twinserve_models.steering.backbone.attention import Attention, KVCache, PlainAttention, Rows


class PlainLayers:
    def __init__(self, layers: Any) -> None:
        self.layers = layers
        self.embeddings: Tensor = layers.get_input_embeddings().weight.data

    def new_cache(self, slots: int) -> KVCache:
        config = self.layers.config
        shape = (2, config.num_hidden_layers, slots, *key_shape(config))
        keys, values = self.embeddings.new_empty(shape)
        return KVCache(keys, values)

    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        tokens, positions = torch.from_numpy(np.stack(rows[:2])).to(self.embeddings.device)
        attention = PlainAttention(rows, cache, self.layers.config.num_attention_heads)
        return run_layers(self.layers, tokens, positions, attention)

    def read_alone(self, text: Sequence[int]) -> tuple[Tensor, KVCache]:
        """Its states, and a cache that holds just it."""
        cache = self.new_cache(len(text))
        return self.read(Rows.of_texts([text]), cache), cache


@torch.no_grad()
def run_layers(layers: Any, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
    """Final states [rows, width] from transformers' layers."""
    # Given ids, GPT-2 may look for padding among them, which would make the host wait for a GPU.
    output = layers(
        inputs_embeds=layers.get_input_embeddings()(tokens[None]),
        position_ids=positions[None],
        use_cache=False,
        slot_attention=attention,
    )
    states: Tensor = output.last_hidden_state[0]
    return states.float()
