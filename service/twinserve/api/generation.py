"""Running generation jobs, for the native and the OpenAI route alike."""

import dataclasses
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from itertools import accumulate
from typing import Any, cast

from pydantic import BaseModel, Field

from twinserve.api.call import Call
from twinserve.api.replies import optional
from twinserve.service import STEERING
from twinserve_models.runtime.decoding import Finished
from twinserve_models.steering.requests import (
    Choice,
    FinishReason,
    Generation,
    GenerationRequest,
    ScoredToken,
)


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

    def __init__(self, call: Call, request: GenerationRequest) -> None:
        self.seed = secrets.randbits(31) if request.seed is None else request.seed
        self.prompt_tokens = 0
        self.completion_tokens = 0
        self._call = call
        self._request = dataclasses.replace(request, seed=self.seed)
        self._choices: list[Choice] = []
        self._characters_shown: Counter[int] = Counter()

    async def start(self, prompts: Sequence[str | Sequence[int]]) -> None:
        call, n = self._call, self._request.n
        call.check_texts((prompt for prompt in prompts if isinstance(prompt, str)), "prompt")
        call.check_choices(n)
        requests = [
            dataclasses.replace(self._request, prompt=prompt, first_index=position * n)
            for position, prompt in enumerate(prompts)
        ]
        jobs = await call.prepare_list(call.models.steering.prepare_generation, requests, "prompt")
        if (logprobs := self._request.logprobs) is not None:
            # A prompt is read once, but echoed in each of its choices.
            echoed = sum(len(job.tokens) for job in jobs) if self._request.echo else 0
            shown = echoed + len(jobs) * self._request.max_tokens
            call.check_logprobs(n * shown * max(1, logprobs))
        call.submit(STEERING, jobs)

    async def parts(self) -> AsyncIterator[Choice]:
        """New text as it is made. The token counts are complete when this ends."""
        metrics, ticket = self._call.metrics, self._call.ticket
        last_token_at: dict[int, float] = {}
        async for _, event in ticket.events():
            if isinstance(event, Finished):
                self._count(cast(Generation, event.value))
                continue
            part, now = cast(Choice, event.value), time.monotonic()
            if part.index in last_token_at:
                metrics.inter_token_latency.observe(now - last_token_at[part.index])
            last_token_at[part.index] = now
            yield part

    async def choices(self) -> list[Choice]:
        async for _ in self.parts():
            pass
        return sorted(self._choices, key=lambda choice: choice.index)

    def show(self, part: Choice) -> dict[str, Any]:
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
        self._choices += generation.choices
        self.prompt_tokens += generation.prompt_tokens
        self.completion_tokens += generation.completion_tokens
        self._call.metrics.prompt_tokens.inc(generation.prompt_tokens)
        self._call.metrics.generation_tokens.inc(generation.completion_tokens)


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
