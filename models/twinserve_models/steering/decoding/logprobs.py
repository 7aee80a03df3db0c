"""Reporting how likely the plain model found a token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.requests import ScoredToken

__all__ = ["Likelihood", "scored_token"]


class Likelihood(NamedTuple):
    logprob: float | None
    alternatives: Sequence[tuple[int, float]] = ()

    @classmethod
    def of_rating(cls, rating: Sequence[float], alternatives: int) -> "Likelihood":
        """From a row of `Outcome.ratings`."""
        best = rating[1 : 1 + 2 * alternatives]
        return cls(rating[0], list(zip(map(int, best[::2]), best[1::2], strict=True)))


def scored_token(
    token: int, likelihood: Likelihood, detokeniser: Detokeniser, attributes: Mapping[str, float]
) -> ScoredToken:
    """Push `token` through `detokeniser`, and give it and its alternatives their texts."""
    alternatives = [(detokeniser.peek(id_), logprob) for id_, logprob in likelihood.alternatives]
    return ScoredToken(token, detokeniser.push(token), likelihood.logprob, alternatives, attributes)
