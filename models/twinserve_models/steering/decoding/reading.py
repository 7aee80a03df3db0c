"""A sequence on its way through a lane: a text to score, or one choice of a generation."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinserve_models.steering.backbone.vocabulary import AfterSpace, Detokeniser, Vocabulary
from twinserve_models.steering.decoding.guard import Guard
from twinserve_models.steering.decoding.logprobs import Likelihood, scored_token
from twinserve_models.steering.decoding.stopping import Transcript
from twinserve_models.steering.jobs import GenerationJob, ScoreJob
from twinserve_models.steering.lanes import Rules
from twinserve_models.steering.requests import Choice, FinishReason, ScoredToken
from twinserve_models.steering.sampling.interface import uniforms

_BARRED = -1e4  # as a bias
_REDRAW = 2**32  # added to a token's place for each refusal, which gives it a new random number


class Prompt:
    """A job's own tokens. Its choices share them, and whichever gets to one first reads it."""

    def __init__(self, rules: Rules, alternatives: int | None) -> None:
        self.rules = rules
        self.alternatives = alternatives  # for each token; None if its likelihood is not wanted
        self.likelihoods: dict[int, Likelihood] = {}  # by position; nothing predicts the first
        self.tokens_read = 0  # of all but the last: the others came from the prefix cache


class Reading:
    """It holds all that is needed to start again, should it lose its lane."""

    def __init__(self, job: GenerationJob | ScoreJob, prompt: Prompt) -> None:
        self.job = job
        self.prompt = prompt
        self.tokens = list(job.tokens)
        self.end = len(self.tokens)  # the number of tokens, if nothing stops it sooner
        self.limit = self.end  # how many of them have to be read
        self.alternatives: int | None = None  # as the prompt's, for the tokens after it
        self.is_watched = False  # whether it needs each token as soon as that is drawn
        self.is_streamed = False
        self.is_reply = False  # in a chat, whose next prompt will hold it
        self.refused: list[int] = []  # tokens that were drawn for the next place

    @property
    def rules(self) -> Rules:
        rules, barred = self.prompt.rules, dict.fromkeys(self.refused, _BARRED)
        return replace(rules, logit_bias={**rules.logit_bias, **barred}) if barred else rules

    def refuses(self, token: int) -> bool:
        """If so, the place is drawn again. If not, `write` has to follow."""
        return False

    def rate(self, position: int, rating: Sequence[float]) -> None:
        alternatives = self.prompt.alternatives or 0
        self.prompt.likelihoods[position] = Likelihood.of_rating(rating, alternatives)

    def uniforms(self, positions: range) -> NDArray[Any]:
        """The random numbers with which the tokens at `positions` are drawn."""
        return np.empty(0)

    def write(self, tokens: list[int]) -> None:
        self.tokens += tokens


class Continuation(Reading):
    job: GenerationJob

    def __init__(
        self, job: GenerationJob, prompt: Prompt, vocabulary: Vocabulary, index: int
    ) -> None:
        super().__init__(job, prompt)
        request = job.request
        self.index = index
        self.alternatives = request.logprobs
        self.is_watched = True  # at least for the first token, which the server times
        self.finish_reason: FinishReason = "length"
        self._end_at(len(job.tokens) + request.max_tokens)
        self._is_plain = (
            not (job.stops or job.bans or request.max_sentences) and request.logprobs is None
        )
        self.is_streamed = request.streamed
        self.is_reply = job.is_chat
        self._ends = vocabulary.ends
        self._detokeniser = (AfterSpace if job.spaces else Detokeniser)(vocabulary, job.tokens)
        self._guard: Guard | None = None
        if job.bans is not None:
            tail = vocabulary.decode(job.own_tokens[-4 * job.bans.reach :]) + job.spaces
            self._guard = Guard(job.bans, tail, self._detokeniser)
        before = (
            vocabulary.decode(job.own_tokens[-8:]) + job.spaces if request.max_sentences else ""
        )
        self._transcript = Transcript(job.stops, request.max_sentences, before)
        self._likelihoods: dict[int, Likelihood] = {}
        self._sent = 0
        self._sent_tokens: list[ScoredToken] = []
        self._unsent_tokens: deque[tuple[int, ScoredToken]] = deque()  # with where each starts

    def rate(self, position: int, rating: Sequence[float]) -> None:
        if position < len(self.job.tokens):
            super().rate(position, rating)
        else:
            self._likelihoods[position] = Likelihood.of_rating(rating, self.alternatives or 0)

    def uniforms(self, positions: range) -> NDArray[Any]:
        first = len(self.job.tokens)
        places: Sequence[int] = range(positions.start - first, positions.stop - first)
        if self.refused and positions.start == len(self.tokens):
            places = [places[0] + _REDRAW * len(self.refused), *places[1:]]
        return uniforms(self.job.seed, self.index, places)

    def refuses(self, token: int) -> bool:
        if self._guard is None or token in self._ends or not self._guard.refuses(token):
            return False
        self.refused.append(token)
        return True

    def write(self, tokens: list[int]) -> None:
        """Take drawn tokens. Only the last of them may end the text."""
        transcript, self.is_watched = self._transcript, not self._is_plain
        self.refused.clear()
        if self._is_plain and self._ends.isdisjoint(tokens):
            transcript.push(self._detokeniser.extend(tokens))
            self.tokens += tokens
            return
        for token in tokens:
            is_end = token in self._ends
            is_stuck = self._guard is not None and self._guard.is_stuck
            if is_stuck or (is_end and not self.job.request.ignore_eos):
                self.finish_reason, self.limit = "stop", len(self.tokens)
                self.end = self.limit + 1
            elif self.alternatives is not None:
                likelihood = self._likelihoods.pop(len(self.tokens))
                scored = scored_token(
                    token, likelihood, self._detokeniser, {}, "" if is_end else None
                )
                self._unsent_tokens.append((len(transcript.text), scored))
                transcript.push(scored.text)
            elif not is_end:
                transcript.push(self._detokeniser.push(token))
            self.tokens.append(token)
            if transcript.has_ended:
                self.finish_reason = "stop"
                self._end_at(len(self.tokens))

    def take_news(self, *, is_last: bool = False) -> Choice:
        """The settled text not yet taken, and the tokens that lie within the settled text."""
        transcript = self._transcript
        if is_last:
            transcript.end()
        text, self._sent = transcript.text[self._sent : transcript.settled], transcript.settled
        if not self._unsent_tokens:
            return Choice(self.index, text)
        tokens = []
        while self._unsent_tokens:
            start, token = self._unsent_tokens[0]
            if start + len(token.text) > transcript.settled:
                if not transcript.has_ended or start >= transcript.settled:
                    break
                token = replace(token, text=transcript.text[start:])
            tokens.append(token)
            self._unsent_tokens.popleft()
        self._sent_tokens += tokens
        return Choice(self.index, text, tokens=tokens)

    def all_taken(self) -> Choice:
        return Choice(self.index, self._transcript.text[: self._sent], tokens=self._sent_tokens)

    def _end_at(self, end: int) -> None:
        # The attribute scores cover the last token too, so it has to be read.
        self.end = end
        self.limit = end if self.job.strengths else max(end - 1, len(self.job.tokens))
