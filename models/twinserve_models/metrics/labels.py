"""A head's verdict on a whole text."""

from collections.abc import Mapping


def is_right(scores: Mapping[str, float], label: str) -> bool:
    """Whether `label` has a head's highest score. A head with one label says yes or no to that."""
    best = max(scores, key=scores.__getitem__)
    if len(scores) == 1:
        return (scores[best] > 0.5) == (best == label)
    return best == label
