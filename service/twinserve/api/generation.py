"""Running generation jobs, for the native and the OpenAI route alike."""

import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from itertools import accumulate
from typing import Any, cast

from pydantic import BaseModel, Field

from twinserve.api.call import Call
from twinserve.api.replies import optional
from twinserve.service import STEERING
from twinserve_models.options import replaced
from twinserve_models.runtime.decoding import Finished
from twinserve_models.steering.requests import (
    Choice,
    FinishReason,
    Generation,
    GenerationRequest,
    ScoredToken,
)

_SHORT_CHARACTERS = 500

_Show = Callable[[Choice], dict[str, Any]]


class Logprobs(BaseModel):
    """Of the plain model, before temperature, penalties and steering."""

    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None]
    text_offset: list[int] = Field(description="Where each token starts in the choice's text.")


class GeneratedChoice(BaseModel):
    index: int
    text: str = Field(description="The continuation alone.")
    finish_reason: FinishReason | None = Field(description="Null while a stream's choice goes on.")
    attributes: dict[str, float] = Field(
        description="The heads' own score of prompt and continuation, once the choice has finished."
    )
    logprobs: Logprobs | None = optional("Present if asked for.")


class GenerationCall:
    """The same request for each of several prompts. Choices come `n` to a prompt, in order."""

    def __init__(self, call: Call, request: GenerationRequest, show: _Show | None = None) -> None:
        """`show` gives a choice, or its next part, another shape than GeneratedChoice's."""
        self.seed = secrets.randbits(31) if request.seed is None else request.seed
        self.prompt_tokens = 0
        self.cached_tokens = 0
        self.completion_tokens = 0
        self._call = call
        self._show = show
        self._request = replaced(request, seed=self.seed, caller=call.key)
        self._characters_shown: Counter[int] = Counter()

    async def start(self, prompts: Sequence[str | Sequence[int]]) -> None:
        call, n, messages = self._call, self._request.n, self._request.messages
        call.check_texts((prompt for prompt in prompts if isinstance(prompt, str)), "prompt")
        call.check_texts((each.get("content", "") for each in messages or ()), "messages")
        call.check_choices(n)
        requests = [
            replaced(self._request, prompt=prompt, first_index=position * n)
            for position, prompt in enumerate(prompts)
        ]
        prepare = call.models.steering.prepare_generation
        is_plain = not (self._request.about or self._request.banned_words or messages)
        quick = is_plain and sum(map(len, prompts)) < _SHORT_CHARACTERS
        jobs = await call.prepare_list(prepare, requests, "prompt", quick=quick)
        if (logprobs := self._request.logprobs) is not None:
            # A prompt is read once, but echoed in each of its choices.
            echoed = sum(len(job.tokens) for job in jobs) if self._request.echo else 0
            shown = echoed + sum(job.request.max_tokens for job in jobs)
            call.check_logprobs(n * shown * max(1, logprobs))
        call.submit(STEERING, jobs)

    async def updates(self) -> AsyncIterator[list[dict[str, Any]]]:
        """What is new since the caller last looked, in one part for each choice that has any.

        The token counts are complete when this ends.
        """
        begun: set[int] = set()
        last_look, show = 0.0, self._show or self._as_generated
        async for events in self._call.ticket.batches():
            news: dict[int, list[Choice]] = {}
            for event in events:
                if isinstance(event, Finished):
                    self._count(cast(Generation, event.value))
                else:
                    part = cast(Choice, event.value)
                    news.setdefault(part.index, []).append(part)
            if news:
                now = time.monotonic()
                gaps = [len(parts) for index, parts in news.items() if index in begun]
                self._observe_gaps(now - last_look, sum(gaps), len(gaps))
                begun.update(news)
                last_look = now
                yield [show(_join(parts)) for parts in news.values()]

    async def choices(self) -> list[dict[str, Any]]:
        ticket = self._call.ticket
        choices: list[Choice] = []
        for generation in await ticket.results():
            self._count(generation)
            choices += generation.choices
        seconds = time.monotonic() - (ticket.first_progress_at or ticket.opened_at)
        self._observe_gaps(seconds, self.completion_tokens - len(choices), len(choices))
        return list(map(self._show or self._as_generated, choices))

    def _observe_gaps(self, seconds: float, gaps: int, choices: int) -> None:
        """In `seconds`, so many choices side by side had so many gaps between their tokens."""
        if gaps > 0:
            self._call.metrics.inter_token_latency.observe_many(seconds * choices / gaps, gaps)

    def _as_generated(self, part: Choice) -> dict[str, Any]:
        """A choice, or its next part, as a GeneratedChoice's fields. A dict is quicker to make."""
        shown: dict[str, Any] = {
            "index": part.index,
            "text": part.text,
            "finish_reason": part.finish_reason,
            "attributes": part.attributes,
        }
        if self._request.logprobs is not None:
            shown["logprobs"] = _logprobs(part.tokens, self._characters_shown[part.index])
            self._characters_shown[part.index] += len(part.text)
        return shown

    def _count(self, generation: Generation) -> None:
        self.cached_tokens += generation.cached_tokens
        self.prompt_tokens += generation.prompt_tokens
        self.completion_tokens += generation.completion_tokens
        self._call.metrics.prompt_tokens.inc(generation.prompt_tokens)
        self._call.metrics.cached_prompt_tokens.inc(generation.cached_tokens)
        self._call.metrics.generation_tokens.inc(generation.completion_tokens)


def _join(parts: Sequence[Choice]) -> Choice:
    if len(parts) == 1:
        return parts[0]
    tokens = [token for part in parts for token in part.tokens]
    return replaced(parts[-1], text="".join(part.text for part in parts), tokens=tokens)


def _logprobs(tokens: Sequence[ScoredToken], offset: int) -> Logprobs:
    return Logprobs(
        tokens=[token.text for token in tokens],
        token_logprobs=[token.logprob for token in tokens],
        # The token itself is always among them. Of two with the same text, the likelier stays.
        top_logprobs=[
            None
            if token.logprob is None
            else {token.text: token.logprob} | dict(reversed(token.alternatives))
            for token in tokens
        ],
        text_offset=list(accumulate((len(token.text) for token in tokens), initial=offset))[:-1],
    )
