"""What a continuation's past and its request do to the logits of its next token."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.jobs import GenerationJob

__all__ = ["Penalties", "apply_penalties"]

# Barring a token in the middle of a word would misspell a name that comes up twice. Only a run
# this many times the limit, such as a row of dashes, is cut wherever it stands.
_LONG_RUN = 3


class Penalties:
    def __init__(self, job: GenerationJob, vocabulary: Vocabulary) -> None:
        self.tokens: list[int] = []
        self.job = job
        self._vocabulary = vocabulary
        self._offsets = dict(job.request.logit_bias)
        self._seen: set[int] = set()
        self._barred_after: dict[tuple[int, ...], list[int]] = {}

    def push(self, token: int) -> None:
        sampling = self.job.sampling
        if size := sampling.no_repeat_ngram:
            if token not in self._vocabulary.word_starts:
                size *= _LONG_RUN
            if len(self.tokens) >= size - 1:
                self._barred_after.setdefault(self._context(size), []).append(token)
        is_new = token not in self._seen
        if penalty := sampling.frequency_penalty + sampling.presence_penalty * is_new:
            self._offsets[token] = self._offsets.get(token, 0.0) - penalty
        self._seen.add(token)
        self.tokens.append(token)

    def offsets(self) -> Mapping[int, float]:
        """What to add to each token's logit."""
        barred = [*self._vocabulary.ends] if len(self.tokens) < self.job.request.min_tokens else []
        if size := self.job.sampling.no_repeat_ngram:
            barred += self._barred_after.get(self._context(size), ())
            barred += self._barred_after.get(self._context(size * _LONG_RUN), ())
        return self._offsets | dict.fromkeys(barred, -math.inf) if barred else self._offsets

    def _context(self, size: int) -> tuple[int, ...]:
        return tuple(self.tokens[max(0, len(self.tokens) - size + 1) :])


def apply_penalties(logits: Tensor, penalties: Sequence[Penalties]) -> None:
    """Change `logits` [rows, vocabulary] in place."""
    rows: list[int] = []
    tokens: list[int] = []
    amounts: list[float] = []
    for row, own in enumerate(penalties):
        if (factor := own.job.sampling.repetition_penalty) != 1:
            # As in transformers: it covers the prompt, and divides or multiplies by the sign.
            seen = list({*own.job.own_tokens, *own.tokens})
            values = logits[row, seen]
            logits[row, seen] = torch.where(values > 0, values / factor, values * factor)
        offsets = own.offsets()
        rows += [row] * len(offsets)
        tokens += offsets
        amounts += offsets.values()
    if not rows:
        return
    places = np.array([rows, tokens])
    if logits.is_cpu:  # where numpy takes a fraction of torch's time
        logits.numpy()[*places] += np.array(amounts, np.float32)
    else:
        logits[*torch.from_numpy(places).to(logits.device)] += logits.new_tensor(amounts)
