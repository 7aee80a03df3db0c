"""POST /generate: continue a prompt, steered by attributes."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.generation import GenerationRun, ranged
from twinserve.api.replies import Reply, Signature, optional, sign
from twinserve.api.streaming import STREAM_RESPONSE, event_stream
from twinserve.api.validation import Body
from twinserve_models.steering.requests import FinishReason, GenerationRequest

router = APIRouter(route_class=ModelRoute, tags=["steering"])


class GenerateBody(Body):
    """A sampling field that is left out takes the default for steered or for plain text."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"prompt": "The painting", "attributes": ["positive"], "max_tokens": 30}]
        }
    )

    prompt: str | Annotated[list[str], Field(min_length=1)] = Field(
        "", description="A text to continue, or a list of them. Empty starts a new document."
    )
    attributes: list[str] | dict[str, float] = Field(
        [], description="Names, or name to strength: 1 is the default, 0 off, negative away."
    )
    max_tokens: int = ranged("max_tokens", 50, "The most tokens in a choice.")
    min_tokens: int = ranged("min_tokens", 0, "The fewest tokens in a choice.")
    max_sentences: int | None = ranged("max_sentences", None, "Stop after this many sentences.")
    stop: str | list[str] = Field([], description="Stop before the first of these strings.")
    n: int = ranged("n", 1, "Choices for each prompt.")
    seed: int | None = ranged("seed", None, "Repeats a result. The reply gives the one used.")
    preset: Literal["paper"] | None = Field(None, description="The published decoding.")
    temperature: float | None = ranged("temperature", None, "0 is greedy.")
    top_p: float | None = ranged("top_p", None, "The nucleus of the plain model (ρ1).")
    top_k: int | None = ranged("top_k", None, "The most candidates in a step; 0 is no cap.")
    repetition_penalty: float | None = ranged("repetition_penalty", None, "1 is off.")
    presence_penalty: float | None = ranged(
        "presence_penalty", None, "Taken from the logits of tokens already written; 0 is off."
    )
    no_repeat_ngram: int | None = ranged(
        "no_repeat_ngram", None, "No run of this many tokens comes twice; 0 is off."
    )
    attribute_weight: float | None = ranged("attribute_weight", None, "The heads' weight (λ).")
    attribute_top_p: float | None = ranged("attribute_top_p", None, "The heads' nucleus (ρ2).")
    stream: bool = Field(False, description="Send server-sent events that hold new text only.")


class GeneratedChoice(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    index: int
    text: str = Field(description="The continuation alone.")
    finish_reason: FinishReason | None = Field(description="Null while a stream's choice goes on.")
    attributes: dict[str, float] = Field(
        description="The heads' own score of prompt and continuation, once the choice has finished."
    )


_CHOICE_FIELDS = tuple(GeneratedChoice.model_fields)


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class GenerateReply(Reply):
    seed: int
    choices: list[GeneratedChoice]
    usage: Usage | None = optional("In a stream, only the last event has it.")


@router.post("/generate", response_model=GenerateReply, responses=STREAM_RESPONSE)
async def generate(
    body: GenerateBody, call: AdmittedCall, request: Request
) -> GenerateReply | Response:
    """Continue a prompt. With no attributes, it is the plain model."""
    prompts = [body.prompt] if isinstance(body.prompt, str) else body.prompt
    run = GenerationRun(call, GenerationRequest(**body.model_dump(exclude={"prompt", "stream"})))
    await run.start(prompts)
    signature = sign(call.id, call.models.steering)
    if body.stream:
        return event_stream(request.scope, _chunks(run, signature, len(prompts) * body.n))
    choices = [GeneratedChoice.model_validate(choice) for choice in await run.choices()]
    return GenerateReply(**signature, seed=run.seed, choices=choices, usage=_usage(run))


async def _chunks(
    run: GenerationRun, signature: Signature, unfinished: int
) -> AsyncIterator[dict[str, object]]:
    """Each has the shape of a GenerateReply. Building one for every token would slow the model."""
    async for part in run.parts():
        unfinished -= part.finish_reason is not None
        choice = {name: getattr(part, name) for name in _CHOICE_FIELDS}
        chunk = {**signature, "seed": run.seed, "choices": [choice]}
        if unfinished and (part.text or part.finish_reason):
            yield chunk
    # The last part waited for the usage, so that no event comes without a choice.
    yield chunk | {"usage": _usage(run)}


def _usage(run: GenerationRun) -> Usage:
    return Usage(prompt_tokens=run.prompt_tokens, completion_tokens=run.completion_tokens)
