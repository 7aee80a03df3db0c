"""From a description to what steers by it: a last layer for the `AboutHead`, and cue words.

The words nearest to the description get a small bonus until the text has used some of them, which
brings the subject up even after a long prompt.
"""

import copy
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

# A cue adds attribute_weight * strength * weight * max(0, 1 - used) to its token's logit. `used`
# sums the weights of the last CUE_MEMORY written tokens, each times CUE_FADE for every token since.
CUE = np.dtype([(name, np.float64) for name in ("token", "weight")])
CUE_FIELDS = len(CUE.names or ())
CUES = 64  # of a description; no token is among them twice
CUE_FADE = 0.92
CUE_MEMORY = 32

_NEAREST_WEIGHT = 0.45  # more, and the word lands where it breaks the grammar
_CACHED = 1024  # descriptions, of 2 kB each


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
        with self._lock:
            [embedding] = lexicon.encoder.embed([text])
            meaning = F.normalize(embedding - self.head.centre, dim=0)
            nearness, places = (lexicon.meanings @ meaning).topk(min(CUES, len(lexicon.tokens)))
        cues = np.zeros(CUES, CUE)
        cues["token"][: len(places)] = [lexicon.tokens[place] for place in places.tolist()]
        shares = (nearness - nearness[-1]) / (nearness[0] - nearness[-1] + 1e-6)
        cues["weight"][: len(places)] = _NEAREST_WEIGHT * shares.numpy()
        return Description(self.head.last_layer(embedding).numpy(), cues)
