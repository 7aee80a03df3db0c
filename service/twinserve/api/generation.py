"""Running generation jobs, for the native and the OpenAI route alike."""

import dataclasses
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any, cast

from pydantic import Field

from twinserve.api.call import Call
from twinserve.service import STEERING
from twinserve_models.runtime.decoding import Finished
from twinserve_models.steering.requests import RANGES, Choice, Generation, GenerationRequest


def ranged(name: str, default: float | None, description: str) -> Any:
    """A schema's field, with the range that the model allows for it."""
    low, high = RANGES[name]
    return Field(default, ge=low, le=high, description=description)


class GenerationRun:
    """The same request for each of several prompts. Choices come `n` to a prompt, in order."""

    def __init__(self, call: Call, request: GenerationRequest) -> None:
        self.seed = secrets.randbits(31) if request.seed is None else request.seed
        self.prompt_tokens = 0
        self.completion_tokens = 0
        self._call = call
        self._request = dataclasses.replace(request, seed=self.seed)
        self._choices: list[Choice] = []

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
            if not last_token_at:
                metrics.time_to_first_token.observe(now - ticket.opened_at)
            elif part.index in last_token_at:
                metrics.inter_token_latency.observe(now - last_token_at[part.index])
            last_token_at[part.index] = now
            yield part

    async def choices(self) -> list[Choice]:
        async for _ in self.parts():
            pass
        return sorted(self._choices, key=lambda choice: choice.index)

    def _count(self, generation: Generation) -> None:
        self._choices += generation.choices
        self.prompt_tokens += generation.prompt_tokens
        self.completion_tokens += generation.completion_tokens
        self._call.metrics.prompt_tokens.inc(generation.prompt_tokens)
        self._call.metrics.generation_tokens.inc(generation.completion_tokens)
