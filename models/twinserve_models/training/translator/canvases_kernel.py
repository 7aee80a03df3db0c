"""Compiled sampling of the partial canvases that decoding will meet, straight into a batch.

An example is its sources, followed by several versions of its targets: one for each of the rounds
that would write them. The sources are read once for all of them, and every round teaches.
"""

from typing import NamedTuple

import numpy as np

from twinserve_models.kermit.network.canvas import BOUNDARY, PackedTokens
from twinserve_models.kernels.compiling import Array, inlined, kernel

NEAREST = 8  # a slot is taught so many of its gap's tokens; those further out weigh nothing
EXAMPLE_TOKENS = 384  # versions that would take an example beyond this are left out

_SUBSET_SHARE, _JOINT_SUBSET_SHARE = 0.15, 0.7  # a joint sample is filled one token at a time
_SUBSETS = 2
_LOOSE_SHARE, _LOOSENESS = 0.3, 3.0  # real rounds often miss the middle of a gap


class Batch(NamedTuple):
    """Arrays of fixed sizes. What is not used teaches nothing."""

    grid: Array  # [fields, rows, width]: the fields of PackedTokens
    neighbours: Array  # [2, slots]
    gap: Array  # [slots]: how many tokens each lacks; -1 if it is unused
    lacking: Array  # [4, lacking slots]: the slot, its language, and one token's piece and case
    pieces: Array  # [lacking slots, NEAREST]
    weights: Array  # the same; a used row sums to 1

    @classmethod
    def empty(cls, rows: int, width: int, lacking: int) -> "Batch":
        # Unused entries point at different rows, so that their zero gradients do not queue at one.
        slots = np.arange(rows * width)
        return cls(
            np.zeros((len(PackedTokens._fields), rows, width), np.int64),
            np.stack([slots, slots]),
            np.full(len(slots), -1),
            np.pad(slots[None, :lacking], ((0, 3), (0, 0))),
            np.zeros((lacking, NEAREST), np.int64),
            np.zeros((lacking, NEAREST), np.float32),
        )


@kernel
def sample_versions(
    is_given: Array, bounds: Array, sources: int, temperature: float, is_single: bool, seed: int
) -> Array:
    """[versions, tokens]: which tokens each version shows. The first is of the sources alone.

    `bounds` holds where each segment starts, and the last one's end.
    """
    np.random.seed(seed)
    first, targets = bounds[sources], len(bounds) - 1 - sources
    if np.random.random() < (_SUBSET_SHARE if sources else _JOINT_SUBSET_SHARE):
        shown = np.zeros((1 + (1 if is_single else _SUBSETS), bounds[-1]), np.bool_)
        for version in range(1, len(shown)):
            share = np.random.triangular(0.0, 0.6, 1.0) if sources else np.random.random()
            for i in range(first, bounds[-1]):
                shown[version, i] = is_given[i] or np.random.random() < share
    else:
        temperature *= _LOOSENESS if np.random.random() < _LOOSE_SHARE else 1.0
        depth = np.zeros(bounds[-1], np.int64)
        for segment in range(sources, len(bounds) - 1):
            _roll_out(is_given, bounds[segment], bounds[segment + 1], temperature, depth)
        rounds = _pick_rounds(np.bincount(depth[first:], minlength=1), targets, is_single)
        shown = np.zeros((1 + len(rounds), bounds[-1]), np.bool_)
        for version in range(1, len(shown)):
            for i in range(first, bounds[-1]):
                shown[version, i] = depth[i] <= rounds[version - 1]
    shown[0, :first] = True
    room, kept = EXAMPLE_TOKENS - first - sources, np.zeros(len(shown), np.bool_)
    kept[0] = True
    for version in 1 + np.random.permutation(len(shown) - 1):
        size = targets + shown[version].sum()
        if size <= room:
            kept[version] = True
            room -= size
    return shown[kept]


