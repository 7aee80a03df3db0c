"""Reporting how likely the plain model found a token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.requests import ScoredToken


class Likelihood(NamedTuple):
    logprob: float | None
    alternatives: Sequence[tuple[int, float]] = ()

    @classmethod
    def of_rating(cls, rating: Sequence[float], alternatives: int) -> "Likelihood":
        """From a row of `Outcome.ratings`."""
        best = rating[1 : 1 + 2 * alternatives]
        return cls(rating[0], list(zip(map(int, best[::2]), best[1::2], strict=True)))


def scored_token(
    token: int,
    likelihood: Likelihood,
    detokeniser: Detokeniser,
    attributes: Mapping[str, float],
    text: str | None = None,
) -> ScoredToken:
    """Push `token` through `detokeniser`, unless its `text` is given. No two texts are alike."""
    names = {id_: detokeniser.peek(id_) for id_, _ in likelihood.alternatives}
    names[token] = text = detokeniser.push(token) if text is None else text
    alternatives: dict[str, float] = {}
    for id_, logprob in likelihood.alternatives:
        name = names[id_]
        if id_ != token and ("\ufffd" in name or name == text or name in alternatives):
            name = f"token_id:{id_}"  # as vLLM names a token; parts of characters have no text
        alternatives[name] = logprob
    return ScoredToken(token, text, likelihood.logprob, list(alternatives.items()), attributes)
