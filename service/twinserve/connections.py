"""Closing the connections that uvicorn would hold for ever."""

import time
from collections.abc import Iterable
from typing import Any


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
