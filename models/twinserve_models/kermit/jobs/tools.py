"""A model's text handling, made once and shared by all its jobs."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.translation.checks.inspection import Inspector
from twinserve_models.translation.protection.protector import Protector
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.spelling import lower, plain_spelling

_LONGEST_WORD = 40
_CACHED_VECTORS = 10_000


class TextTools:
    def __init__(self, model: Kermit) -> None:
        self.model = model
        self.detector = Detector(model.lexicon, model.languages)
        self.inspectors = {tag: Inspector(self.detector, tag) for tag in model.languages}
        self.protectors = {
            language: Protector(model.lexicon, model.vocabulary.characters, language)
            for language in model.languages
        }
        self._vector = lru_cache(_CACHED_VECTORS)(self._vector_of)

    def likeness(self, words: Sequence[str], others: Sequence[str]) -> NDArray[np.float32]:
        """The embeddings of a word and of its translation are close, which is evidence enough."""
        scores = self._embed(words) @ self._embed(others).T
        same = np.array(words, dtype=object)[:, None] == np.array(others, dtype=object)
        return np.where(same, 1, scores)

    def _embed(self, words: Sequence[str]) -> NDArray[np.float32]:
        vectors = [self._vector(word[:_LONGEST_WORD]) for word in words]
        return np.array(vectors, np.float32).reshape(len(words), self._embeddings.shape[1])

    def _vector_of(self, word: str) -> NDArray[np.float32]:
        tokens = self.model.vocabulary.encode(lower(plain_spelling(word)))
        return _normalised(self._embeddings[[token.piece for token in tokens]].sum(0))

    @cached_property
    def _embeddings(self) -> NDArray[np.float32]:
        table = self.model.network.piece.weight.detach().float().cpu().numpy()
        return _normalised(table - table.mean(0))


def _normalised(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths: NDArray[np.float32] = np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)
    return vectors / lengths
