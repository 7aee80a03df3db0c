"""/health, /ready and /metrics: what an orchestrator and Prometheus ask. They need no key."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from twinserve.api.access import bearer_token, is_from_inside
from twinserve.api.call import TheService
from twinserve.api.errors import ApiError, ErrorType, documented

router = APIRouter(tags=["operations"])


class Status(BaseModel):
    status: Literal["ok"]


@router.get("/health", responses=documented(ErrorType.UNAVAILABLE))
async def health(service: TheService) -> Status:
    """Green unless the worker is dead or stuck, so also while loading and draining."""
    if not service.healthy:
        raise ApiError(ErrorType.UNAVAILABLE, "The worker is dead or stuck. Restart the server.")
    return Status(status="ok")


@router.get("/ready", responses=documented(ErrorType.UNAVAILABLE))
async def ready(service: TheService) -> Status:
    """Green while the models are loaded and requests are taken."""
    service.engine.require_open()
    return Status(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request, service: TheService) -> Response:
    """The metrics in Prometheus's text format. From outside, those that name keys need a key."""
    is_trusted = is_from_inside(request) or service.keys.caller_of(bearer_token(request.scope))
    shown = service.metrics.registry if is_trusted else service.metrics.without_keys()
    return Response(generate_latest(shown), media_type=CONTENT_TYPE_LATEST)
