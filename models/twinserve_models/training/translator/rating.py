"""Fitting the rating: what a finished sentence's slot states say of its chrF.

The last round works those states out anyway, so the rating costs no further pass.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor

from twinserve_models.kermit.jobs.writing import Candidate
from twinserve_models.kermit.network.canvas import pack
from twinserve_models.kermit.network.network import Network

_STATE_RIDGE, _FEATURE_RIDGE = 300.0, 0.1
_LOGITS_PER_CHRF = 4  # a sigmoid's slope is a quarter


def fit_rating(network: Network, judged: Sequence[tuple[Candidate, float]]) -> list[float]:
    """Ridge regression beside the confidence's other features, so it learns what they miss."""
    if not judged:
        return []
    candidates, chrf = zip(*judged, strict=True)
    states = torch.stack([*_mean_states(network, candidates)]).cpu()
    features = torch.tensor([[*candidate.features.values()] for candidate in candidates])
    inputs = torch.cat([states, features], 1).double()
    width = network.shape.width
    ridge = torch.tensor([_STATE_RIDGE] * width + [_FEATURE_RIDGE] * features.shape[1]).diag()
    weights = torch.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ inputs.new_tensor(chrf))
    return [round(_LOGITS_PER_CHRF * weight, 5) for weight in weights[:width].tolist()]


@torch.no_grad()
def _mean_states(network: Network, candidates: Sequence[Candidate]) -> Iterator[Tensor]:
    """The targets of one canvas follow each other, and share its reading."""
    for draft, own in groupby(candidates, lambda candidate: candidate.draft):
        slots = network(pack([draft.canvas], network.piece.weight.device))
        sizes = [(len(segment.tokens) + 1) * segment.is_open for segment in draft.canvas]
        yield from (slots.split(sizes)[candidate.segment].mean(0) for candidate in own)
