"""Bounds what a client can cost: the size of its body, and the time it takes to write or read."""

import asyncio
import math

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twinserve.api.errors import ApiError, ErrorType


class WatchClient:
    """Reads the body, then cancels the route as soon as the client hangs up or stops reading."""

    def __init__(self, app: ASGIApp, max_body_bytes: int, timeout: float) -> None:
        self._app = app
        self._max_body_bytes = max_body_bytes
        self._timeout = timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            body = await self._read_body(Request(scope, receive))
        except ClientDisconnect:
            return None
        replay: asyncio.Queue[Message] = asyncio.Queue()
        replay.put_nowait({"type": "http.request", "body": body})
        route, loop = anyio.CancelScope(), asyncio.get_running_loop()
        sending_since = math.inf
        timer: asyncio.TimerHandle

        async def cancel_on_hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            route.cancel()

        async def timed_send(message: Message) -> None:
            nonlocal sending_since
            sending_since = loop.time()
            await send(message)
            sending_since = math.inf

        # One timer for the request, which costs far less than one for each token of a stream.
        def cancel_if_stalled() -> None:
            nonlocal timer
            timer = loop.call_later(self._timeout / 4, cancel_if_stalled)
            if loop.time() - sending_since >= self._timeout:
                route.cancel()

        timer = loop.call_later(self._timeout, cancel_if_stalled)
        watcher = asyncio.create_task(cancel_on_hang_up())
        try:
            with route:
                await self._app(scope, replay.get, timed_send)
        finally:
            timer.cancel()
            watcher.cancel()

    async def _read_body(self, request: Request) -> bytes:
        self._require_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        with anyio.move_on_after(self._timeout):
            async for chunk in request.stream():
                body += chunk
                self._require_size(len(body))
            return bytes(body)
        raise ApiError(
            ErrorType.CLIENT_TIMEOUT, f"The body did not arrive in {self._timeout:g} seconds."
        )

    def _require_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise ApiError(
                ErrorType.BODY_TOO_LARGE,
                f"The body is over the limit of {self._max_body_bytes} bytes. Split the request.",
            )
