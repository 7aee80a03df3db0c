"""What uvicorn's connections lack: fewer writes, and an end for abandoned and stalled work."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any, cast

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoiningWrites(transport)))
        self._routes: set[asyncio.Task[Any] | None] = set()
        self._app: Any = self.app
        self.app = self._answer

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if not self.pipeline:  # a large body pauses the reading, which would hide a hang-up
            self.flow.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        """It cancels the connection's routes, as Ray Serve does."""
        super().connection_lost(exc)
        self.app = self._app  # or the connection would lie in a cycle
        for route in filter(None, self._routes):
            route.cancel()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._routes.add(route := asyncio.current_task(self.loop))
        try:
            await self._app(scope, receive, send)
        except asyncio.CancelledError:
            if self in self.connections:  # so it was not for a hang-up
                raise
        finally:
            self._routes.remove(route)


class _JoiningWrites:
    """Sends all that one turn of the event loop writes, such as headers and body, at once."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._unsent: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._unsent:
            self._call_soon(self._flush)
        self._unsent.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent and not self.is_closing():
            self._transport.write(b"".join(unsent))


class StallWatch:
    """Finds clients that have stopped reading their reply, or never finish a request's headers."""

    def __init__(self, reading_timeout: float, idle_timeout: float) -> None:
        self._reading_timeout = reading_timeout
        self._idle_timeout = idle_timeout
        self._unchanged_since: dict[tuple[object, object, int], float] = {}

    def close_stalled(self, connections: Iterable[Any]) -> None:
        """Call it regularly with uvicorn's connections. A route hears of it as of a hang-up."""
        now = time.monotonic()
        earlier, self._unchanged_since = self._unchanged_since, {}
        for connection in list(connections):
            request, unsent = connection.cycle, connection.transport.get_write_buffer_size()
            if unsent or request is None or request.response_complete:
                state = connection, request, unsent
                since = self._unchanged_since[state] = earlier.get(state, now)
                if now - since > (self._reading_timeout if unsent else self._idle_timeout):
                    connection.transport.abort()  # `close` would wait for the reader
