"""What a continuation's past and its request do to the logits of its next token."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from twinserve_models.steering.jobs import GenerationJob
from twinserve_models.steering.vocabulary import Vocabulary

__all__ = ["Penalties", "apply_penalties"]

# Barring a token in the middle of a word would misspell a name that comes up twice. Only a run
# this many times the limit, such as a row of dashes, is cut wherever it stands.
_LONG_RUN = 3


class Penalties:
    def __init__(self, job: GenerationJob, vocabulary: Vocabulary) -> None:
        self.tokens: list[int] = []
        self.job = job
        self._vocabulary = vocabulary
        self._counts: Counter[int] = Counter()
        self._barred_after: dict[tuple[int, ...], set[int]] = defaultdict(set)

    def push(self, token: int) -> None:
        if size := self.job.sampling.no_repeat_ngram:
            if token not in self._vocabulary.word_starts:
                size *= _LONG_RUN
            if len(self.tokens) >= size - 1:
                self._barred_after[self._context(size)].add(token)
        self.tokens.append(token)
        self._counts[token] += 1

    def offsets(self) -> dict[int, float]:
        """What to add to each token's logit."""
        request, sampling = self.job.request, self.job.sampling
        offsets = dict(request.logit_bias)
        if sampling.presence_penalty or sampling.frequency_penalty:
            for token, count in self._counts.items():
                penalty = sampling.presence_penalty + sampling.frequency_penalty * count
                offsets[token] = offsets.get(token, 0.0) - penalty
        barred = set(self._vocabulary.ends) if len(self.tokens) < request.min_tokens else set()
        if size := sampling.no_repeat_ngram:
            for run in (size, size * _LONG_RUN):
                barred.update(self._barred_after.get(self._context(run), ()))
        return offsets | dict.fromkeys(barred, -math.inf)

    def _context(self, size: int) -> tuple[int, ...]:
        return tuple(self.tokens[max(0, len(self.tokens) - size + 1) :])


def apply_penalties(logits: Tensor, penalties: Sequence[Penalties]) -> None:
    """Change `logits` [rows, vocabulary] in place."""
    places: list[int] = []
    amounts: list[float] = []
    for row, own in enumerate(penalties):
        if (factor := own.job.sampling.repetition_penalty) != 1:
            # As in transformers: it covers the prompt, and divides or multiplies by the sign.
            seen = list({*own.job.own_tokens, *own.tokens})
            values = logits[row, seen]
            logits[row, seen] = torch.where(values > 0, values / factor, values * factor)
        offsets = own.offsets()
        places += [row * logits.shape[1] + token for token in offsets]
        amounts += offsets.values()
    if places:
        index = torch.tensor(places, device=logits.device)
        logits.put_(index, logits.new_tensor(amounts), accumulate=True)
