"""Server-sent events."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from pydantic_core import to_json
from starlette.responses import JSONResponse, StreamingResponse
from starlette.types import Scope

from twinserve.api.errors import ApiError, native_response, record_failure

STREAM_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


def event_stream(
    scope: Scope,
    chunks: AsyncIterator[object],
    render_error: Callable[[ApiError], JSONResponse] = native_response,
) -> StreamingResponse:
    """One event for each chunk, then either `[DONE]` or an error."""

    async def events() -> AsyncIterator[bytes]:
        try:
            async for chunk in chunks:
                yield _event(to_json(chunk))
        except Exception as error:
            yield _event(bytes(render_error(record_failure(scope, error)).body))
        else:
            yield _event(b"[DONE]")

    # Without these, nginx and other proxies hold the events back.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), media_type="text/event-stream", headers=headers)


# JSON leaves these as they are, but clients that use `str.splitlines` would cut an event there.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _event(data: bytes) -> bytes:
    if not data.isascii():
        data = data.decode().translate(_LINE_BREAKS).encode()
    return b"data: %b\n\n" % data
