"""POST /generate: continue a prompt, steered by attributes."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.generation import GeneratedChoice, GenerationCall
from twinserve.api.options import given_options, with_options
from twinserve.api.replies import Reply, json_reply, optional, sign
from twinserve.api.streaming import STREAM_RESPONSE, event_stream
from twinserve.api.validation import Body
from twinserve_models.steering.requests import GenerationRequest, generation_request

router = APIRouter(route_class=ModelRoute, tags=["steering"])


@with_options(GenerationRequest)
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
    stream: bool = Field(False, description="Send server-sent events that hold new text only.")


class Usage(BaseModel):
    prompt_tokens: int
    cached_tokens: int = Field(description="Those of the prompt that the prefix cache held.")
    completion_tokens: int


class GenerateReply(Reply):
    seed: int
    choices: list[GeneratedChoice]
    usage: Usage | None = optional("In a stream, only the last event has it.")


@router.post("/generate", response_model=GenerateReply, responses=STREAM_RESPONSE)
async def generate(body: GenerateBody, call: AdmittedCall, request: Request) -> Response:
    """Continue a prompt, or reply to `messages`. With no attributes, it is the plain model."""
    prompts = [body.prompt] if isinstance(body.prompt, str) else body.prompt
    native = generation_request(**given_options(body, GenerationRequest), streamed=body.stream)
    run = GenerationCall(call, native)
    await run.start(prompts)
    opening = {**sign(call.id, call.models.steering), "seed": run.seed}
    if body.stream:
        return event_stream(request.scope, _chunks(run, opening, len(prompts) * native.n))
    return json_reply({**opening, "choices": await run.choices(), "usage": _usage(run)})


async def _chunks(
    run: GenerationCall, opening: dict[str, Any], unfinished: int
) -> AsyncIterator[list[dict[str, Any]]]:
    """Each has the shape of a GenerateReply, with one choice."""
    async for parts in run.updates():
        unfinished -= sum(part["finish_reason"] is not None for part in parts)
        chunks = [{**opening, "choices": [part]} for part in parts]
        if unfinished:
            yield chunks
    # The last parts waited for the usage, so that no event comes without a choice.
    chunks[-1]["usage"] = _usage(run)
    yield chunks


def _usage(run: GenerationCall) -> dict[str, int]:
    return {
        "prompt_tokens": run.prompt_tokens,
        "cached_tokens": run.cached_tokens,
        "completion_tokens": run.completion_tokens,
    }
