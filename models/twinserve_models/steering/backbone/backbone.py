"""The frozen language model, on its device and in its precision."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from twinserve_models.runtime.devices import check_precision, has_int8, profile
from twinserve_models.steering.backbone.attention import Attention, KVCache, PlainAttention, Rows
from twinserve_models.steering.backbone.pretrained import Pretrained

if TYPE_CHECKING:
    from twinserve_models.steering.backbone.fused_gpt2 import FusedGPT2

__all__ = ["Backbone", "resolve_precision", "run_layers"]

MAX_CONTEXT = 8192  # a longer context would need a cache of many gigabytes


def resolve_precision(precision: str, device: torch.device, architecture: str) -> str:
    check_precision(precision, device)
    if precision != "auto":
        return precision
    is_int8 = architecture == "gpt2" and has_int8(device)
    return "int8" if is_int8 else profile(device).precisions[architecture]


class Backbone:
    """Reads rows of tokens into final hidden states, and projects states onto the vocabulary.

    It takes over `pretrained.network`. States and logits are float32 in every precision.
    """

    def __init__(self, pretrained: Pretrained, device: torch.device, precision: str) -> None:
        network = pretrained.network
        self.name = pretrained.name
        self.identity = pretrained.identity
        self.vocabulary = pretrained.vocabulary
        self.device = device
        self._config = network.config
        self.width: int = self._config.hidden_size
        self.vocabulary_size: int = self._config.vocab_size
        self.context_length: int = min(self._config.max_position_embeddings, MAX_CONTEXT)
        self.precision = resolve_precision(precision, device, self._config.model_type)
        self._dtype = torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

        # cuDNN's attention compiles a kernel for each new length. torch's own do not.
        torch.backends.cuda.enable_cudnn_sdp(False)

        output_vectors = network.get_output_embeddings().weight.data
        self._float_layers = self.layers = network.base_model.to(device, self._dtype)
        self.embeddings: Tensor = self.layers.get_input_embeddings().weight.data
        self._fused: FusedGPT2 | None = None
        self._project: Callable[[Tensor], Tensor]
        if self.precision == "int8":
            self._switch_to_int8(output_vectors)
        else:
            self._project = _projection(output_vectors, device, self._dtype)

    @property
    def cache_bytes_per_token(self) -> int:
        return 2 * self.new_cache(1).keys.nbytes

    def new_cache(self, slots: int) -> KVCache:
        return self._new_float_cache(slots) if self._fused is None else self._fused.new_cache(slots)

    @torch.no_grad()
    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        """Fill the rows' slots, and return their states [rows, width]."""
        if self.precision != "int8" or rows.positions.all():
            return self._read(rows, cache)
        # Position 0 has activations far beyond all others, so it never goes through int8.
        is_later = rows.positions > 0
        states = torch.empty(len(is_later), self.width)
        for row in np.flatnonzero(~is_later):
            token, slot = rows.tokens[row], rows.slots[rows.lanes[row], 0]
            state, own = self._start if token == self.vocabulary.start else self._read_first(token)
            states[row] = state[0]
            cache.keys[:, slot], cache.values[:, slot] = own.keys[:, 0], own.values[:, 0]
        if is_later.any():
            states[torch.from_numpy(is_later)] = self._read(rows.select(is_later), cache)
        return states

    def read_texts(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """The states [length, width] of whole texts, in one pass."""
        lengths = [len(text) for text in texts]
        slots = (np.cumsum(lengths) - lengths)[:, None] + np.arange(max(lengths))
        lanes, positions = np.nonzero(np.arange(max(lengths)) < np.array(lengths)[:, None])
        rows = Rows(np.concatenate(texts), positions.copy(), lanes.copy(), slots)
        return list(self.read(rows, self.new_cache(sum(lengths))).split(lengths))

    def logits(self, states: Tensor) -> Tensor:
        """[rows, width] to [rows, vocabulary]."""
        return self._project(states)

    def _new_float_cache(self, slots: int) -> KVCache:
        config = self._config
        kv_heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
        head_width = getattr(config, "head_dim", self.width // config.num_attention_heads)
        shape = (2, config.num_hidden_layers, slots, kv_heads, head_width)
        keys, values = torch.empty(shape, dtype=self._dtype, device=self.device)
        return KVCache(keys, values)

    def _read(self, rows: Rows, cache: KVCache) -> Tensor:
        if self._fused is not None:
            return self._fused.read(rows, cache)
        return self._read_plainly(self.layers, rows, cache)

    def _read_first(self, token: int) -> tuple[Tensor, KVCache]:
        cache, zero = self._new_float_cache(1), np.zeros(1, np.int64)
        rows = Rows(np.array([token]), zero, zero, zero[None])
        return self._read_plainly(self._float_layers, rows, cache), cache

    def _read_plainly(self, layers: nn.Module, rows: Rows, cache: KVCache) -> Tensor:
        tokens, positions = torch.from_numpy(np.stack(rows[:2])).to(self.device)
        attention = PlainAttention(rows, cache, self._config.num_attention_heads)
        return run_layers(layers, tokens, positions, attention)

    def _switch_to_int8(self, output_vectors: Tensor) -> None:
        # Imported late, because a GPU needs neither the kernels nor numba.
        from twinserve_models.kernels.int8 import Int8Linear
        from twinserve_models.steering.backbone.fused_gpt2 import FusedGPT2

        self._start = self._read_first(self.vocabulary.start)
        layers, states = self._twin_layers(Int8Linear)
        self._project = Int8Linear(output_vectors, None, states).forward
        if FusedGPT2.fits(self._config):
            self._fused = FusedGPT2(layers)
        else:
            self.layers = layers
        # Compiles the kernels now, and not in the first request.
        self.logits(self.read_texts([[self.vocabulary.start] * 2])[0])

    def _twin_layers(self, fit: Callable[..., nn.Module]) -> tuple[nn.Module, Tensor]:
        """An int8 twin of the layers, fitted to a sample text, and that text's final states."""
        twins: dict[int, Any] = {id(weight): weight for weight in self._float_layers.parameters()}

        def quantise(layer: Any, inputs: tuple[Tensor]) -> None:
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            twins[id(layer)] = fit(weight, layer.bias, inputs[0][0])

        linears = [m for m in self._float_layers.modules() if isinstance(m, Conv1D | nn.Linear)]
        hooks = [layer.register_forward_pre_hook(quantise) for layer in linears]
        sample = Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8")
        [states] = self.read_texts([self.vocabulary.encode(sample)[: self.context_length]])
        for hook in hooks:
            hook.remove()
        # deepcopy takes whatever its memo holds: the shared weights, and the int8 layers.
        return copy.deepcopy(self._float_layers, twins), states[1:]


def _projection(
    output_vectors: Tensor, device: torch.device, dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    # GPT-2's logits share an offset near -100, which would use up the digits of a small format.
    # It comes from the mean output vector, so that is applied apart, in float32.
    size, mean = len(output_vectors), output_vectors.mean(0, keepdim=True)
    # A GPU's fastest kernels need the number of outputs to be a multiple of 8.
    centred = F.pad(output_vectors - mean, (0, 0, 0, -size % 8)).to(device, dtype)
    mean = mean.to(device)
    return lambda states: F.linear(states.to(dtype), centred)[:, :size] + F.linear(states, mean)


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
