"""/health, /ready and /metrics: what an orchestrator and Prometheus ask. They need no key."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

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
async def metrics(service: TheService) -> Response:
    """The metrics in Prometheus's text format."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
