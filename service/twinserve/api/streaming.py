"""Server-sent events."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from pydantic_core import from_json, to_json
from starlette.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from twinserve.api.errors import ApiError, native_response, record_failure

STREAM_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
# Without these, nginx and other proxies hold the events back.
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class _EventStream(StreamingResponse):
    media_type = "text/event-stream"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.stream_response(send)  # without a task that listens for a hang-up


def event_stream(
    scope: Scope,
    bursts: AsyncIterator[Sequence[object]],
    render_error: Callable[[ApiError], JSONResponse] = native_response,
) -> StreamingResponse:
    """An event for each chunk and a write for each burst of them, then `[DONE]` or an error."""

    async def events() -> AsyncIterator[bytes]:
        try:
            async for chunks in bursts:
                yield b"".join(map(_event, chunks))
        except Exception as error:
            yield _event(from_json(bytes(render_error(record_failure(scope, error)).body)))
        else:
            yield b"data: [DONE]\n\n"

    return _EventStream(events(), headers=_HEADERS)


def _event(chunk: object) -> bytes:
    # Clients decode each read by itself, or cut lines at U+2028. ASCII is safe from both.
    return b"data: %b\n\n" % to_json(chunk, ensure_ascii=True, inf_nan_mode="null")
