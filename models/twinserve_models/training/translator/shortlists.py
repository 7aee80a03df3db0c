"""A sampled softmax, which on a CPU saves a third of a step.

A language's slots choose among the pieces in their batch and a random set of others, mostly of
that language. Each is weighted up by its chance of being drawn, so the softmax's sum is unbiased.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from twinserve_models.data.corpus import Row
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.training.translator.canvases_kernel import Batch

_LEAST_CHANCE = 0.02


class Shortlist(NamedTuple):
    rows: Tensor  # among the batch's lacking slots
    candidates: Tensor
    log_chance: Tensor  # of each candidate's being one
    pieces: Tensor  # the rows' own, by their place in `candidates`


class Shortlister:
    def __init__(self, model: Kermit, sample: Sequence[Row], size: int) -> None:
        roots = np.sqrt(count_pieces(model, sample))
        share = roots / roots.sum(1, keepdims=True).clip(min=1)
        is_small = size >= len(model.vocabulary)
        self._chances = np.clip(size * share, 1.0 if is_small else _LEAST_CHANCE, 1.0)

    def __call__(self, batch: Batch, seed: Sequence[int]) -> list[Shortlist]:
        rng, languages, shortlists = np.random.default_rng(seed), batch.lacking[1], []
        for language in np.unique(languages):
            rows = np.flatnonzero(languages == language)
            chance = self._chances[language].copy()
            # The canvases' own pieces are the likeliest mistakes: a copy, or a word said twice.
            chance[batch.pieces[rows]] = chance[batch.grid[0]] = 1.0
            candidates = np.flatnonzero(rng.random(len(chance)) < chance)
            log_chance = np.log(chance[candidates], dtype=np.float32)
            parts = rows, candidates, log_chance, candidates.searchsorted(batch.pieces[rows])
            shortlists.append(Shortlist(*map(torch.from_numpy, parts)))
        return shortlists


def count_pieces(model: Kermit, rows: Sequence[Row]) -> np.ndarray:
    """[languages, pieces]"""
    counts = np.zeros((len(model.languages), len(model.vocabulary)))
    for number, language in enumerate(model.languages):
        texts = (row[language][0] for row in rows if language in row)
        pieces = [token.piece for text in texts for token in model.vocabulary.encode(text)]
        counts[number] = np.bincount(np.array(pieces, np.int64), minlength=counts.shape[1])
    return counts
