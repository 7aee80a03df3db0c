"""What every route that runs a model shares: its guards, its limits and its way to the engine."""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import Receive, Scope, Send

from twinserve.api.access import authorise, require_allowance, require_known_origin
from twinserve.api.errors import ApiError, ErrorType
from twinserve.api.json_body import parse_json
from twinserve.api.replies import json_reply
from twinserve.api.usage import settle
from twinserve.api.validation import explain
from twinserve.engine.ticket import Ticket
from twinserve.logs import request_id
from twinserve.service import Service
from twinserve.settings import Settings
from twinserve_models.errors import InputError
from twinserve_models.runtime.decoding import Job

T = TypeVar("T")
RequestT = TypeVar("RequestT")
JobT = TypeVar("JobT", bound=Job)

# A file has limits of its own, for its bytes and for its work.
UPLOAD_PATHS = frozenset({"/translate/file", "/libretranslate/translate_file"})
_MAX_FORM_PARTS = 16
_ITEM_PARAMS = (None, "text", "max_tokens")  # besides the list itself


class ModelRoute(APIRoute):
    """A route that only callers with a key and a known origin reach.

    If it has a body, its function takes `body`, `call` and perhaps `request`. FastAPI describes
    it, and it is called from here: FastAPI's own way takes longer than a GPU does for a reply.
    """

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in (self.methods or ()):
            request, settings = Request(scope, receive), scope["app"].state.service.settings
            require_known_origin(scope, settings)
            document = await self.read(request, settings)
            if self.body_field is not None:
                response = await self._answer(request, document)
                return await response(scope, receive, send)
        return await super().handle(scope, receive, send)

    async def _answer(self, request: Request, document: object) -> Response:
        call = await _admit(request)
        try:
            body = self._parameters["body"].model_validate(document)
        except ValidationError as error:
            raise InputError(*explain(error.errors(), document)) from None
        more = {"request": request} if "request" in self._parameters else {}
        reply = await self.endpoint(body=body, call=call, **more)
        if isinstance(reply, Response):
            return reply
        return json_reply(self._reply.validate_python(reply))

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        return get_type_hints(self.endpoint)

    @cached_property
    def _reply(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.response_model)

    async def read(self, request: Request, settings: Settings) -> object:
        """Check the key, and parse the body."""
        authorise(request)
        return parse_json(request.scope["state"]["body"], settings)


class UploadRoute(APIRoute):
    """The same guards for a multipart form, which may hold the key as `api_key`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guard(request: Request) -> Response:
            require_known_origin(request.scope, request.app.state.service.settings)
            # The request keeps the parsed form, so FastAPI does not parse it again.
            async with request.form(max_files=_MAX_FORM_PARTS, max_fields=_MAX_FORM_PARTS) as form:
                authorise(request, str(form.get("api_key", "")))
                return await handle(request)

        return guard


class Call:
    """One admitted request, from its limits to its results."""

    def __init__(self, service: Service, ticket: Ticket) -> None:
        self.id = request_id.get()
        self.key = ticket.key
        self.models = service.models
        self.metrics = service.metrics
        self.ticket = ticket
        self._engine = service.engine
        self.settings = service.settings
        self._cost = 0

    def check_items(self, items: Sequence[object], param: str) -> None:
        if len(items) > (limit := self.settings.max_items):
            raise InputError(f"{param} has {len(items)} items; the limit is {limit}.", param)

    def check_texts(self, texts: Iterable[str], param: str) -> None:
        longest = max(map(len, texts), default=0)
        if longest > (limit := self.settings.max_text_chars):
            raise InputError(
                f"{param} holds a text of {longest} characters; the limit is {limit}.", param
            )

    def check_choices(self, count: int, param: str = "n") -> None:
        if count > (limit := self.settings.max_choices):
            raise InputError(f"{param} is {count}; the limit is {limit}.", param)

    def check_logprobs(self, count: int) -> None:
        if count > (limit := self.settings.max_request_tokens):
            raise InputError(
                f"The reply could hold {count} log-probabilities; the limit is {limit}. "
                "Lower logprobs or n, or split the request.",
                "logprobs",
            )

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        """As `asyncio.to_thread`, but slow work holds up no other key and no other endpoint."""
        return await self._engine.threads.run((self.key, self.ticket.endpoint), work, *arguments)

    async def prepare(
        self, prepare: Callable[[RequestT], JobT], request: RequestT, *, quick: bool = False
    ) -> JobT:
        """Tokenise one item, and count it against the request's limit.

        That is done off the event loop, unless it is `quick`er than the way to a thread and back.
        """
        job = prepare(request) if quick else await self.in_thread(prepare, request)
        self.count([job])
        return job

    def count(self, jobs: Iterable[Job]) -> None:
        """Raise once the request's jobs cost more than its limit."""
        self._cost += sum(job.cost for job in jobs)
        is_file = self.ticket.endpoint in UPLOAD_PATHS
        limit = self.settings.max_file_tokens if is_file else self.settings.max_request_tokens
        if self._cost > limit:
            # Not an InputError, which in a list of texts would be put down to this one item.
            raise ApiError(
                ErrorType.INVALID_REQUEST,
                f"The request costs {self._cost} tokens or more; the limit is {limit}. Split it, "
                "or ask for less: the cost grows with n, max_tokens, targets and beams, and "
                "with serial or sampled decoding.",
            )

    async def prepare_list(
        self,
        prepare: Callable[[RequestT], JobT],
        requests: Sequence[RequestT],
        param: str,
        *,
        quick: bool = False,
    ) -> list[JobT]:
        """Prepare the items of the list `param`. An error says at which of them it arose."""
        self.check_items(requests, param)
        jobs: list[JobT] = []
        try:
            for request in requests:
                jobs.append(await self.prepare(prepare, request, quick=quick))
        except InputError as error:
            # An option that all items share fails at the first, and is no fault of that one.
            if len(requests) == 1 or not (jobs or error.param in (param, *_ITEM_PARAMS)):
                raise
            item = f"{param}[{len(jobs)}]"
            at_fault = item if error.param in (param, None) else error.param
            raise InputError(f"{item}: {error}", at_fault) from error
        return jobs

    def submit(self, decoder: str, jobs: Sequence[Job]) -> None:
        self._engine.submit(self.ticket, decoder, jobs)

    async def run(self, decoder: str, jobs: Sequence[Job]) -> list[Any]:
        self.submit(decoder, jobs)
        return await self.ticket.results()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


async def _admit(request: Request) -> Call:
    service, state = request.app.state.service, request.scope["state"]
    caller = state["caller"]
    require_allowance(caller)
    # ReadBody lets go of this once the reply is sent, so the ticket outlives a stream.
    ticket = state["held"].enter_context(service.engine.admit(state["endpoint"], caller.digest))
    state["held"].callback(settle, ticket, caller, service.metrics)
    caller.spend("requests", 1)
    return Call(service, ticket)


AdmittedCall = Annotated[Call, Depends(_admit)]
