"""Server-sent events."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic_core import from_json, to_json
from starlette.responses import JSONResponse
from starlette.types import Scope

from twinserve.api.errors import ApiError, native_response, record_failure

STREAM_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


def event_stream(
    scope: Scope,
    bursts: AsyncIterator[Sequence[object]],
    render_error: Callable[[ApiError], JSONResponse] = native_response,
) -> EventSourceResponse:
    """An event for each chunk and a write for each burst of them, then `[DONE]` or an error."""

    async def events() -> AsyncIterator[bytes]:
        try:
            async for chunks in bursts:
                yield b"".join(map(_event, chunks))
        except Exception as error:
            yield _event(from_json(bytes(render_error(record_failure(scope, error)).body)))
        else:
            yield format_sse_event(data_str="[DONE]")

    # Without these, nginx and other proxies hold the events back.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(events(), headers=headers)


def _event(chunk: object) -> bytes:
    # Clients decode each read by itself, or cut lines at U+2028. ASCII is safe from both.
    data = to_json(chunk, ensure_ascii=True, inf_nan_mode="null")
    return format_sse_event(data_str=data.decode())
