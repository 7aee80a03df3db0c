"""Bounds what a client can cost: the size of its body, and the time it takes to send it."""

import asyncio
from contextlib import ExitStack

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twinserve.api.access import header
from twinserve.api.call import UPLOAD_PATHS
from twinserve.api.errors import ApiError, ErrorType
from twinserve.engine.errors import SHUTTING_DOWN, UnavailableError
from twinserve.service import Service

_LAST_SECONDS = 1  # so that a whole request, such as a probe, is still read at shutdown


class ReadBody:
    """The route then finds it in the state. At a hang-up, the server cancels the route."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        state = scope["state"]
        try:
            body = state["body"] = await self._read(scope, receive)
        except ClientDisconnect:
            return
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.Future()

        with ExitStack() as state["held"]:
            await self._app(scope, replay, send)

    async def _read(self, scope: Scope, receive: Receive) -> bytes:
        service, settings = self._service, self._service.settings
        is_file = scope["state"]["endpoint"] in UPLOAD_PATHS
        limit = settings.max_file_bytes if is_file else settings.max_body_bytes
        _require_size(int(header(scope, b"content-length") or 0), limit)
        body, has_more = bytearray(), True
        patience = asyncio.timeout(_LAST_SECONDS if service.is_closing else settings.client_timeout)
        service.uploads.add(patience)
        try:
            async with patience:
                while has_more:
                    if (message := await receive())["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += message.get("body", b"")
                    has_more = message.get("more_body", False)
                    _require_size(len(body), limit)
        except TimeoutError:
            if service.is_closing:
                raise UnavailableError(SHUTTING_DOWN) from None
            raise ApiError(
                ErrorType.CLIENT_TIMEOUT,
                f"The body did not arrive in {settings.client_timeout:g} seconds.",
            ) from None
        finally:
            service.uploads.remove(patience)
        return bytes(body)


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise ApiError(
            ErrorType.BODY_TOO_LARGE,
            f"The body is over the limit of {limit} bytes. Split the request.",
        )
