"""The same app as a Ray Serve deployment, for deploy/ray-serve.yaml. Needs the `ray` extra."""

import asyncio

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.metrics import Gauge

from twinserve.api.app import create_app
from twinserve.logs import configure_logging
from twinserve.service import Service
from twinserve.settings import read_settings

__all__ = ["application"]

_EXPORT_SECONDS = 5


@serve.ingress()
class Replica:
    """Loads its own models, with settings from the TWINSERVE_* variables."""

    async def __init__(self) -> None:  # type: ignore[misc]
        settings = read_settings()
        # Ray hides no GPU from a replica that it has given none.
        if settings.device == "auto" and not ray.get_gpu_ids():
            settings = read_settings(device="cpu")
        configure_logging(settings.log_level, settings.log_format)
        self._service = Service(settings)
        await self._service.start()
        self._exporter = asyncio.create_task(self._export_metrics())

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._service)

    async def check_health(self) -> None:
        if not self._service.healthy:
            raise RuntimeError("The worker is dead or stuck.")

    async def __del__(self) -> None:
        await self._service.close()

    async def _export_metrics(self) -> None:
        """A scrape of /metrics would reach any one replica, so each also reports through Ray."""
        gauges: dict[str, Gauge] = {}
        while True:
            for metric in self._service.metrics.registry.collect():
                for sample in metric.samples:
                    if sample.name not in gauges:
                        tags = tuple(sample.labels)
                        gauges[sample.name] = Gauge(sample.name, metric.documentation, tags)
                    gauges[sample.name].set(sample.value, dict(sample.labels))
            await asyncio.sleep(_EXPORT_SECONDS)


application = serve.deployment(Replica, name="twinserve").bind()
