"""OpenAI's completions protocol, with `attributes` as an extra field."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Annotated, Literal, cast

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from starlette.responses import JSONResponse

from twinserve.api.call import AdmittedCall, ModelRoute, TheService
from twinserve.api.errors import ApiError, ErrorType
from twinserve.api.generation import GenerationRun, ranged
from twinserve.api.streaming import STREAM_RESPONSE, event_stream
from twinserve.api.validation import Body
from twinserve_models.errors import InputError
from twinserve_models.steering.requests import Choice, FinishReason, GenerationRequest

PREFIX = "/v1"
_DEFAULT_MAX_TOKENS = 16
_STARTED_AT = int(time.time())

_Texts = Annotated[list[str], Field(min_length=1, fail_fast=True)]
_TokenIds = Annotated[list[int], Field(min_length=1, fail_fast=True)]
_TokenIdKey = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}$")]


class OpenAIProblem(BaseModel):
    message: str
    type: str
    param: str | None
    code: ErrorType


class OpenAIError(BaseModel):
    error: OpenAIProblem


def error_response(error: ApiError) -> JSONResponse:
    problem = error.problem
    status = 400 if problem.type is ErrorType.INVALID_REQUEST else error.status_code
    kind = "server_error" if status >= 500 else "invalid_request_error"
    body = OpenAIProblem(message=problem.message, type=kind, param=problem.param, code=problem.type)
    return JSONResponse(OpenAIError(error=body).model_dump(), status, error.headers)


class StreamOptions(Body):
    include_usage: bool | None = None


class CompletionBody(Body):
    """A field that is null takes its default."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "gpt2", "prompt": "The lake", "attributes": ["positive"]}]
        }
    )

    model: str | None = Field(None, description="Ignored: the server has one model.")
    prompt: str | _Texts | _TokenIds | Annotated[list[_TokenIds], Field(min_length=1)] | None = None
    attributes: list[str] | dict[str, float] | None = Field(None, description="As in /generate.")
    max_tokens: int | None = ranged("max_tokens", None, f"{_DEFAULT_MAX_TOKENS} by default.")
    n: int | None = ranged("n", None, "Choices for each prompt.")
    stop: str | list[str] | None = None
    seed: int | None = ranged("seed", None, "Repeats a result.")
    temperature: float | None = ranged("temperature", None, "0 is greedy.")
    top_p: float | None = ranged("top_p", None, "Without attributes, 1 by default.")
    presence_penalty: float | None = ranged("presence_penalty", None, "0 is off.")
    frequency_penalty: float | None = ranged("frequency_penalty", None, "0 is off.")
    logit_bias: dict[_TokenIdKey, float] | None = None
    logprobs: int | None = ranged("logprobs", None, "Alternatives to give for each token.")
    echo: bool | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(None, description="Ignored.")
    best_of: int | None = Field(None, description="Not supported, unless it is 1 or equals n.")
    suffix: str | None = Field(None, description="Not supported.")


class Logprobs(BaseModel):
    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None]
    text_offset: list[int] = Field(description="Where each token starts in the choice's text.")


class CompletionChoice(BaseModel):
    index: int
    text: str
    finish_reason: FinishReason | None
    logprobs: Logprobs | None
    attributes: dict[str, float]


class CompletionUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Completion(BaseModel):
    id: str
    object: Literal["text_completion"]
    created: int
    model: str
    system_fingerprint: str
    choices: list[CompletionChoice]
    usage: CompletionUsage | None


class ListedModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = _STARTED_AT
    owned_by: str = "twinserve"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ListedModel]


router = APIRouter(
    prefix=PREFIX,
    route_class=ModelRoute,
    tags=["OpenAI protocol"],
    responses={status: {"model": OpenAIError} for status in ("4XX", "5XX")},
)


@router.get("/models")
async def list_models(service: TheService) -> ModelList:
    """The one model that /v1/completions runs."""
    return ModelList(data=[ListedModel(id=service.models.steering.name)])


@router.post("/completions", response_model=Completion, responses=STREAM_RESPONSE)
async def complete(
    body: CompletionBody, call: AdmittedCall, request: Request
) -> Completion | Response:
    """Continue a prompt, for clients of OpenAI's completions API."""
    run = GenerationRun(call, _native_request(body))
    await run.start(_prompts(body))
    model, with_logprobs = call.models.steering, body.logprobs is not None
    completion = partial(
        Completion,
        id=f"cmpl-{call.id}",
        object="text_completion",
        created=int(time.time()),
        model=model.name,
        system_fingerprint=model.fingerprint,
    )

    async def chunks() -> AsyncIterator[Completion]:
        sent: Counter[int] = Counter()
        async for part in run.parts():
            yield completion(choices=[_choice(part, with_logprobs, sent[part.index])], usage=None)
            sent[part.index] += len(part.text)
        if body.stream_options and body.stream_options.include_usage:
            yield completion(choices=[], usage=_usage(run))

    if body.stream:
        return event_stream(request.scope, chunks(), error_response)
    choices = [_choice(choice, with_logprobs, 0) for choice in await run.choices()]
    return completion(choices=choices, usage=_usage(run))


def _native_request(body: CompletionBody) -> GenerationRequest:
    if body.suffix:
        raise InputError("suffix is not supported: this model only continues a text.", "suffix")
    if body.best_of not in (None, 1, body.n):
        raise InputError("best_of is not supported. Ask for n choices with logprobs.", "best_of")
    attributes = body.attributes or []
    steered = any(attributes.values()) if isinstance(attributes, dict) else bool(attributes)
    return GenerationRequest(
        attributes=attributes,
        max_tokens=_DEFAULT_MAX_TOKENS if body.max_tokens is None else body.max_tokens,
        n=body.n or 1,
        stop=body.stop or (),
        seed=body.seed,
        temperature=body.temperature,
        top_p=1.0 if body.top_p is None and not steered else body.top_p,
        presence_penalty=body.presence_penalty,
        frequency_penalty=body.frequency_penalty,
        logit_bias={int(token): bias for token, bias in (body.logit_bias or {}).items()},
        logprobs=body.logprobs,
        echo=bool(body.echo),
    )


def _prompts(body: CompletionBody) -> Sequence[str | Sequence[int]]:
    prompt = body.prompt or ""
    is_single = isinstance(prompt, str) or isinstance(prompt[0], int)
    return cast(Sequence[str | Sequence[int]], [prompt] if is_single else prompt)


def _choice(choice: Choice, with_logprobs: bool, offset: int) -> CompletionChoice:
    return CompletionChoice(
        index=choice.index,
        text=choice.text,
        finish_reason=choice.finish_reason,
        logprobs=_logprobs(choice, offset) if with_logprobs else None,
        attributes=dict(choice.attributes),
    )


def _logprobs(choice: Choice, offset: int) -> Logprobs:
    tokens = choice.tokens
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


def _usage(run: GenerationRun) -> CompletionUsage:
    return CompletionUsage(
        prompt_tokens=run.prompt_tokens,
        completion_tokens=run.completion_tokens,
        total_tokens=run.prompt_tokens + run.completion_tokens,
    )
