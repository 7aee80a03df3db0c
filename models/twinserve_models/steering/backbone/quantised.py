"""A backbone in int8 on a CPU. Importing this loads numba, which a GPU does not need."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from twinserve_models.kernels import int8
from twinserve_models.kernels.dots import HAS_VNNI
from twinserve_models.kernels.int8 import Int8Linear, multiply, recording_inputs
from twinserve_models.runtime.cache import Arrays, cached_arrays
from twinserve_models.steering.backbone.attention import KVCache
from twinserve_models.steering.backbone.fused_gpt2 import FusedGPT2, matrices_from, named_arrays
from twinserve_models.steering.backbone.plain import PlainLayers
from twinserve_models.steering.backbone.pretrained import Pretrained

__all__ = ["Quantised"]

_SAMPLE = Path(__file__).with_name("calibration.txt")
_START = ("start.state", "start.keys", "start.values")


class Quantised:
    """Layers and an output projection that are fitted to a sample text."""

    def __init__(self, pretrained: Pretrained, exact: Callable[[], PlainLayers]) -> None:
        config = pretrained.config
        self.reader: FusedGPT2 | PlainLayers
        if FusedGPT2.fits(config):
            sources = [
                *Path(__file__).parent.glob("*.py"),
                *Path(int8.__file__).parent.glob("*.py"),
            ]
            inputs = pretrained.stamp, pretrained.identity, str(HAS_VNNI), _SAMPLE
            arrays = cached_arrays(
                "int8", [*inputs, *sorted(sources)], lambda: _fit_fused(pretrained, exact())
            )
            self.reader = FusedGPT2(arrays, config.layer_norm_epsilon)
            self.embeddings = torch.from_numpy(arrays["embeddings"])
        else:
            layers, arrays = _fit(pretrained, exact())
            self.reader = PlainLayers(layers)
            self.embeddings = layers.get_input_embeddings().weight.data
        state, keys, values = (torch.from_numpy(arrays[name]) for name in _START)
        self.start = state, KVCache(keys, values)  # of the start-of-text token, in float32
        self._output = matrices_from(arrays, "output")
        self._shape = state.shape[-1], config.vocab_size

    def project(self, states: Tensor) -> Tensor:
        return multiply(states, self._output, *self._shape)


def _fit_fused(pretrained: Pretrained, exact: PlainLayers) -> Arrays:
    layers, arrays = _fit(pretrained, exact)
    return {**arrays, **FusedGPT2.arrays_of(layers)}


def _fit(pretrained: Pretrained, exact: PlainLayers) -> tuple[Any, Arrays]:
    """An int8 twin of the layers, and the arrays of the projection and the start-of-text token."""
    from transformers.pytorch_utils import Conv1D

    vocabulary, layers = pretrained.vocabulary, exact.layers
    sample: Sequence[int] = vocabulary.encode(_SAMPLE.read_text(encoding="utf-8"))
    linears: list[Any] = [m for m in layers.modules() if isinstance(m, Conv1D | nn.Linear)]
    with recording_inputs(linears) as inputs:
        states, _ = exact.read_alone(sample[: pretrained.config.max_position_embeddings])
    # deepcopy takes whatever its memo holds: the shared weights, and the int8 layers.
    twins: dict[int, Any] = {id(weight): weight for weight in layers.parameters()}
    for layer in linears:
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        twins[id(layer)] = Int8Linear(weight, layer.bias, inputs.pop(layer))
    output = Int8Linear(pretrained.network.get_output_embeddings().weight.data, None, states[1:])
    state, cache = exact.read_alone([vocabulary.start])
    start = dict(
        zip(_START, (state.numpy(), cache.keys.numpy(), cache.values.numpy()), strict=True)
    )
    return copy.deepcopy(layers, twins), start | named_arrays(output.matrices, "output")
