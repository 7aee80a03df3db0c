"""Refuses a request for a full queue before its body is read, so that a flood costs little."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from twinserve.api.access import bearer_token
from twinserve.service import Service


class ShedLoad:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "POST":
            # A key that comes in the body is left to the route, as is a wrong one.
            key = self._service.keys.name_of(bearer_token(Headers(scope=scope)))
            scope["state"]["key"] = key
            if key is not None and self._service.ready:
                self._service.engine.require_room(scope["state"]["endpoint"], key)
        await self._app(scope, receive, send)
