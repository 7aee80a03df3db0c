"""What uvicorn's connections lack: fewer writes, and an end for those that have stalled."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _JoiningWrites(transport)))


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
