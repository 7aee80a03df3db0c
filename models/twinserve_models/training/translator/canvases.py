"""Random partial canvases of finished sentences, like those that decoding will meet."""

import random
from collections.abc import Collection, Sequence
from itertools import pairwise

from twinserve_models.kermit.network.canvas import Segment
from twinserve_models.kermit.network.tree import gaps, roll_out
from twinserve_models.training.translator.loss import Example

_UNIFORM_SHARE = 0.25


def sample_example(
    segments: Sequence[Segment],
    given: Sequence[Collection[int]],
    temperature: float,
    rng: random.Random,
) -> Example:
    """Take tokens out of the open segments, but never those at each one's `given` positions."""
    lengths = [len(segment.tokens) for segment in segments]
    kept: dict[int, Sequence[int]] = {}
    open_numbers = [number for number, segment in enumerate(segments) if segment.is_open]
    # Joint sampling fills one token at a time, so it meets uniform subsets more than trees.
    is_joint = len(open_numbers) == len(segments)
    if rng.random() < (0.7 if is_joint else _UNIFORM_SHARE):
        share = rng.random() if is_joint else rng.triangular()
        for n in open_numbers:
            kept[n] = [i for i in range(lengths[n]) if i in given[n] or rng.random() < share]
    else:
        stages = [roll_out(lengths[n], given[n], temperature, rng) for n in open_numbers]
        kept = dict(zip(open_numbers, _pick_round(stages, rng), strict=True))

    canvas, missing = list(segments), []
    for n, positions in kept.items():
        tokens = segments[n].tokens
        canvas[n] = Segment(segments[n].language, [tokens[i] for i in positions], is_open=True)
        missing += [tokens[gap.start : gap.stop] for gap in gaps(positions, lengths[n])]
    return Example(canvas, missing)


def _pick_round(stages: Sequence[list[list[int]]], rng: random.Random) -> list[list[int]]:
    """Every segment at one same round, the likelier the more tokens that round inserts.

    The last rounds have the largest canvases and the least to teach.
    """
    depths = range(max(len(segment) for segment in stages))
    rounds = [[segment[min(depth, len(segment) - 1)] for segment in stages] for depth in depths]
    sizes = [sum(map(len, positions)) for positions in rounds]
    weights = [len(stages) + after - before for before, after in pairwise([*sizes, sizes[-1]])]
    return rng.choices(rounds, weights)[0]
