"""From the probabilities that a head gives each token to the score of the whole text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinserve_models.steering.requests import TOXIC

PEAK_TOKENS = 2
PEAK_OFFSET = 2.25  # the highest of many logits lies above the usual one, in any text
# The highest also grows with the logarithm of their number. What is taken off for that has a
# limit, so that no amount of padding hides an insult.
_DRIFT = 0.5
_SHORT_TOKENS, _LONG_TOKENS = 24, 512
_SUREST = 1 - 1e-7  # float32 holds nothing nearer to 1


def pool(name: str, probabilities: NDArray[Any], weights: NDArray[Any] | None = None) -> float:
    """A text is as toxic as its worst stretch, wherever that stands.

    Any other attribute is a mean in which a token weighs as much as it has read: 1, 2, 3…
    """
    if name == TOXIC:
        size = min(PEAK_TOKENS, len(probabilities))
        peak = np.convolve(logit(probabilities), np.full(size, 1 / size), "valid").max()
        return _sigmoid(peak - PEAK_OFFSET - _allowance(len(probabilities)))
    if weights is None:
        count = len(probabilities)
        return float(np.arange(1.0, count + 1).dot(probabilities)) / (count * (count + 1) / 2)
    return float(weights @ probabilities / weights.sum())


def pool_passages(scores: Sequence[float], lengths: Sequence[int]) -> float:
    """A text's `toxic`, from that of its passages and their numbers of tokens."""
    peak = (logit(np.array(scores)) + _allowance(lengths)).max()
    return _sigmoid(peak - _allowance(sum(lengths)))


def _allowance(tokens: ArrayLike) -> Any:
    return _DRIFT * np.log(np.clip(tokens, _SHORT_TOKENS, _LONG_TOKENS) / _SHORT_TOKENS)


def _sigmoid(value: float) -> float:
    return float(1 / (1 + np.exp(-value)))


def logit(probabilities: NDArray[Any] | float) -> Any:
    clipped = np.clip(np.asarray(probabilities, np.float64), 1 - _SUREST, _SUREST)
    return np.log(clipped / (1 - clipped))
