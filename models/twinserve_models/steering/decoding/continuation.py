"""One choice of a generation job, while it is being written."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from twinserve_models.steering.backbone.attention import Slots, Span
from twinserve_models.steering.backbone.vocabulary import Detokeniser, Vocabulary
from twinserve_models.steering.decoding.logprobs import Likelihood, scored_token
from twinserve_models.steering.decoding.stopping import Transcript
from twinserve_models.steering.jobs import GenerationJob
from twinserve_models.steering.requests import Choice, FinishReason, ScoredToken
from twinserve_models.steering.sampling.interface import Draw
from twinserve_models.steering.sampling.penalties import Penalties

__all__ = ["Continuation"]


class Continuation:
    """Alternates between writing a token from `state`, and having that token read."""

    def __init__(
        self, job: GenerationJob, vocabulary: Vocabulary, index: int, slots: Slots, state: Tensor
    ) -> None:
        self.job = job
        self.index = index
        self.slots = slots  # the prompt's, then room for max_tokens
        self.state: Tensor | None = state  # None while the last token is unread
        self.penalties = Penalties(job, vocabulary)
        self.probabilities: list[Sequence[float]] = []  # of all attributes, for each token read
        self.finish_reason: FinishReason | None = None if job.request.max_tokens else "length"
        self._ends = vocabulary.ends
        self._detokeniser = Detokeniser(vocabulary, job.tokens)
        prompt = vocabulary.decode(job.own_tokens[-8:]) if job.request.max_sentences else ""
        self._transcript = Transcript(job.stops, job.request.max_sentences, prompt)
        self._sent = 0
        self._is_last_unheard = False
        self._unsent_tokens: deque[tuple[int, ScoredToken]] = deque()  # with where each starts

    @property
    def tokens(self) -> Sequence[int]:
        return self.penalties.tokens

    @property
    def is_done(self) -> bool:
        # The attribute scores cover the last token too, so it has to be read first.
        return self.finish_reason is not None and not (self._is_last_unheard and self.job.strengths)

    def draw(self) -> Draw:
        key = (self.job.seed, self.index, len(self.tokens))
        return Draw(self.job.sampling, self.job.strengths, key)

    def advance(
        self, probabilities: Sequence[float], token: int, likelihood: Likelihood | None
    ) -> None:
        """Take what the sampler made of `state`. Once finished, only the heads' part matters."""
        if self._is_last_unheard:
            self.probabilities.append(probabilities)
            self._is_last_unheard = False
        if self.finish_reason is None:
            self._write(token, likelihood)

    def _write(self, token: int, likelihood: Likelihood | None) -> None:
        self.penalties.push(token)
        transcript = self._transcript
        if token in self._ends:
            transcript.end()
        else:
            self.state, self._is_last_unheard = None, True
            if likelihood is None:
                transcript.push(self._detokeniser.push(token))
            else:
                scored = scored_token(token, likelihood, self._detokeniser, {})
                self._unsent_tokens.append((len(transcript.text), scored))
                transcript.push(scored.text)
        if transcript.has_ended:
            self.finish_reason = "stop"
        elif len(self.tokens) == self.job.request.max_tokens:
            self.finish_reason = "length"
            transcript.end()

    def unread_span(self) -> Span:
        return Span(self.tokens[-1:], self.slots[: len(self.job.tokens) + len(self.tokens)])

    def absorb(self, state: Tensor) -> None:
        self.state = state

    def take_news(self) -> Choice:
        """The settled text not yet taken, and the tokens that lie within the settled text."""
        transcript = self._transcript
        tokens = []
        while self._unsent_tokens:
            start, token = self._unsent_tokens[0]
            if start + len(token.text) > transcript.settled:
                if not transcript.has_ended or start >= transcript.settled:
                    break
                token = replace(token, text=transcript.text[start:])
            tokens.append(token)
            self._unsent_tokens.popleft()
        text, self._sent = transcript.text[self._sent : transcript.settled], transcript.settled
        return Choice(self.index, text, tokens=tokens)
