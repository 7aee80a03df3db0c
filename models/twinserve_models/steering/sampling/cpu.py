"""The CPU's sampler, whose work grows with each row's nucleus and not with the vocabulary's."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kernels.compiling import Array
from twinserve_models.kernels.vectors import LANES
from twinserve_models.steering.heads.attributes import Attributes, MountedHead
from twinserve_models.steering.presets import PLAIN
from twinserve_models.steering.sampling.heads_kernel import Head, listen
from twinserve_models.steering.sampling.interface import (
    OVERFLOW,
    SETTINGS,
    Draw,
    Sampled,
    most_candidates,
    tabulate,
)
from twinserve_models.steering.sampling.nucleus_kernel import Candidates, find_candidates, pick

__all__ = ["KernelSampler"]


class KernelSampler:
    def __init__(self, attributes: Attributes) -> None:
        self._names = attributes.names
        self._heads = [(set(m.head.labels), _for_kernel(m)) for m in attributes.heads]
        # Compiles the kernels now, and not in the first request.
        draw = Draw(PLAIN, dict.fromkeys(self._names, 1), ())
        self(torch.zeros(1, 2), torch.zeros(1, attributes.state_width), [draw])

    def __call__(self, logits: Tensor, states: Tensor, draws: Sequence[Draw]) -> Sampled:
        threads, (rows, vocabulary) = torch.get_num_threads(), logits.shape
        own_states = states.contiguous().numpy()
        if not np.isfinite(own_states.sum()):
            raise FloatingPointError(OVERFLOW)
        table = tabulate(draws, self._names, vocabulary)
        found = Candidates.empty(rows, most_candidates(draws, vocabulary))
        find_candidates(threads, logits.contiguous().numpy(), table, found)
        heard = np.zeros((rows, len(self._names)))
        named = {name for draw in draws for name in draw.strengths}
        for labels, head in self._heads:
            if labels & named:
                listen(threads, head, own_states, table[:, SETTINGS:].copy(), found, heard)
        tokens = np.empty(rows, np.int64)
        pick(threads, table, found, tokens)
        return Sampled(tokens.tolist(), heard.tolist())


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
