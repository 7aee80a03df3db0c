"""OpenAI's completions protocol, with the options of /generate as extra fields."""

import time
from collections.abc import AsyncIterator, Sequence
from pathlib import PurePath
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse

from twinserve.api.call import AdmittedCall, Call, ModelRoute, TheService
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


class SamplingBody(Body):
    """What completions and chat have in common."""

    model: str | None = Field(None, description="Ignored: the server has one model.")
    top_k: int | None = Field(None, ge=-1, description="As in /generate, and -1 is no cap too.")
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(None, description="Ignored.")


@with_options(GenerationRequest, nullable=True)
class CompletionBody(SamplingBody):
    """A field that is null takes its default."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "gpt2", "prompt": "The lake", "attributes": ["positive"]}]
        }
    )

    prompt: str | _Texts | _TokenIds | Annotated[list[_TokenIds], Field(min_length=1)] | None = None
    max_tokens: int | None = Field(None, ge=0, description=f"{_DEFAULT_MAX_TOKENS} by default.")
    echo: bool | None = None
    messages: list[Any] | None = Field(None, description="Only for /v1/chat/completions.")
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


class Opening(BaseModel):
    id: str
    created: int
    model: str
    system_fingerprint: str


class Completion(Opening):
    object: Literal["text_completion"]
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


def new_router() -> APIRouter:
    return APIRouter(
        prefix=PREFIX,
        route_class=ModelRoute,
        tags=["OpenAI protocol"],
        responses={status: {"model": OpenAIError} for status in ("4XX", "5XX")},
    )


router = new_router()


@router.get("/models")
async def list_models(service: TheService) -> ModelList:
    """The one model that the routes under /v1 run."""
    return ModelList(data=[ListedModel(id=service.models.steering.name)])


@router.get("/models/{model:path}")
async def retrieve_model(
    model: Annotated[str, Path(max_length=512)], service: TheService
) -> ListedModel:
    """That model, by its whole name or the last part of it."""
    name = service.models.steering.name
    if model not in (name, PurePath(name).name):
        raise ApiError(ErrorType.NOT_FOUND, f"This server's only model is {name}.", "model")
    return ListedModel(id=name)


@router.post("/completions", response_model=Completion, responses=STREAM_RESPONSE)
async def complete(
    body: CompletionBody, call: AdmittedCall, request: Request
) -> dict[str, Any] | Response:
    """Continue a prompt, for clients of OpenAI's completions API."""
    run = GenerationCall(call, _native_request(body))
    await run.start(_prompts(body))
    opening = opening_of(call, "cmpl", "text_completion")
    if body.stream:
        return stream_of(request, body, run, opening)
    return {**opening, "choices": await run.choices(), "usage": usage_of(run)}


def opening_of(call: Call, id_prefix: str, kind: str) -> dict[str, Any]:
    return {
        "id": f"{id_prefix}-{call.id}",
        "object": kind,
        "created": int(time.time()),
        "model": call.models.steering.name,
        "system_fingerprint": call.models.steering.fingerprint,
    }


def stream_of(
    request: Request,
    body: SamplingBody,
    run: GenerationCall,
    opening: dict[str, Any],
    first: Sequence[dict[str, Any]] = (),
) -> Response:
    """The parts in `first` go ahead of the model's own."""

    async def chunks() -> AsyncIterator[list[dict[str, Any]]]:
        waiting = first
        async for news in run.updates():
            parts, waiting = [*waiting, *news], ()
            yield [{**opening, "choices": [{"logprobs": None} | p], "usage": None} for p in parts]
        if body.stream_options and body.stream_options.include_usage:
            yield [{**opening, "choices": [], "usage": usage_of(run)}]

    return event_stream(request.scope, chunks(), error_response)


def options_in(body: SamplingBody) -> dict[str, Any]:
    """As fields of a GenerationRequest."""
    options = given_options(body, GenerationRequest) | {"streamed": bool(body.stream)}
    return options | {"top_k": 0} if body.top_k == -1 else options


def _native_request(body: CompletionBody) -> GenerationRequest:
    if body.suffix:
        raise InputError("suffix is not supported: this model only continues a text.", "suffix")
    if body.messages is not None:
        raise InputError("Send messages to /v1/chat/completions.", "messages")
    options = options_in(body)
    if body.best_of not in (None, 1, options.get("n")):
        raise InputError("best_of is not supported. Ask for n choices with logprobs.", "best_of")
    options.setdefault("max_tokens", _DEFAULT_MAX_TOKENS)
    wishes = (options.get(name) for name in ("attributes", "about"))
    is_steered = any(any(each.values()) if isinstance(each, dict) else each for each in wishes)
    if not is_steered and "preset" not in options:
        options.setdefault("top_p", 1.0)
    return GenerationRequest(**options, echo=bool(body.echo), separators=True)


def _prompts(body: CompletionBody) -> Sequence[str | Sequence[int]]:
    prompt = body.prompt or ""
    is_single = isinstance(prompt, str) or isinstance(prompt[0], int)
    return cast(Sequence[str | Sequence[int]], [prompt] if is_single else prompt)


def usage_of(run: GenerationCall) -> CompletionUsage:
    return CompletionUsage(
        prompt_tokens=run.prompt_tokens,
        completion_tokens=run.completion_tokens,
        total_tokens=run.prompt_tokens + run.completion_tokens,
        prompt_tokens_details=PromptDetails(cached_tokens=run.cached_tokens),
    )
