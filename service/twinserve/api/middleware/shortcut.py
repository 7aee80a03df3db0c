"""Takes a request for a model straight to its route, past FastAPI's layers of routing."""

from collections.abc import Iterable

from fastapi import APIRouter
from starlette.types import ASGIApp, Receive, Scope, Send

from twinserve.api.call import ModelRoute


class Shortcut:
    """Each token of a stream would pass through those layers again."""

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        self._routes = {
            route.path: route
            for router in routers
            for route in router.routes
            if isinstance(route, ModelRoute) and route.methods == {"POST"}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_post = scope["type"] == "http" and scope["method"] == "POST"
        route = self._routes.get(scope["state"]["endpoint"]) if is_post else None
        await (route.handle if route else self._app)(scope, receive, send)
