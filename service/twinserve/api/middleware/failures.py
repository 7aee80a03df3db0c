"""Answers every exception with the error body of the protocol that was called."""

from collections.abc import Callable, Mapping
from typing import NoReturn

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from twinserve.api.errors import ApiError, native_response, record_failure
from twinserve.api.middleware.observe import route_path


class AnswerFailures:
    def __init__(
        self, app: ASGIApp, by_prefix: Mapping[str, Callable[[ApiError], Response]]
    ) -> None:
        self._app = app
        self._by_prefix = by_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            prefix = "/".join(route_path(scope).split("/")[:2])
            render = self._by_prefix.get(prefix, native_response)
            await render(record_failure(scope, error))(scope, receive, send)


async def pass_on(request: Request, error: Exception) -> NoReturn:
    """An exception handler that takes the place of FastAPI's own, which have other bodies."""
    raise error
