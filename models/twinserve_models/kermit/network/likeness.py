"""How near words are in meaning, by a model's own embeddings."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.translation.sentences.pairs import same_words
from twinserve_models.translation.sentences.spelling import lower, plain_spelling

_LONGEST_WORD = 40
_CACHED_VECTORS = 10_000


class EmbeddingLikeness:
    def __init__(self, model: Kermit) -> None:
        self._model = model
        self._vector = lru_cache(_CACHED_VECTORS)(self._vector_of)

    def __call__(self, words: Sequence[str], others: Sequence[str]) -> NDArray[np.float32]:
        """The embeddings of a word and of its translation are close, which is evidence enough."""
        scores = self._embed(words) @ self._embed(others).T
        return np.where(same_words(words, others), 1, scores)

    def _embed(self, words: Sequence[str]) -> NDArray[np.float32]:
        vectors = [self._vector(word[:_LONGEST_WORD]) for word in words]
        return np.array(vectors, np.float32).reshape(len(words), self._embeddings.shape[1])

    def _vector_of(self, word: str) -> NDArray[np.float32]:
        tokens = self._model.vocabulary.encode(lower(plain_spelling(word)))
        return _normalised(self._embeddings[[token.piece for token in tokens]].sum(0))

    @cached_property
    def _embeddings(self) -> NDArray[np.float32]:
        table = self._model.network.piece.weight.detach().float().cpu().numpy()
        return _normalised(table - table.mean(0))


def _normalised(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths: NDArray[np.float32] = np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)
    return vectors / lengths
