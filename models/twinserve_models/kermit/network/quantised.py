"""The network on the int8 kernels."""

import copy
import random
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from twinserve_models.kermit.network import blocks_kernel as blocks
from twinserve_models.kermit.network.attention import spans_of
from twinserve_models.kermit.network.canvas import Segment, pack
from twinserve_models.kermit.network.checkpoint import UNSAVED, Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kernels import int8
from twinserve_models.kernels.dots import HAS_VNNI
from twinserve_models.kernels.int8 import (
    Int8Linear,
    matrices_from,
    multiply,
    named_arrays,
    recording_inputs,
    stacked,
)
from twinserve_models.kernels.products import Matrices
from twinserve_models.kernels.vectors import LANES
from twinserve_models.runtime.cache import Arrays, cached_arrays

_SAMPLE_CANVASES = 16
_CPU = torch.device("cpu")
# The kernel's products, each with the layers of a block that it joins.
_PRODUCTS = {
    "attention_in": ("query", "key", "value"),
    "attention_out": ("output",),
    "up": ("feed_forward.up",),
    "down": ("feed_forward.down",),
}


@torch.no_grad()
def quantise(model: Kermit) -> Network:
    """A twin in which each layer is fitted to the inputs that sample canvases give it."""
    network = model.network
    # Training changes the weights of a model that it has loaded, and leaves its fingerprint.
    sums = [zlib.crc32(each.numpy().data) for each in network.state_dict().values()]
    sources = [*Path(__file__).parent.glob("*.py"), *Path(int8.__file__).parent.glob("*.py")]
    inputs: list[str | Path] = [model.fingerprint, str(sums), str(HAS_VNNI), *sorted(sources)]
    fit = partial(_fit, model)
    arrays = fit() if model.fingerprint == UNSAVED else cached_arrays("translators", inputs, fit)

    # deepcopy takes whatever its memo holds: the shared weights, and the int8 layers.
    twins: dict[int, Any] = {id(weight): weight for weight in network.parameters()}
    for name, layer in network.named_modules():
        if f"{name}.weights" in arrays:
            twins[id(layer)] = _Product(matrices_from(arrays, name), layer.get_parameter("weight"))
    if _can_fuse(network):
        twins[id(network.blocks)] = _FusedBlocks(arrays, network.shape.width)
    quantised = copy.deepcopy(network, twins)
    quantised.piece_output = _Product(matrices_from(arrays, "piece_output"), network.piece.weight)
    # It compiles the kernels before a request has to wait for them.
    quantised(pack([[Segment(0, [], is_open=True)]], _CPU))
    return quantised


def _fit(model: Kermit) -> Arrays:
    network = model.network
    layers = {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and layer.bias is None
    }
    with recording_inputs(layers.values()) as inputs:
        slots = network(pack(_sample_canvases(model), _CPU)) * network.slot_gain

    def joined(*names: str) -> Int8Linear:
        weight = torch.cat([layers[name].weight for name in names])
        return Int8Linear(weight, None, inputs.pop(layers[names[0]]))

    fitted = {"piece_output": Int8Linear(network.piece.weight, network.piece_bias, slots).matrices}
    for product, parts in _PRODUCTS.items() if _can_fuse(network) else ():
        numbers = range(network.shape.layers)
        fitted[product] = stacked(joined(*(f"blocks.{n}.{p}" for p in parts)) for n in numbers)
    for name, layer in layers.items():
        if layer in inputs and not (_can_fuse(network) and name.startswith("blocks.")):
            fitted[name] = joined(name).matrices
    return {
        key: array for name in fitted for key, array in named_arrays(fitted[name], name).items()
    }


def _can_fuse(network: Network) -> bool:
    shape = network.shape
    return shape.width == shape.heads * LANES and shape.hidden % LANES == 0


class _Product(nn.Module):
    def __init__(self, matrices: Matrices, weight: Tensor) -> None:
        super().__init__()
        self._matrices = matrices
        self._outputs, self._channels = weight.shape

    def forward(self, inputs: Tensor) -> Tensor:
        return multiply(inputs, self._matrices, self._channels, self._outputs)


class _FusedBlocks(nn.Module):
    """Stands in for `Blocks`, whose hundreds of small calls take longer than their arithmetic."""

    needs_rows = False

    def __init__(self, arrays: Arrays, width: int) -> None:
        super().__init__()
        norm = np.array([[1], [0]], np.float32).repeat(width, 1)
        self._weights = blocks.Weights(norm, *(matrices_from(arrays, name) for name in _PRODUCTS))

    def forward(self, states: Tensor, sight: tuple[Tensor, Tensor, Tensor], _: object) -> Tensor:
        rotation, canvas, version = sight
        is_token = canvas.numpy() > 0
        work = blocks.Work.of(
            self._weights,
            states.numpy()[is_token],
            np.ascontiguousarray(rotation.numpy()[:, :, 0][:, is_token]),
            spans_of(canvas.numpy()[is_token], version.numpy()[is_token]),
        )
        blocks.forward(torch.get_num_threads(), self._weights, work)
        states.numpy()[is_token] = work.states
        return states


def _sample_canvases(model: Kermit) -> list[list[Segment]]:
    """Training words in a random order, which serves for a checkpoint in any languages."""
    rng = random.Random(0)
    common = [model.lexicon.counts[tag].most_common(500) or [("", 1)] for tag in model.languages]

    def segment(length: int, is_open: bool) -> Segment:
        language = rng.randrange(len(common))
        words, counts = zip(*common[language], strict=True)
        text = " ".join(rng.choices(words, counts, k=length)).capitalize() + "."
        return Segment(language, model.vocabulary.encode(text)[: 2 * length], is_open)

    return [
        [segment(10, is_open=False), *(segment(number % 10, is_open=True) for _ in range(3))]
        for number in range(_SAMPLE_CANVASES)
    ]
