"""Gives each request an id, a line in the log and a place in the metrics."""

import logging
import random
import re
import time
from collections.abc import Collection, Mapping
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twinserve.api.access import header
from twinserve.api.errors import ErrorType
from twinserve.keys import ANONYMOUS
from twinserve.logs import request_id
from twinserve.metrics import Metrics

logger = logging.getLogger(__name__)

_PROBES = frozenset({"/health", "/ready", "/metrics"})
_SAFE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


def route_path(scope: Scope) -> str:
    """The request's path without the prefix that the app is served under."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics, paths: Collection[str]) -> None:
        self._app = app
        self._metrics = metrics
        self._paths = paths
        self._ids = random.Random()  # no secrets, so they need no system call
        self._templates = {path.partition("{")[0]: path for path in paths if "{" in path}
        # A counter that first appears at 1 shows no increase, and an alert would miss it.
        for endpoint in set(paths) - _PROBES:
            for outcome in ("ok", "cancelled", *ErrorType):
                metrics.requests.labels(endpoint, outcome)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started_at = time.monotonic()
        offered_id = header(scope, b"x-request-id") or ""
        identifier = (
            offered_id if _SAFE_ID.fullmatch(offered_id) else f"{self._ids.getrandbits(128):032x}"
        )
        path = route_path(scope)
        state = scope.setdefault("state", {})
        state["endpoint"] = self._endpoint(path)
        status = None

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identifier.encode())]
            await send(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                state.setdefault("outcome", "ok")

        token = request_id.set(identifier)
        try:
            await self._app(scope, receive, send_and_note)
        finally:
            if path not in _PROBES:
                self._record(state, status, time.monotonic() - started_at)
            request_id.reset(token)

    def _endpoint(self, path: str) -> str:
        if path in self._paths:
            return path
        fitting = (each for start, each in self._templates.items() if path.startswith(start))
        return next(fitting, "other")

    def _record(self, state: Mapping[str, Any], status: int | None, seconds: float) -> None:
        endpoint, outcome = state["endpoint"], state.get("outcome", "cancelled")
        self._metrics.requests_of(endpoint, outcome).inc()
        if outcome == "ok":
            self._metrics.request_latency_of(endpoint).observe(seconds)
        fields = {"endpoint": endpoint, "status": status, "outcome": outcome}
        if (caller := state.get("caller")) is not None:
            is_limited = outcome == ErrorType.RATE_LIMITED
            self._metrics.count_request_of(caller.name, is_rate_limited=is_limited)
            if caller is not ANONYMOUS:
                fields["key"] = caller.name
        logger.info("Request", extra={"fields": fields | {"seconds": round(seconds, 3)}})
