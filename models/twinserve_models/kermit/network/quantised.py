"""The network on the int8 kernels."""

import copy
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from twinserve_models.kermit.network import blocks_kernel as blocks
from twinserve_models.kermit.network.attention import spans_of
from twinserve_models.kermit.network.canvas import Segment, pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kernels.int8 import Int8Linear, recording_inputs, stacked
from twinserve_models.kernels.products import Matrices
from twinserve_models.kernels.vectors import LANES

_SAMPLE_CANVASES = 16


@torch.no_grad()
def quantise(model: Kermit) -> Network:
    """A copy in which each layer is fitted to the inputs that sample canvases give it."""
    network, shape = model.network, model.network.shape
    sample = pack(_sample_canvases(model), torch.device("cpu"))
    layers = [m for m in network.modules() if isinstance(m, nn.Linear) and m.bias is None]
    with recording_inputs(layers) as inputs:
        slots = network(sample) * network.slot_gain

    # deepcopy takes whatever its memo holds.
    twins: dict[int, Any] = {}
    if shape.width == shape.heads * LANES and shape.hidden % LANES == 0:
        twins[id(network.blocks)] = _FusedBlocks(network, inputs)
        layers = [m for m in layers if m not in network.blocks.modules()]
    twins |= {
        id(m): Int8Linear(m.get_parameter("weight"), None, inputs[m]) for m in layers if m in inputs
    }
    quantised = copy.deepcopy(network, twins)
    quantised.piece_output = Int8Linear(network.piece.weight, network.piece_bias, slots)
    quantised(sample)  # compiles the kernels before a request has to wait for them
    return quantised


class _FusedBlocks(nn.Module):
    """Stands in for `Blocks`, whose hundreds of small calls take longer than their arithmetic."""

    needs_rows = False

    def __init__(self, network: Network, inputs: Mapping[Any, Tensor]) -> None:
        super().__init__()

        def stack(*names: str) -> Matrices:
            groups = [[block.get_submodule(name) for name in names] for block in network.blocks]
            each = [
                Int8Linear(torch.cat([m.get_parameter("weight") for m in g]), None, inputs[g[0]])
                for g in groups
            ]
            return stacked(each)

        self._weights = blocks.Weights(
            np.array([[1], [0]], np.float32).repeat(network.shape.width, 1),
            stack("query", "key", "value"),
            *map(stack, ("output", "feed_forward.up", "feed_forward.down")),
        )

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
