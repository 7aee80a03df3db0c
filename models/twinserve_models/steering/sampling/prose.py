"""The stems of tokens, and `prose_kernel.py` in torch."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.sampling.prose_kernel import (
    FADE,
    FUNCTION_WORD,
    GROWTH,
    LONGEST_RUN,
    MEMORY,
    NO_WORD,
)

# With no negation, which decides an attribute.
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an the this that of to in on at for with by from as and or but if so who which what when"
        " there i you he she it we they me him us them my your his her its our their"
        " is are was were be been has have had do did will would can",
    )
)
_STEM_LETTERS = 5
_WORD = re.compile(r"[Ġ▁]([a-z0-9]+)|([a-z]{4,})", re.IGNORECASE | re.ASCII)


@lru_cache(2)  # a reload asks again
def stems_of(vocabulary: Vocabulary, size: int) -> Indices:
    """A number for each token, which the forms of a word share."""
    stems, numbers = np.full(size, NO_WORD), dict[str, int]()
    for piece, token in vocabulary.ids.items():
        if token < size and (match := _WORD.fullmatch(piece)):
            word = (match[1] or match[2]).lower()
            if word not in _FUNCTION_WORDS:
                stem = word[:_STEM_LETTERS].removesuffix("s")
                stems[token] = numbers.setdefault(stem, len(numbers))
            elif match[1]:
                stems[token] = FUNCTION_WORD
    return stems


class Past:
    """The stems that each row has last written, in torch."""

    def __init__(
        self, stems: Tensor, tokens: Tensor, lanes: Tensor, positions: Tensor, prompt_end: Tensor
    ) -> None:
        self._stems = stems
        self._ages = torch.arange(MEMORY, device=stems.device)
        places = positions[:, None] - self._ages
        recent = stems[tokens[lanes[:, None], places.clamp(min=0)]]
        self._recent = recent.masked_fill(places < prompt_end, FUNCTION_WORD)

    def penalties(self, candidates: Tensor, settings: Mapping[str, Tensor]) -> Tensor:
        stems = self._stems[candidates]
        uses = ((stems[..., None] == self._recent[:, None]) * FADE**self._ages).sum(2)
        return settings["keyword_penalty"] * uses * (stems >= 0)

    def floors(self, candidates: Tensor, plain: Tensor, settings: Mapping[str, Tensor]) -> Tensor:
        """As log-probabilities."""
        ages = self._ages.where(self._recent == FUNCTION_WORD, MEMORY)
        run = ages.amin(1, keepdim=True).clamp(max=LONGEST_RUN)
        kept = plain * (self._stems[candidates] == FUNCTION_WORD) / plain.sum(1, keepdim=True)
        return (settings["grammar_floor"] * kept).log() + math.log(GROWTH) * run
