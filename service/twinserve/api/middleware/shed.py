"""Refuses a request for a full queue before its body is read, so that a flood costs little."""

from starlette.types import ASGIApp, Receive, Scope, Send

from twinserve.service import Service


class ShedLoad:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._service.ready:
            self._service.engine.require_room(scope["state"]["endpoint"])
        await self._app(scope, receive, send)
