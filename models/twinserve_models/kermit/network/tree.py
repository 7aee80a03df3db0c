"""Balanced-tree insertion orders, which training and scoring both follow."""

import math
import random
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise


@cache
def tree_weights(length: int, temperature: float) -> tuple[float, ...]:
    """A softmax over a gap's tokens that favours the middle, so that each round halves the gap."""
    scores = [math.exp(-abs(i - (length - 1) / 2) / temperature) for i in range(length)]
    return tuple(score / sum(scores) for score in scores)


def gaps(present: Sequence[int], length: int) -> list[range]:
    """For each slot around the `present` positions of a sentence, the positions that it lacks."""
    return [range(left + 1, right) for left, right in pairwise([-1, *present, length])]


def roll_out(
    length: int, given: Collection[int], temperature: float, rng: random.Random
) -> list[list[int]]:
    """The positions present before each round of a noisy parallel decoding, and at its end."""
    stages = [sorted(given)]
    while len(stages[-1]) < length:
        inserted = [
            rng.choices(gap, tree_weights(len(gap), temperature))[0]
            for gap in gaps(stages[-1], length)
            if gap
        ]
        stages.append(sorted(stages[-1] + inserted))
    return stages
