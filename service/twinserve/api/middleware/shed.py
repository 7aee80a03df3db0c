"""Refuses a request over a limit before its body is read, so that a flood costs little."""

from starlette.types import ASGIApp, Receive, Scope, Send

from twinserve.api.access import bearer_token, require_allowance
from twinserve.service import Service


class ShedLoad:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "POST":
            # A key that comes in the body is left to the route, as is a wrong one.
            caller = self._service.keys.caller_of(bearer_token(scope))
            scope["state"]["caller"] = caller
            if caller is not None and self._service.ready:
                require_allowance(caller)
                self._service.engine.require_room(scope["state"]["endpoint"], caller.digest)
        await self._app(scope, receive, send)
