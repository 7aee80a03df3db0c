"""A backbone in int8 on a CPU. Importing this loads numba, which a GPU does not need."""

import copy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kernels import int8
from twinserve_models.kernels.dots import HAS_VNNI
from twinserve_models.kernels.int8 import (
    Int8Linear,
    matrices_from,
    multiply,
    named_arrays,
    recording_inputs,
)
from twinserve_models.runtime.cache import Arrays, cached_arrays
from twinserve_models.steering.backbone.attention import KVCache, Rows
from twinserve_models.steering.backbone.fused import FusedLayers
from twinserve_models.steering.backbone.plain import PlainLayers
from twinserve_models.steering.backbone.pretrained import Pretrained

_SAMPLE = Path(__file__).with_name("calibration.txt")
_TRIAL = Path(__file__).with_name("trial.txt")
_START = ("start.state", "start.keys", "start.values")
_FIRST_TOKENS = 16  # whose states are kept: every chat begins with the same


class Quantised:
    """Layers and an output projection that are fitted to a sample text."""

    def __init__(self, pretrained: Pretrained, exact: Callable[[], PlainLayers]) -> None:
        self._pretrained, self._exact, config = pretrained, exact, pretrained.config
        code = [*Path(__file__).parent.glob("*.py"), *Path(int8.__file__).parent.glob("*.py")]
        facts = pretrained.stamp, pretrained.identity, str(HAS_VNNI)
        self._sources: list[str | Path] = [*facts, _SAMPLE, *sorted(code)]
        self._layers: FusedLayers | PlainLayers
        if FusedLayers.fits(config):
            arrays = cached_arrays("int8", self._sources, lambda: _Fit(pretrained, exact()).fused())
            self._layers = FusedLayers(arrays, config)
            self.embeddings = torch.from_numpy(arrays["embeddings"])
        else:
            fit = _Fit(pretrained, exact())
            self._layers, arrays = fit.unfused(), fit.arrays
            self.embeddings = self._layers.embeddings
        state, keys, values = (torch.from_numpy(arrays[name]) for name in _START)
        self._start = state, KVCache(keys, values)
        self._read_first = lru_cache(_FIRST_TOKENS)(lambda token: exact().read_alone([token]))
        self._output = matrices_from(arrays, "output")
        self.new_cache = self._layers.new_cache

    def read(self, rows: Rows, cache: KVCache) -> Tensor:
        if rows.positions.all():
            return self._layers.read(rows, cache)
        # Position 0 has activations far beyond all others, so it never goes through int8.
        is_later = rows.positions > 0
        states = torch.empty(len(is_later), self.embeddings.shape[1])
        for row in np.flatnonzero(~is_later):
            token, slot = rows.tokens[row], rows.slots[rows.lanes[row], 0]
            is_start = token == self._pretrained.vocabulary.start
            state, own = self._start if is_start else self._read_first(token)
            states[row] = state[0]
            cache.keys[:, slot], cache.values[:, slot] = own.keys[:, 0], own.values[:, 0]
        if is_later.any():
            states[torch.from_numpy(is_later)] = self._layers.read(rows.select(is_later), cache)
        return states

    def project(self, states: Tensor) -> Tensor:
        size, width = self.embeddings.shape
        return multiply(states, self._output, width, size)

    def added_perplexity(self) -> float:
        """The share by which int8 raises it, expected over all next tokens at each of a text's."""

        def measure() -> Arrays:
            text = _tokens(_TRIAL, self._pretrained)
            project = self._pretrained.network.get_output_embeddings()
            exact = project(self._exact().read_alone(text)[0]).log_softmax(1)
            own = self.project(self.read(Rows.of_texts([text]), self.new_cache(len(text))))
            divergence = F.kl_div(own.log_softmax(1), exact, reduction="batchmean", log_target=True)
            return {"share": divergence.expm1().numpy()}

        return float(cached_arrays("int8-loss", [*self._sources, _TRIAL], measure)["share"])


class _Fit:
    """Makes int8 layers from what the sample text gives the exact ones."""

    def __init__(self, pretrained: Pretrained, exact: PlainLayers) -> None:
        from transformers.pytorch_utils import Conv1D

        self._layers = exact.layers
        self._weights = {
            layer: layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            for layer in exact.layers.modules()
            if isinstance(layer, Conv1D | nn.Linear)
        }
        with recording_inputs(self._weights) as self._inputs:
            states, _ = exact.read_alone(_tokens(_SAMPLE, pretrained))
        # Mixing leaves a quarter of a Llama's error, for 2% of the time. GPT-2 does without.
        self._mix = pretrained.config.model_type != "gpt2"
        vectors = pretrained.network.get_output_embeddings().weight.data
        output = Int8Linear(vectors, None, states[1:], mix=self._mix)
        state, cache = exact.read_alone([pretrained.vocabulary.start])
        start = zip(_START, map(Tensor.numpy, (state, cache.keys, cache.values)), strict=True)
        self.arrays = dict(start) | named_arrays(output.matrices, "output")

    def fused(self) -> Arrays:
        return self.arrays | FusedLayers.arrays_of(self._layers, self._joined)

    def unfused(self) -> PlainLayers:
        """transformers' layers around int8 products, for a shape that the kernel does not fit."""
        # deepcopy takes whatever its memo holds: the shared weights, and the int8 layers.
        twins: dict[int, Any] = {id(weight): weight for weight in self._layers.parameters()}
        twins |= {id(layer): self._joined(layer) for layer in self._weights}
        return PlainLayers(copy.deepcopy(self._layers, twins))

    def _joined(self, *layers: Any) -> Int8Linear:
        weight = torch.cat([self._weights[layer] for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        return Int8Linear(weight, bias, self._inputs[layers[0]], mix=self._mix)


def _tokens(path: Path, pretrained: Pretrained) -> list[int]:
    tokens = pretrained.vocabulary.encode(path.read_text(encoding="utf-8"))
    return tokens[: pretrained.config.max_position_embeddings]
