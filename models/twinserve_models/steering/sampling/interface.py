"""What a sampler is asked, and what it answers.

It applies each row's penalties, and chooses the next token by nucleus sampling, plain or
attribute-driven (Eq. 9 to 11). `reference.py` says how in plain torch; `cpu.py` and `gpu.py` are
the fast versions, which draw the same token from the same random number.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.sampling.prose import stems_of

# Barring a token in the middle of a word would misspell a name that comes up twice. Only a run
# this many times `no_repeat_ngram`, such as a row of dashes, is cut wherever it stands.
LONG_RUN = 3


class TokenKinds(NamedTuple):
    starts_word: NDArray[np.bool_]  # [vocabulary]
    ends: Indices  # the tokens that end a text
    stems: Indices  # [vocabulary], from `stems_of`

    @classmethod
    def of(cls, vocabulary: Vocabulary, size: int) -> Self:
        starts_word = np.isin(np.arange(size), list(vocabulary.word_starts))
        return cls(starts_word, np.array(sorted(vocabulary.ends)), stems_of(vocabulary, size))


class Draws(NamedTuple):
    """For each row, the lane and the position after which a token is drawn."""

    lanes: Indices
    positions: Indices
    uniforms: NDArray[np.float64]


class Sampled(NamedTuple):
    tokens: Indices  # [draws]
    # [rows, scores]: p(attribute | prefix) by the normal discriminators. A row that draws is
    # sure to get them only if its lane `is_heard`.
    heard: NDArray[Any]


class Sampler(Protocol):
    def __call__(self, logits: Tensor, states: Tensor, lanes: Indices, draws: Draws) -> Sampled:
        """The finite `states` are of `lanes`. The last are the draws', whose `logits` may be
        overwritten."""


def uniforms(seed: int, choice: int, places: Iterable[int]) -> NDArray[np.float64]:
    """A number in (0, 1] for each of a choice's tokens, which depends on nothing else."""
    begun, digests = hashlib.blake2b(b"(%d, %d, " % (seed, choice), digest_size=6), []
    for place in places:
        (own := begun.copy()).update(b"%d)" % place)  # quicker than a new hash
        digests.append(own.digest())
    return (np.frombuffer(b"\0\0".join([b"", *digests]), ">u8").astype(np.float64) + 1) / 2**48
