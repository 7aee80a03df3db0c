"""Confidence: a logistic model over how sure the network was, fitted to track sentence chrF."""

import math
from collections.abc import Mapping, Sequence

from twinserve_models.translation.protection.placeholders import ProtectedSentence

Features = dict[str, float]

# For a snapshot taken before its run has fitted weights of its own.
_UNFITTED = {"bias": 1.5, "mean_token": 1.0, "worst_empty": 0.3, "rare_words": -2.0}
_LONGEST_RATIO = 0.3  # as a logarithm: beyond it, a longer translation is no fuller


def describe(
    source: ProtectedSentence,
    source_tokens: int,
    token_logprobs: Sequence[float],
    empty_logprobs: Sequence[float],
) -> Features:
    """`empty_logprobs` are of the finished sentence's slots: low ones mean missing words."""
    tokens = token_logprobs or empty_logprobs
    probabilities = [math.exp(each) if each < 0 else 1.0 for each in tokens]
    words = len(source.words) + len(source.hidden)
    return {
        "bias": 1.0,
        "mean_token": math.fsum(tokens) / len(tokens),
        "mean_token_probability": math.fsum(probabilities) / len(tokens),
        "worst_token": min(tokens),
        "mean_empty": math.fsum(empty_logprobs) / len(empty_logprobs),
        "worst_empty": min(empty_logprobs),
        "length_mismatch": abs(math.log(len(empty_logprobs) / (source_tokens + 1))),
        "length": math.log(words + 1),
        "pieces_per_word": math.log((source_tokens + 1) / (words + 1)),
        "rare_words": min(1.0, len(source.rare_words) / max(1, words)),
    }


def describe_wording(source: ProtectedSentence, words: Sequence[str], tokens: int) -> Features:
    """Of a translation that the network wrote. A word in many pieces is often one it made up."""
    # The length of its words would track chrF better still, but not which words are right.
    hidden = sum(len(each.text) for each in source.hidden.values())
    ours, theirs = 1 + hidden + len("".join(source.words)), 1 + hidden + len("".join(words))
    return {
        "length_ratio": min(math.log(theirs / ours), _LONGEST_RATIO),
        "written_pieces_per_word": math.log((tokens + 1) / (len(words) + len(source.hidden) + 1)),
    }


def confidence(features: Features, weights: Mapping[str, float] | None) -> float:
    logit = sum([weight * features[name] for name, weight in (weights or _UNFITTED).items()])
    return 0.5 + 0.5 * math.tanh(logit / 2)
