"""The frozen language model, on its device and in its precision."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.runtime.devices import check_precision, has_int8
from twinserve_models.steering.backbone.architectures import GPU_PRECISIONS, context_length
from twinserve_models.steering.backbone.attention import KVCache, Rows
from twinserve_models.steering.backbone.plain import PlainLayers
from twinserve_models.steering.backbone.pretrained import Pretrained

if TYPE_CHECKING:
    from twinserve_models.steering.backbone.quantised import Quantised


_TOLERANCE = 0.02  # the most that int8 may add to the perplexity unless it is asked for


def resolve_precision(precision: str, device: torch.device, architecture: str) -> str:
    check_precision(precision, device)
    if precision != "auto":
        return precision
    if device.type != "cpu":
        return GPU_PRECISIONS[architecture]
    return "int8" if has_int8(device) else "float32"


class Backbone:
    """Reads rows of tokens into final hidden states, and projects states onto the vocabulary.

    It takes over `pretrained.network`. States and logits are float32 in every precision.
    """

    def __init__(self, pretrained: Pretrained, device: torch.device, precision: str) -> None:
        config = pretrained.config
        self.name = pretrained.name
        self.identity = pretrained.identity
        self.vocabulary = pretrained.vocabulary
        self.chat = pretrained.chat
        self.device = device
        self.width: int = config.hidden_size
        self.vocabulary_size: int = config.vocab_size
        self.context_length = context_length(config)
        self.precision = resolve_precision(precision, device, config.model_type)

        # cuDNN's attention compiles a kernel for each new length. torch's own do not.
        torch.backends.cuda.enable_cudnn_sdp(False)

        self.float_layers: Callable[[], PlainLayers]
        self._reader: Quantised | PlainLayers
        if self.precision == "int8":
            from twinserve_models.steering.backbone import quantised

            # They load at their first use: a prompt without the start-of-text token.
            self.float_layers = cache(lambda: PlainLayers(pretrained.network.base_model))
            self._reader = quantised.Quantised(pretrained, self.float_layers)
            self._project: Callable[[Tensor], Tensor] = self._reader.project
            if precision == "auto" and not self._reader.added_perplexity() <= _TOLERANCE:
                self.precision = "float32"
        if self.precision != "int8":
            network, dtype = pretrained.network, getattr(torch, self.precision)
            self._project = _projection(network.get_output_embeddings().weight.data, device, dtype)
            self._reader = layers = PlainLayers(network.base_model.to(device, dtype))
            self.float_layers = lambda: layers
        self.embeddings = self._reader.embeddings
        # Kernels compile, and attention refuses what it cannot do, now and not in a request.
        self.logits(self.read_texts([[self.vocabulary.start] * 2])[0])

    @property
    def layers(self) -> Any:
        """transformers' model without its projection, never in int8."""
        return self.float_layers().layers

    @property
    def cache_bytes_per_token(self) -> int:
        return 2 * self.new_cache(1).keys.nbytes

    def new_cache(self, slots: int) -> KVCache:
        return self._reader.new_cache(slots)

    @torch.no_grad()
    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        """Fill the rows' slots, and return their states [rows, width]."""
        return self._reader.read(rows, cache)

    def read_texts(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """The states [length, width] of whole texts, in one pass."""
        lengths = [len(text) for text in texts]
        return list(self.read(Rows.of_texts(texts), self.new_cache(sum(lengths))).split(lengths))

    def logits(self, states: Tensor) -> Tensor:
        """[rows, width] to [rows, vocabulary]."""
        return self._project(states)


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
