"""Wrong translations made from true ones, for a scorer to tell apart."""

import random
from collections.abc import Sequence


def make_rivals(truth: str, others: Sequence[str], rng: random.Random) -> dict[str, str]:
    """Another sentence, the first half of this one, and this one with two words exchanged.

    A kind is left out when the sentence is too short for it to differ.
    """
    words = truth.rstrip(".!? ").split()
    ending = truth[len(truth.rstrip(".!? ")) :]
    rivals = {"wrong": rng.choice(others)}
    if len(words) > 2:
        rivals["shortened"] = " ".join(words[: (len(words) + 1) // 2]).rstrip(",") + ending
        # The first word stays, or its capital would give the swap away.
        first, second = rng.sample(range(1, len(words)), 2)
        words[first], words[second] = words[second], words[first]
        rivals["swapped"] = " ".join(words) + ending
    return {kind: text for kind, text in rivals.items() if text != truth}
