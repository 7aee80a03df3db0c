"""Drawing rows from several corpora, each in its share."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from twinserve_models.data.corpus import Corpus, Row, Rows

_TRIES = 1000


class Mix:
    def __init__(self, corpora: Sequence[Corpus], balance: float) -> None:
        """Rows with a scarce language weigh more: not at all at `balance` 0, in full at 1."""
        self.corpora = corpora
        self._weights = [corpus.weight for corpus in corpora]
        self._cumulative = [_row_weights(corpus.rows, balance).cumsum() for corpus in corpora]

    def draw(self, rng: random.Random, joint: bool = False) -> tuple[Corpus, Row]:
        """With `joint`, from the corpora that joint samples may be like, if there are any."""
        chosen = [corpus.weight * (corpus.joint or not joint) for corpus in self.corpora]
        [number] = rng.choices(range(len(chosen)), chosen if any(chosen) else self._weights)
        corpus, cumulative = self.corpora[number], self._cumulative[number]
        return corpus, corpus.rows[int(cumulative.searchsorted(rng.random() * cumulative[-1]))]

    def seek(self, is_wanted: Callable[[Row], bool], rng: random.Random) -> tuple[Corpus, Row]:
        """A wanted row, unless they are too rare."""
        for _ in range(_TRIES):
            corpus, row = self.draw(rng)
            if is_wanted(row):
                break
        return corpus, row

    def sample(self, count: int) -> list[Row]:
        """About `count` rows in the mix's proportions, and no row twice: all if there are few."""
        if sum(len(corpus.rows) for corpus in self.corpora) <= count:
            return [row for corpus in self.corpora for row in corpus.rows]
        rng, rows = random.Random(0), []
        for corpus in self.corpora:
            share = min(len(corpus.rows), 1 + int(count * corpus.weight / sum(self._weights)))
            rows += rng.sample(corpus.rows, share)
        return rows


def _row_weights(rows: Rows, balance: float) -> NDArray[np.float64]:
    counts = rows.has_language.sum(0)
    scarcest = np.where(rows.has_language, counts, counts.max()).min(1)
    return np.asarray((counts.max() / scarcest) ** balance)
