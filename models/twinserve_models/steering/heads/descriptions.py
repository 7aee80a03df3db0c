"""From a description to what steers by it: a last layer for the `AboutHead`, and cue words.

The head alone seldom finds a rare topic, whose words are not among a step's likeliest. So the words
nearest to the description get a bonus on their logits, until the text has used some of them.
"""

import copy
import re
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from twinserve_models.errors import InputError, LoadError
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.heads.encoder import SentenceEncoder
from twinserve_models.steering.heads.network import AboutHead

__all__ = ["CUE", "CUES", "CUE_FADE", "CUE_MEMORY", "Describer", "Description"]

# A description's cue adds attribute_weight * strength * pull * max(0, 1 - used) to its token's
# logit, if `after` is the last token or -1. `used` sums the `spend` of the last CUE_MEMORY written
# tokens, each times CUE_FADE for every token since.
CUE = np.dtype([(name, np.float64) for name in ("after", "token", "pull", "spend")])
CUES = 64  # of a description; no token is among them twice
CUE_FADE = 0.92
CUE_MEMORY = 32

_PULL = 0.9
_OWN_WORDS = 4
_CACHED = 1024  # descriptions, of 4 kB each


class Description(NamedTuple):
    last_layer: NDArray[np.float32]  # as `AboutHead.last_layer`
    cues: NDArray[np.void]  # [CUES] of CUE


class _Lexicon(NamedTuple):
    encoder: SentenceEncoder
    tokens: list[int]
    meanings: Tensor  # [tokens, size]


class Describer:
    """For any number of threads. The encoder loads when first needed, or at `load`."""

    def __init__(self, head: AboutHead, vocabulary: Vocabulary, vocabulary_size: int) -> None:
        self.head = copy.deepcopy(head).cpu()
        self.failure: str | None = None
        self._vocabulary = vocabulary
        self._vocabulary_size = vocabulary_size
        self._lexicon: _Lexicon | None = None
        self._lock = threading.Lock()  # so that a burst of descriptions takes few cores
        self.describe = lru_cache(_CACHED)(self._describe)

    def inherit(self, earlier: "Describer") -> None:
        """Share what `earlier` has loaded if it fits, which saves a reload seconds and memory."""
        own, other = self.head, earlier.head
        if own.encoder == other.encoder and torch.equal(own.word_map, other.word_map):
            self._lexicon, self._lock = earlier._lexicon, earlier._lock

    def load(self) -> _Lexicon | None:
        """After a failure it does not try again, which would hold up every request."""
        with self._lock:
            if self._lexicon is None and self.failure is None:
                try:
                    encoder = SentenceEncoder(self.head.encoder)
                except LoadError as error:
                    self.failure = str(error)
                else:
                    tokens, inputs = encoder.words_of(self._vocabulary, self._vocabulary_size)
                    meanings = F.normalize(inputs @ self.head.word_map)
                    self._lexicon = _Lexicon(encoder, tokens, meanings)
        return self._lexicon

    def _describe(self, text: str) -> Description:
        if (lexicon := self.load()) is None:
            raise InputError(f"`about` is not available. {self.failure}", "about")
        # The lexicon has only words of one token, and the rare ones matter most.
        spellings = {w: self._vocabulary.encode(f" {w}")[1:] for w in re.findall(r"\w{4,}", text)}
        own = [word for word, tokens in spellings.items() if 1 < len(tokens) <= 5][:_OWN_WORDS]
        with self._lock:
            embeddings = lexicon.encoder.embed([text, *own])
            meanings = F.normalize(embeddings - self.head.centre)
            nearness, places = (lexicon.meanings @ meanings[0]).topk(min(CUES, len(lexicon.tokens)))
        words = [[lexicon.tokens[place]] for place in places.tolist()]
        words += [spellings[word] for word in own]
        cues = _cues(words, torch.cat([nearness, meanings[1:] @ meanings[0]]).tolist())
        return Description(self.head.last_layer(embeddings[0]).numpy(), cues)


def _cues(words: list[list[int]], nearness: list[float]) -> NDArray[np.void]:
    """A word's weight rises from 0 for the farthest to 1 for the nearest."""
    low, high = min(nearness, default=0), max(nearness, default=0)
    cues: dict[int, tuple[float, ...]] = {}
    for near, tokens in sorted(zip(nearness, words, strict=True), reverse=True):
        weight = ((near - low) / (high - low + 1e-6)) ** 0.5
        if len(cues) + len(tokens) <= CUES:
            for place, token in enumerate(tokens):
                after, pull = (tokens[place - 1], 2 * _PULL) if place else (-1, _PULL * weight)
                cues.setdefault(token, (after, token, pull, weight * (token == tokens[-1])))
    return np.array([*cues.values(), *[(-1, 0, 0, 0)] * (CUES - len(cues))], CUE)
