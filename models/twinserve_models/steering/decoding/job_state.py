"""The state of a job inside the decoder: its sequences, and the events that they give rise to."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from twinserve_models.runtime.decoding import Event, Progress
from twinserve_models.steering.backbone.vocabulary import Detokeniser, Vocabulary
from twinserve_models.steering.decoding.logprobs import Likelihood, scored_token
from twinserve_models.steering.decoding.reading import Continuation, Prompt, Reading
from twinserve_models.steering.heads.pooling import pool
from twinserve_models.steering.jobs import GenerationJob, ScoreJob
from twinserve_models.steering.lanes import Rules
from twinserve_models.steering.requests import Choice, Generation, Score, ScoredToken

OVERFLOW = "The backbone overflowed. Try a wider --precision."

ReadingT = TypeVar("ReadingT", bound=Reading)


class JobState(ABC, Generic[ReadingT]):
    job: GenerationJob | ScoreJob
    readings: Sequence[ReadingT]

    def __init__(self, prompt: Prompt, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        self._prompt = prompt
        self._vocabulary = vocabulary
        scored = [*names, *prompt.rules.descriptions]
        self._columns = {name: scored.index(name) for name in prompt.rules.strengths}

    def report(self, reading: ReadingT, events: list[Event]) -> None:
        """A watched sequence has been given a token, and goes on."""

    @abstractmethod
    def conclude(self, reading: ReadingT, heard: NDArray[Any], events: list[Event]) -> object:
        """Take a sequence that is done, and return the job's result if that was the last.

        `heard` [tokens, attributes] begins at the second token: the first says nothing yet.
        """

    def _scores(self, heard: NDArray[Any]) -> dict[str, float]:
        if not (self._columns and len(heard)):
            return {}
        scores = {name: pool(name, heard[:, column]) for name, column in self._columns.items()}
        if not math.isfinite(sum(scores.values())):  # in a prefix that another job has read
            raise FloatingPointError(OVERFLOW)
        return scores

    def _by_name(self, probabilities: Sequence[float]) -> dict[str, float]:
        return {name: probabilities[column] for name, column in self._columns.items()}

    def _scored_tokens(
        self, first: int, heard: Sequence[Sequence[float]] = ()
    ) -> list[ScoredToken]:
        detokeniser, tokens = Detokeniser(self._vocabulary), []
        for position, token in enumerate(self.job.tokens[first:], first):
            own = self._by_name(heard[position - 1]) if heard else {}
            likelihood = self._prompt.likelihoods.get(position, Likelihood(None))
            tokens.append(scored_token(token, likelihood, detokeniser, own))
        if tokens:
            tokens[-1] = replace(tokens[-1], text=tokens[-1].text + detokeniser.flush())
        return tokens


class ScoreState(JobState[Reading]):
    job: ScoreJob

    def __init__(self, job: ScoreJob, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        strengths = dict.fromkeys(job.attributes, 0)
        rules = Rules(len(job.tokens), strengths=strengths, descriptions=job.descriptions)
        super().__init__(Prompt(rules, 0 if job.request.rated else None), vocabulary, names)
        self.job = job
        self.readings = [Reading(job, self._prompt)]

    def conclude(self, reading: Reading, heard: NDArray[Any], events: list[Event]) -> Score:
        likelihoods = self._prompt.likelihoods.values()
        logprob = math.fsum(likelihood.logprob or 0.0 for likelihood in likelihoods)
        return Score(
            attributes=self._scores(heard),
            logprob=logprob,
            perplexity=math.exp(-logprob / len(heard)),
            token_count=len(heard),
            tokens=self._scored_tokens(1, heard.tolist()) if self.job.request.tokens else (),
        )


class GenerationState(JobState[Continuation]):
    job: GenerationJob

    def __init__(self, job: GenerationJob, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        request, length = job.request, len(job.tokens)
        rules = Rules(
            prompt_end=length,
            prompt_start=job.prompt_start,
            sampling=job.sampling,
            strengths={**job.strengths, **job.guard},
            min_tokens=request.min_tokens,
            logit_bias=request.logit_bias,
            descriptions=job.descriptions,
        )
        super().__init__(
            Prompt(rules, request.logprobs if request.echo else None), vocabulary, names
        )
        self.job = job
        self._columns = {name: self._columns[name] for name in job.strengths}
        indices = range(request.first_index, request.first_index + request.n)
        self.readings = [Continuation(job, self._prompt, vocabulary, index) for index in indices]
        self._has_begun = False
        self._unechoed = set(indices) if request.echo else set()
        self._echo: Choice | None = None
        self._choices: list[Choice] = []

    def report(self, reading: Continuation, events: list[Event]) -> None:
        if self.job.request.streamed:
            part = self._with_echo(reading.take_news()) if self._unechoed else reading.take_news()
            if part.text or part.tokens:
                events.append(Progress(self.job, part))
        elif not self._has_begun:
            self._has_begun = True
            events.append(Progress(self.job, Choice(reading.index, "")))

    def conclude(
        self, reading: Continuation, heard: NDArray[Any], events: list[Event]
    ) -> Generation | None:
        scored = heard[max(0, self.job.scored_start - 1) :]
        reason, attributes = reading.finish_reason, self._scores(scored)
        last, whole = reading.take_news(is_last=True), reading.all_taken()
        if self.job.request.streamed:
            last = self._with_echo(last)
            events.append(
                Progress(self.job, Choice(last.index, last.text, reason, attributes, last.tokens))
            )
        else:
            self.report(reading, events)
        whole = self._echoed(whole) if self.job.request.echo else whole
        self._choices.append(Choice(whole.index, whole.text, reason, attributes, whole.tokens))
        return self._result() if len(self._choices) == len(self.readings) else None

    def _result(self) -> Generation:
        rules = self._prompt.rules
        unread = rules.prompt_end - 1 - self._prompt.tokens_read
        return Generation(
            choices=sorted(self._choices, key=lambda choice: choice.index),
            seed=self.job.seed,
            prompt_tokens=rules.prompt_end - rules.prompt_start,
            completion_tokens=sum(len(each.tokens) - rules.prompt_end for each in self.readings),
            cached_tokens=max(0, unread - rules.prompt_start),
        )

    def _with_echo(self, part: Choice) -> Choice:
        """A choice's first part begins with the prompt, if that is asked for."""
        if part.index not in self._unechoed:
            return part
        self._unechoed.remove(part.index)
        return self._echoed(part)

    def _echoed(self, part: Choice) -> Choice:
        if self._echo is None:
            is_rated = self._prompt.alternatives is not None
            tokens = self._scored_tokens(self._prompt.rules.prompt_start) if is_rated else []
            text = self._vocabulary.decode(self.job.own_tokens) + self.job.spaces
            if tokens:
                tokens[-1] = replace(tokens[-1], text=tokens[-1].text + self.job.spaces)
            self._echo = Choice(0, text, tokens=tokens)
        echo = self._echo
        return Choice(part.index, echo.text + part.text, tokens=[*echo.tokens, *part.tokens])
