"""The state of a job inside the decoder. Runs hold tensors but never call a model."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from torch import Tensor

from twinserve_models.runtime.decoding import Finished, Progress
from twinserve_models.steering.backbone.attention import Slots, Span
from twinserve_models.steering.backbone.vocabulary import Detokeniser, Vocabulary
from twinserve_models.steering.decoding.continuation import Continuation
from twinserve_models.steering.decoding.logprobs import Likelihood, scored_token
from twinserve_models.steering.jobs import GenerationJob, ScoreJob
from twinserve_models.steering.requests import Choice, Generation, Score, ScoredToken

__all__ = ["GenerationRun", "Run", "ScoreRun"]


class Run(ABC):
    """Reads its job's tokens in chunks, and then may write continuations of them."""

    job: GenerationJob | ScoreJob
    attributes: Sequence[str]  # those to report
    alternatives: int | None  # for each token read; None if its likelihood is not wanted

    def __init__(self, slots: Slots, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        self.slots = slots
        self.position = 0
        self.state: Tensor | None = None  # [1, width], of the last token read
        self.continuations: list[Continuation] = []
        self._vocabulary = vocabulary
        self._names = names
        # Both begin at the second token: nothing predicts the first, and it says nothing yet.
        self._likelihoods: list[Likelihood] = []
        self._probabilities: list[Sequence[float]] = []

    @property
    def unread(self) -> int:
        return len(self.job.tokens) - self.position

    def open(self, state: Tensor) -> None:
        self.state, self.position = state, 1

    def next_chunk(self, size: int) -> Span:
        end = self.position + size
        return Span(self.job.tokens[self.position : end], self.slots[:end])

    def absorb(
        self, states: Tensor, probabilities: list[list[float]], likelihoods: list[Likelihood]
    ) -> None:
        self.position += len(states)
        self.state = states[-1:].clone()  # a view would keep the whole batch alive
        self._probabilities += probabilities
        self._likelihoods += likelihoods

    def start_continuations(self) -> None:  # noqa: B027
        """Begin as many as there is room for."""

    @abstractmethod
    def take_events(self) -> list[Progress | Finished]: ...

    def _mean(self, probabilities: Sequence[Sequence[float]]) -> dict[str, float]:
        columns = {name: self._names.index(name) for name in self.attributes if probabilities}
        # A later token has read more of the text, so it weighs more.
        weights = range(1, len(probabilities) + 1)
        return {
            name: fmean([row[column] for row in probabilities], weights)
            for name, column in columns.items()
        }

    def _scored_tokens(self, first: int, *, with_attributes: bool) -> list[ScoredToken]:
        detokeniser = Detokeniser(self._vocabulary)
        likelihoods = [Likelihood(None), *self._likelihoods]
        tokens = []
        for position in range(first, len(self.job.tokens)):
            own = self._mean(
                self._probabilities[position - 1 : position] if with_attributes else []
            )
            token = self.job.tokens[position]
            tokens.append(scored_token(token, likelihoods[position], detokeniser, own))
        if tokens:
            tokens[-1] = replace(tokens[-1], text=tokens[-1].text + detokeniser.flush())
        return tokens


class ScoreRun(Run):
    job: ScoreJob

    def __init__(
        self, job: ScoreJob, slots: Slots, vocabulary: Vocabulary, names: Sequence[str]
    ) -> None:
        super().__init__(slots, vocabulary, names)
        self.job = job
        self.attributes = job.attributes
        self.alternatives = 0

    def take_events(self) -> list[Progress | Finished]:
        if self.unread:
            return []
        logprob = math.fsum(likelihood.logprob or 0.0 for likelihood in self._likelihoods)
        score = Score(
            attributes=self._mean(self._probabilities),
            logprob=logprob,
            perplexity=math.exp(-logprob / len(self._likelihoods)),
            token_count=len(self._likelihoods),
            tokens=self._scored_tokens(1, with_attributes=True) if self.job.request.tokens else (),
        )
        return [Finished(self.job, score)]


class GenerationRun(Run):
    """Its slots are the prompt's, then lanes of max_tokens. Choices take turns in the lanes."""

    job: GenerationJob

    def __init__(
        self, job: GenerationJob, slots: Slots, vocabulary: Vocabulary, names: Sequence[str]
    ) -> None:
        super().__init__(slots, vocabulary, names)
        request = job.request
        self.job = job
        self.attributes = list(job.strengths)
        self.alternatives = request.logprobs if request.echo else None
        prompt_slots, rest = slots[: len(job.tokens)], slots[len(job.tokens) :]
        lanes = rest.reshape(-1, request.max_tokens) if request.max_tokens else [rest] * request.n
        self._free_lanes = [np.concatenate([prompt_slots, lane]) for lane in lanes]
        self._waiting = list(range(request.first_index, request.first_index + request.n))
        self._parts: dict[int, list[Choice]] = defaultdict(list)
        self._echo: Choice | None = None
        self._completion_tokens = 0

    def start_continuations(self) -> None:
        while self.state is not None and not self.unread and self._waiting and self._free_lanes:
            index, lane = self._waiting.pop(0), self._free_lanes.pop()
            self.continuations.append(
                Continuation(self.job, self._vocabulary, index, lane, self.state)
            )

    def take_events(self) -> list[Progress | Finished]:
        parts = [self._take_part(continuation) for continuation in list(self.continuations)]
        events: list[Progress | Finished] = [
            Progress(self.job, part)
            for part in parts
            if part.text or part.tokens or part.finish_reason
        ]
        if not self._waiting and not self.continuations:
            result = Generation(
                choices=[_join(self._parts[index]) for index in sorted(self._parts)],
                seed=self.job.seed,
                prompt_tokens=len(self.job.own_tokens),
                completion_tokens=self._completion_tokens,
            )
            events.append(Finished(self.job, result))
        return events

    def _take_part(self, continuation: Continuation) -> Choice:
        part = continuation.take_news()
        if self.job.request.echo and part.index not in self._parts:
            part = _join([self._prompt_as_part(), part])
        if continuation.is_done:
            attributes = self._mean(self._probabilities + continuation.probabilities)
            part = replace(part, finish_reason=continuation.finish_reason, attributes=attributes)
            self._completion_tokens += len(continuation.tokens)
            self._free_lanes.append(continuation.slots)
            self.continuations.remove(continuation)
        self._parts[part.index].append(part)
        return part

    def _prompt_as_part(self) -> Choice:
        if self._echo is None:
            own = self.job.own_tokens
            first = len(self.job.tokens) - len(own)
            wanted = self.alternatives is not None
            tokens = self._scored_tokens(first, with_attributes=False) if wanted else ()
            self._echo = Choice(0, self._vocabulary.decode(own), tokens=tokens)
        return self._echo


def _join(parts: Sequence[Choice]) -> Choice:
    tokens = [token for part in parts for token in part.tokens]
    return replace(parts[-1], text="".join(part.text for part in parts), tokens=tokens)
