"""OpenAI's completions protocol, with the options of /generate as extra fields."""

import time
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse

from twinserve.api.call import AdmittedCall, ModelRoute, TheService
from twinserve.api.errors import ApiError, ErrorType
from twinserve.api.generation import GeneratedChoice, GenerationCall, Logprobs
from twinserve.api.options import given_options, with_options
from twinserve.api.streaming import STREAM_RESPONSE, event_stream
from twinserve.api.validation import Body
from twinserve_models.errors import InputError
from twinserve_models.steering.requests import GenerationRequest

PREFIX = "/v1"
_DEFAULT_MAX_TOKENS = 16
_STARTED_AT = int(time.time())

_Texts = Annotated[list[str], Field(min_length=1, fail_fast=True)]
_TokenIds = Annotated[list[int], Field(min_length=1, fail_fast=True)]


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
    include_obfuscation: bool | None = Field(None, description="Ignored: no event is padded.")


@with_options(GenerationRequest, nullable=True)
class CompletionBody(Body):
    """A field that is null takes its default."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "gpt2", "prompt": "The lake", "attributes": ["positive"]}]
        }
    )

    model: str | None = Field(None, description="Ignored: the server has one model.")
    prompt: str | _Texts | _TokenIds | Annotated[list[_TokenIds], Field(min_length=1)] | None = None
    max_tokens: int | None = Field(None, ge=0, description=f"{_DEFAULT_MAX_TOKENS} by default.")
    top_k: int | None = Field(None, ge=-1, description="As in /generate, and -1 is no cap too.")
    echo: bool | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(None, description="Ignored.")
    best_of: int | None = Field(None, description="Not supported, unless it is 1 or equals n.")
    suffix: str | None = Field(None, description="Not supported.")


class CompletionChoice(GeneratedChoice):
    logprobs: Logprobs | None = None


class PromptDetails(BaseModel):
    cached_tokens: int


class CompletionUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: PromptDetails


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
) -> dict[str, Any] | Response:
    """Continue a prompt, for clients of OpenAI's completions API."""
    run = GenerationCall(call, _native_request(body))
    await run.start(_prompts(body))
    model = call.models.steering
    opening = {
        "id": f"cmpl-{call.id}",
        "object": "text_completion",
        "created": int(time.time()),
        "model": model.name,
        "system_fingerprint": model.fingerprint,
    }

    async def chunks() -> AsyncIterator[list[dict[str, Any]]]:
        async for parts in run.updates():
            yield [{**opening, "choices": [{"logprobs": None} | p], "usage": None} for p in parts]
        if body.stream_options and body.stream_options.include_usage:
            yield [{**opening, "choices": [], "usage": _usage(run)}]

    if body.stream:
        return event_stream(request.scope, chunks(), error_response)
    return {**opening, "choices": await run.choices(), "usage": _usage(run)}


def _native_request(body: CompletionBody) -> GenerationRequest:
    if body.suffix:
        raise InputError("suffix is not supported: this model only continues a text.", "suffix")
    options = given_options(body, GenerationRequest)
    if body.best_of not in (None, 1, options.get("n")):
        raise InputError("best_of is not supported. Ask for n choices with logprobs.", "best_of")
    options.setdefault("max_tokens", _DEFAULT_MAX_TOKENS)
    wishes = (options.get(name) for name in ("attributes", "about"))
    is_steered = any(any(each.values()) if isinstance(each, dict) else each for each in wishes)
    if not is_steered and "preset" not in options:
        options.setdefault("top_p", 1.0)
    if body.top_k == -1:
        options["top_k"] = 0
    return GenerationRequest(
        **options, echo=bool(body.echo), separators=True, streamed=bool(body.stream)
    )


def _prompts(body: CompletionBody) -> Sequence[str | Sequence[int]]:
    prompt = body.prompt or ""
    is_single = isinstance(prompt, str) or isinstance(prompt[0], int)
    return cast(Sequence[str | Sequence[int]], [prompt] if is_single else prompt)


def _usage(run: GenerationCall) -> CompletionUsage:
    return CompletionUsage(
        prompt_tokens=run.prompt_tokens,
        completion_tokens=run.completion_tokens,
        total_tokens=run.prompt_tokens + run.completion_tokens,
        prompt_tokens_details=PromptDetails(cached_tokens=run.cached_tokens),
    )
