"""From a description to what steers by it: a last layer for the `AboutHead`, and cue words.

The head alone seldom finds a rare topic, whose words are not among a step's likeliest. So the
description's own phrases, and less so the words nearest to it, get a bonus on their logits until
the text has used some of them.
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

__all__ = ["CUE", "CUES", "CUE_FADE", "CUE_FIELDS", "CUE_MEMORY", "Describer", "Description"]

# A description's cue adds attribute_weight * strength * pull * max(0, 1 - used) to its token's
# logit, if `after` is the last token or -1. `used` sums the `spend` of the last CUE_MEMORY written
# tokens, each times CUE_FADE for every token since.
CUE = np.dtype([(name, np.float64) for name in ("after", "token", "pull", "spend")])
CUE_FIELDS = len(CUE.names or ())
CUES = 64  # of a description; no token is among them twice
CUE_FADE = 0.92
CUE_MEMORY = 32

_PHRASE_PULL = 1.1
_FINISH_PULL = 1.8  # half a word is worse than none
_PHRASE_SPEND = 3.0  # so the pull rests for 13 tokens
_NEIGHBOUR_WEIGHT = 0.5  # more, and "exercise" stands in for "yoga"
_PHRASE_WORDS = 3
_PHRASE_TOKENS = 8
_LONGEST_LIST = 6  # words
_BETWEEN_PHRASES = re.compile(
    r"[,;:.!?]|(?<!\S)(?:an?|the|and|or|of|in|on|at|to|for|with|about)(?!\S)", re.IGNORECASE
)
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
        phrases = _phrases(text)
        with self._lock:
            [embedding] = lexicon.encoder.embed([text])
            meaning = F.normalize(embedding - self.head.centre, dim=0)
            nearness, places = (lexicon.meanings @ meaning).topk(min(CUES, len(lexicon.tokens)))
        neighbours = [lexicon.tokens[place] for place in places.tolist()]
        spelt = [self._vocabulary.encode(f" {phrase}")[1:] for phrase in phrases]
        cues = _cues(spelt, neighbours, nearness.tolist())
        return Description(self.head.last_layer(embedding).numpy(), cues)


def _phrases(text: str) -> list[str]:
    """The subjects that a description names, as in "crime and the police".

    A longer one, such as an example sentence, is not meant to be quoted.
    """
    if len(text.split()) > _LONGEST_LIST:
        return []
    parts = (part.strip() for part in _BETWEEN_PHRASES.split(text))
    return [part for part in parts if 0 < len(part.split()) <= _PHRASE_WORDS]


def _cues(
    phrases: list[list[int]], neighbours: list[int], nearness: list[float]
) -> NDArray[np.void]:
    """A neighbour's weight falls from 1 for the nearest to 0 for the farthest."""
    cues: dict[int, tuple[float, ...]] = {}
    for tokens in phrases:
        if len(tokens) <= _PHRASE_TOKENS:
            for place, token in enumerate(tokens):
                after, pull = (tokens[place - 1], _FINISH_PULL) if place else (-1, _PHRASE_PULL)
                cues.setdefault(token, (after, token, pull, _PHRASE_SPEND * (token == tokens[-1])))
    for token, near in zip(neighbours, nearness, strict=True):
        weight = _NEIGHBOUR_WEIGHT * (near - nearness[-1]) / (nearness[0] - nearness[-1] + 1e-6)
        cues.setdefault(token, (-1, token, weight, weight))
    return np.array([*cues.values(), *[(-1, 0, 0, 0)] * CUES][:CUES], CUE)
