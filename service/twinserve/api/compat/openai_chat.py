"""OpenAI's chat protocol, with the options of /generate as extra fields."""

from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall
from twinserve.api.compat.openai import (
    CompletionUsage,
    Opening,
    SamplingBody,
    new_router,
    opening_of,
    options_in,
    stream_of,
    usage_of,
)
from twinserve.api.generation import GenerationCall
from twinserve.api.options import with_options
from twinserve.api.streaming import STREAM_RESPONSE
from twinserve.api.validation import Body
from twinserve_models.errors import InputError
from twinserve_models.steering.requests import (
    CHAT_TOKENS,
    Choice,
    FinishReason,
    GenerationRequest,
    generation_request,
)

_Empty = Annotated[list[Any], Field(max_length=0)] | None


class TextPart(Body):
    type: Literal["text"]
    text: str


class Message(Body):
    """It may be an earlier reply's message, with the empty fields that clients add to that."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[TextPart]
    name: str | None = Field(None, description="Ignored.")
    annotations: _Empty = None
    tool_calls: _Empty = None
    audio: None = None
    function_call: None = None
    parsed: None = None
    refusal: None = None

    @property
    def text(self) -> str:
        parts = self.content
        return parts if isinstance(parts, str) else "\n".join(part.text for part in parts)


@with_options(GenerationRequest, nullable=True)
class ChatBody(SamplingBody):
    """A field that is null takes its default."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"messages": [{"role": "user", "content": "Hello!"}]}]}
    )

    messages: list[Message] = Field(min_length=1, fail_fast=True)
    max_completion_tokens: int | None = Field(
        None, ge=0, description=f"By default {CHAT_TOKENS}, or what the context leaves."
    )
    logprobs: bool | None = None
    top_logprobs: int | None = Field(None, ge=0, le=20)
    response_format: dict[str, Any] | None = Field(None, description="Only of the type text.")
    tools: list[Any] | None = Field(None, description="Not supported.")
    tool_choice: Literal["none", "auto"] | None = None
    parallel_tool_calls: bool | None = Field(None, description="Ignored.")
    store: bool | None = Field(None, description="Ignored: nothing is stored.")
    modalities: list[Literal["text"]] | None = None
    service_tier: str | None = Field(None, description="Ignored.")
    safety_identifier: str | None = Field(None, description="Ignored.")
    prompt_cache_key: str | None = Field(None, description="Ignored: every prefix is cached.")
    metadata: dict[str, str] | None = Field(None, description="Ignored.")


class Candidate(BaseModel):
    token: str
    logprob: float
    bytes: list[int] | None


class TokenLogprobs(Candidate):
    top_logprobs: list[Candidate]


class ChatLogprobs(BaseModel):
    """Of the plain model, before temperature, penalties and steering."""

    content: list[TokenLogprobs]


class ReplyMessage(BaseModel):
    role: Literal["assistant"]
    content: str


class ChatChoice(BaseModel):
    index: int
    message: ReplyMessage
    finish_reason: FinishReason
    logprobs: ChatLogprobs | None
    attributes: dict[str, float] = Field(description="The heads' own score of the reply.")


class ChatCompletion(Opening):
    object: Literal["chat.completion"]
    choices: list[ChatChoice]
    usage: CompletionUsage


router = new_router()


@router.post("/chat/completions", response_model=ChatCompletion, responses=STREAM_RESPONSE)
async def chat(body: ChatBody, call: AdmittedCall, request: Request) -> dict[str, Any] | Response:
    """Reply to a conversation, by the model's own chat template."""
    role = {"role": "assistant"}

    def show(part: Choice) -> dict[str, Any]:
        content = {"content": part.text}
        return {
            "index": part.index,
            **({"delta": content} if body.stream else {"message": role | content}),
            "finish_reason": part.finish_reason,
            "logprobs": _logprobs(part) if body.logprobs else None,
            "attributes": part.attributes,
        }

    native = _native_request(body)
    run = GenerationCall(call, native, show)
    await run.start([""])
    if body.stream:
        # OpenAI's client needs the choices to begin in order.
        first = [show(Choice(n, "")) | {"delta": role | {"content": ""}} for n in range(native.n)]
        opening = opening_of(call, "chatcmpl", "chat.completion.chunk")
        return stream_of(request, body, run, opening, first)
    opening = opening_of(call, "chatcmpl", "chat.completion")
    return {**opening, "choices": await run.choices(), "usage": usage_of(run)}


def _native_request(body: ChatBody) -> GenerationRequest:
    if body.tools:
        raise InputError("tools are not supported: the model only writes text.", "tools")
    if body.response_format not in (None, {"type": "text"}):
        raise InputError("response_format can only be of the type text.", "response_format")
    if body.top_logprobs and not body.logprobs:
        raise InputError("top_logprobs needs logprobs to be true.", "top_logprobs")
    options: dict[str, Any] = options_in(body) | {
        "messages": [{"role": each.role, "content": each.text} for each in body.messages],
        "logprobs": body.top_logprobs or 0 if body.logprobs else None,
    }
    if body.max_completion_tokens is not None:
        options["max_tokens"] = body.max_completion_tokens
    return generation_request(**options)


def _logprobs(part: Choice) -> dict[str, Any]:
    def candidate(text: str, logprob: float | None) -> dict[str, Any]:
        spelling = None if text.startswith("token_id:") else list(text.encode())
        return {"token": text, "logprob": logprob, "bytes": spelling}

    content = [
        candidate(token.text, token.logprob)
        | {"top_logprobs": [candidate(*each) for each in token.alternatives]}
        for token in part.tokens
    ]
    return {"content": content}
