"""Reporting how likely the plain model found a token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.requests import ScoredToken

__all__ = ["Likelihood", "likelihoods", "scored_token"]


@dataclass(frozen=True)
class Likelihood:
    logprob: float | None
    alternatives: Sequence[tuple[int, float]] = ()


def likelihoods(logits: Tensor, tokens: Sequence[int], alternatives: int) -> list[Likelihood]:
    """Of one token for each row of `logits` [rows, vocabulary]."""
    logprobs = logits.log_softmax(1)
    own = logprobs.gather(1, torch.tensor(tokens, device=logits.device)[:, None])[:, 0].tolist()
    if not alternatives:
        return [Likelihood(logprob) for logprob in own]
    values, ids = logprobs.topk(alternatives)
    rows = zip(own, ids.tolist(), values.tolist(), strict=True)
    return [Likelihood(logprob, list(zip(*best, strict=True))) for logprob, *best in rows]


def scored_token(
    token: int, likelihood: Likelihood, detokeniser: Detokeniser, attributes: Mapping[str, float]
) -> ScoredToken:
    """Push `token` through `detokeniser`, and give it and its alternatives their texts."""
    alternatives = [(detokeniser.peek(id_), logprob) for id_, logprob in likelihood.alternatives]
    return ScoredToken(token, detokeniser.push(token), likelihood.logprob, alternatives, attributes)
