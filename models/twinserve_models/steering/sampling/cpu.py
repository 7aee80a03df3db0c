"""The CPU's sampler, whose work grows with each row's nucleus and not with the vocabulary's."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kernels.compiling import Array
from twinserve_models.kernels.vectors import LANES
from twinserve_models.steering.heads.attributes import Attributes, MountedHead
from twinserve_models.steering.lanes import Lanes
from twinserve_models.steering.sampling.heads_kernel import Head, listen
from twinserve_models.steering.sampling.interface import LONG_RUN, Draws, Sampled, TokenKinds
from twinserve_models.steering.sampling.nucleus_kernel import Candidates, find_candidates, pick
from twinserve_models.steering.sampling.penalties_kernel import penalise

__all__ = ["KernelSampler"]


class KernelSampler:
    def __init__(self, attributes: Attributes, lanes: Lanes, kinds: TokenKinds) -> None:
        self._labels = len(attributes.names)
        self._heads = [_for_kernel(mounted) for mounted in attributes.heads]
        self._lanes = lanes
        self._kinds = kinds
        # Compiles the kernels now, and not in the first request.
        draw = Draws(np.array([lanes.count]), np.array([0]), np.array([0.5]))
        self(torch.zeros(1, len(kinds.starts_word)), torch.zeros(2, attributes.state_width), draw)

    def __call__(self, logits: Tensor, states: Tensor, draws: Draws) -> Sampled:
        threads, tables = torch.get_num_threads(), self._lanes.tables
        scores, own_states = logits.contiguous().numpy(), states.contiguous().numpy()
        settings, first = self._lanes.settings[draws.lanes], len(states) - len(logits)
        penalise(scores, tables, settings, draws, self._kinds, LONG_RUN)
        found = Candidates.empty(len(scores), int(settings["top_k"].max(initial=1)))
        find_candidates(threads, scores, settings, draws.uniforms, found)

        heard = np.zeros((len(states), self._labels))
        for head in self._heads:
            if first:
                unsteered = np.zeros((first, self._labels))
                listen(threads, head, own_states[:first], unsteered, found, heard[:first])
            if settings["is_heard"].any():
                strengths = tables.strengths[draws.lanes]
                listen(threads, head, own_states[first:], strengths, found, heard[first:])
        tokens = np.empty(len(scores), np.int64)
        pick(threads, settings, draws.uniforms, found, tokens)
        return Sampled(tokens, heard)


@torch.no_grad()
def _for_kernel(mounted: MountedHead) -> Head:
    head = mounted.head
    padding = -head.width % LANES

    def padded(matrix: Tensor) -> Array:
        """Each run of `head.width` columns, filled up to whole vectors."""
        runs = matrix.unflatten(1, (-1, head.width))
        return (F.pad(runs, (0, padding)) if padding else runs).flatten(1).contiguous().numpy()

    def with_bias(layer: nn.Linear, zero_rows: int) -> Array:
        return padded(torch.cat([F.pad(layer.weight, (0, zero_rows)).T, layer.bias[None]]))

    return Head(
        first_column=mounted.columns.start,
        first_label=mounted.labels.start,
        max_deviations=float(head.standardise(torch.tensor(torch.inf)).max()),
        state_mean=head.state_mean.numpy(),
        state_spread=head.state_spread.numpy(),
        shared=with_bias(head.shared, 0),
        prefix_gates=with_bias(head.prefix_gates, padding),
        token_gates=padded(mounted.token_table),
        output=padded(head.output.weight.detach()),
    )
