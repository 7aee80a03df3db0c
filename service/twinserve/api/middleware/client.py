"""Bounds what a client can cost: the size of its body, and the time it takes to send it."""

import asyncio
from contextlib import ExitStack

import anyio
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twinserve.api.access import header
from twinserve.api.call import UPLOAD_PATHS
from twinserve.api.errors import ApiError, ErrorType
from twinserve.service import Service


class WatchClient:
    """Reads the body, then cancels the route as soon as the client hangs up."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            body = await self._read_body(scope, receive)
        except ClientDisconnect:
            return None
        unread = [{"type": "http.request", "body": body}]
        route = anyio.CancelScope()

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.Future()

        async def cancel_on_hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            route.cancel()

        watcher = asyncio.create_task(cancel_on_hang_up())
        try:
            with route, ExitStack() as scope["state"]["held"]:
                await self._app(scope, replay, send)
        finally:
            watcher.cancel()

    async def _read_body(self, scope: Scope, receive: Receive) -> bytes:
        settings = self._service.settings
        is_file = scope["state"]["endpoint"] in UPLOAD_PATHS
        limit = settings.max_file_bytes if is_file else settings.max_body_bytes
        _require_size(int(header(scope, b"content-length") or 0), limit)
        body, has_more = bytearray(), True
        try:
            async with self._service.upload():
                while has_more:
                    if (message := await receive())["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += message.get("body", b"")
                    has_more = message.get("more_body", False)
                    _require_size(len(body), limit)
        except TimeoutError:
            raise ApiError(
                ErrorType.CLIENT_TIMEOUT,
                f"The body did not arrive in {settings.client_timeout:g} seconds.",
            ) from None
        return bytes(body)


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise ApiError(
            ErrorType.BODY_TOO_LARGE,
            f"The body is over the limit of {limit} bytes. Split the request.",
        )