@inlined
def _roll_out(is_given: Array, start: int, end: int, temperature: float, depth: Array) -> None:
    """The round in which a noisy balanced tree inserts each token; 0 for those that are given."""
    for i in range(start, end):
        depth[i] = 0 if is_given[i] else -1
    level, is_lacking = 0, True
    while is_lacking:
        level, is_lacking, i = level + 1, False, start
        while i < end:
            j = i
            while j < end and depth[j] < 0:
                j += 1
            if j > i:
                depth[i + _near_middle(j - i, temperature)] = level
                is_lacking = True
            i = j + 1


@inlined
def _near_middle(length: int, temperature: float) -> int:
    while True:
        place = int(np.floor(length / 2 + np.random.laplace(0.0, temperature)))
        if 0 <= place < length:
            return place


@inlined
def _pick_rounds(inserted: Array, targets: int, is_single: bool) -> Array:
    """`inserted[n]` tokens come in round n. The last rounds cost the most and teach the least."""
    taught = np.append(inserted[1:], 0)
    if is_single:
        cumulative = np.cumsum(taught + targets)
        return np.array([np.searchsorted(cumulative, np.random.random() * cumulative[-1])])
    chance = 0.15 + 1.5 * taught / (targets + np.cumsum(inserted))
    return np.flatnonzero(np.random.random(len(chance)) < chance)


@kernel
def write_example(
    batch: Batch,
    used: Array,
    at: int,
    tokens: Array,
    tags: Array,
    bounds: Array,
    languages: Array,
    sources: int,
    shown: Array,
    temperature: float,
) -> None:
    """Write from the flat place `at` on. `tokens` is [tokens, 3], as Token has them.

    `tags` holds each segment's `tag_column`. `used` counts the batch's examples, its slots
    and those of them that lack tokens.
    """
    grid = batch.grid.reshape(len(batch.grid), -1)
    used[0] += 1
    for version in range(len(shown)):
        for segment in range(sources, len(languages)) if version else range(sources):
            start, end = bounds[segment], bounds[segment + 1]
            length, opening, i = 1 + shown[version, start:end].sum(), at, start - 1
            for position in range(length):
                for field in range(3):
                    grid[field, at] = tokens[i, field] if position else BOUNDARY * (field == 0)
                grid[3, at], grid[4, at], grid[5, at] = languages[segment], version > 0, position
                grid[6, at], grid[7, at], grid[8, at] = length - position, used[0], version
                grid[9, at] = tags[i + 1 + segment]
                after = i + 1
                while after < end and not shown[version, after]:
                    after += 1
                if version:
                    batch.neighbours[0, used[1]] = at
                    batch.neighbours[1, used[1]] = at + 1 if position + 1 < length else opening
                    _teach(batch, used, tokens[i + 1 : after], languages[segment], temperature)
                at, i = at + 1, after


@inlined
def _teach(batch: Batch, used: Array, gap: Array, language: int, temperature: float) -> None:
    """Give the next slot its gap's tokens, weighted towards the middle, so rounds halve gaps."""
    slot, row = used[1], used[2]
    batch.gap[slot] = len(gap)
    used[1] += 1
    if len(gap) == 0 or row == len(batch.pieces):
        return
    count = min(len(gap), NEAREST - len(gap) % 2)
    mass = 0.0
    for n in range(count):
        mass += np.exp(-(abs(n - (count - 1) / 2) - (count + 1) % 2 / 2) / temperature)
    for n in range(count):
        distance = abs(n - (count - 1) / 2) - (count + 1) % 2 / 2
        batch.pieces[row, n] = gap[(len(gap) - count) // 2 + n, 0]
        batch.weights[row, n] = np.exp(-distance / temperature) / mass
    one = _near_middle(len(gap), temperature)
    batch.lacking[0, row], batch.lacking[1, row] = slot, language
    batch.lacking[2, row], batch.lacking[3, row] = gap[one, 0], gap[one, 1]
    used[2] += 1
