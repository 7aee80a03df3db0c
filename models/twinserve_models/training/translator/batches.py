"""Examples packed into batches: of one fixed shape for a GPU, and with no padding for a CPU."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import Dataset

from twinserve_models.training.translator.canvases_kernel import (
    EXAMPLE_TOKENS,
    Batch,
    sample_versions,
    write_example,
)
from twinserve_models.training.translator.examples import Example
from twinserve_models.training.translator.recipe import Recipe

_LACKING_SHARE = 0.55  # of a GPU batch's places. Slots beyond that learn only their gap's length


class Batches(Dataset[Batch]):
    """Item n is the same in every process and after every resumption."""

    def __init__(
        self,
        draw: Callable[[random.Random], Example],
        recipe: Recipe,
        tokens: int,
        *,
        is_fixed: bool,
        is_single: bool,
    ) -> None:
        """`is_single` shows each example at one round only, for sources that read targets."""
        self._draw = draw
        self._recipe = recipe
        self._tokens = tokens
        self._is_fixed = is_fixed
        self._is_single = is_single

    def __getitem__(self, number: int) -> Batch:
        rng = random.Random(f"{self._recipe.seed}/{number}")
        if self._is_fixed:
            rows, width = math.ceil(self._tokens / EXAMPLE_TOKENS), EXAMPLE_TOKENS
            batch = Batch.empty(rows, width, int(rows * width * _LACKING_SHARE) // 8 * 8)
        else:
            rows, width = 1, self._tokens + EXAMPLE_TOKENS
            batch = Batch.empty(rows, width, width)
        drawn, total = list[_Versions](), 0
        while total < self._tokens:
            drawn.append(self._versions(self._draw(rng), rng))
            total += drawn[-1].size
        filled, used = np.zeros(rows, np.int64), np.zeros(3, np.int64)
        # The longest first, so that short ones fill what is left of each row.
        for size, arrays in sorted(drawn, key=lambda each: -each.size):
            row = int((filled + size <= width).argmax())
            if size and filled[row] + size <= width:
                write_example(batch, used, row * width + filled[row], *arrays)
                filled[row] += size
        return batch if self._is_fixed else _trimmed(batch, filled[0], *used[1:])

    def _versions(self, example: Example, rng: random.Random) -> "_Versions":
        segments, temperature = example.segments, float(self._recipe.tree_temperature)
        tokens = np.array([t for s in segments for t in s.tokens], np.int64).reshape(-1, 3)
        bounds = np.cumsum([0, *(len(segment.tokens) for segment in segments)])
        is_given = np.zeros(len(tokens), np.bool_)
        for start, positions in zip(bounds, example.given, strict=False):
            is_given[[start + position for position in positions]] = True
        sources = sum(not segment.is_open for segment in segments)
        seed = rng.getrandbits(31)
        shown = sample_versions(is_given, bounds, sources, temperature, self._is_single, seed)
        size = shown.sum() + sources + (len(shown) - 1) * (len(segments) - sources)
        languages = np.array([segment.language for segment in segments])
        tags = np.array([tag for segment in segments for tag in segment.tag_column()])
        arrays = tokens, tags, bounds, languages, sources, shown, temperature
        return _Versions(int(size) if len(shown) > 1 else 0, arrays)


class _Versions(NamedTuple):
    size: int  # 0 if none fits beside such long sources
    arrays: tuple[Any, ...]  # for `write_example`


def _trimmed(batch: Batch, tokens: int, slots: int, lacking: int) -> Batch:
    return Batch(
        batch.grid[:, :, :tokens],
        batch.neighbours[:, :slots],
        batch.gap[:slots],
        batch.lacking[:, :lacking],
        batch.pieces[:lacking],
        batch.weights[:lacking],
    )
