"""Examples packed into batches: of one fixed shape for a GPU, and with no padding for a CPU."""

import math
import random
from collections.abc import Callable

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

_FILLED_SHARE = 0.92  # of a GPU's rows, by the time that an example first finds no room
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
            rows, width = math.ceil(self._tokens / _FILLED_SHARE / EXAMPLE_TOKENS), EXAMPLE_TOKENS
            batch = Batch.empty(rows, width, int(rows * width * _LACKING_SHARE) // 8 * 8)
        else:
            rows, width = 1, self._tokens + EXAMPLE_TOKENS
            batch = Batch.empty(rows, width, width)
        filled, used = np.zeros(rows, np.int64), np.zeros(3, np.int64)
        while filled.sum() < self._tokens and self._add(self._draw(rng), rng, batch, filled, used):
            pass
        return batch if self._is_fixed else _trimmed(batch, filled[0], *used[1:])

    def _add(
        self,
        example: Example,
        rng: random.Random,
        batch: Batch,
        filled: np.ndarray,
        used: np.ndarray,
    ) -> bool:
        """Into the first row with room. False if there is none."""
        segments, temperature = example.segments, float(self._recipe.tree_temperature)
        tokens = np.array([t for s in segments for t in s.tokens], np.int64).reshape(-1, 3)
        bounds = np.cumsum([0, *(len(segment.tokens) for segment in segments)])
        is_given = np.zeros(len(tokens), np.bool_)
        for start, positions in zip(bounds, example.given, strict=False):
            is_given[[start + position for position in positions]] = True
        sources = sum(not segment.is_open for segment in segments)
        seed = rng.getrandbits(31)
        shown = sample_versions(is_given, bounds, sources, temperature, self._is_single, seed)
        if len(shown) == 1:
            return True  # no version fits beside such long sources
        size = shown.sum() + sources + (len(shown) - 1) * (len(segments) - sources)
        width = batch.grid.shape[2]
        row = int((filled + size <= width).argmax())
        if filled[row] + size > width:
            return False
        languages = np.array([segment.language for segment in segments])
        tags = np.array([tag for segment in segments for tag in segment.tag_column()])
        at = row * width + filled[row]
        write_example(batch, used, at, tokens, tags, bounds, languages, sources, shown, temperature)
        filled[row] += size
        return True


def _trimmed(batch: Batch, tokens: int, slots: int, lacking: int) -> Batch:
    return Batch(
        batch.grid[:, :, :tokens],
        batch.neighbours[:, :slots],
        batch.gap[:slots],
        batch.lacking[:, :lacking],
        batch.pieces[:lacking],
        batch.weights[:lacking],
    )
