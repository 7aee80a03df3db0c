"""One running service: its models, the engine that steps them, and their life cycle."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import torch

from twinserve.engine.engine import Engine, EngineLimits
from twinserve.engine.errors import UnavailableError
from twinserve.loading import load_steering, load_translator
from twinserve.metrics import Metrics
from twinserve.settings import Settings
from twinserve_models.kermit.translator import Translator
from twinserve_models.runtime.decoding import Decoder
from twinserve_models.runtime.devices import resolve_device
from twinserve_models.steering.model import SteeredModel

logger = logging.getLogger(__name__)

# The decoders' names, which are also the values of the metrics' `decoder` label.
STEERING = "steering"
TRANSLATION = "translation"

# A few batches: a longer queue adds only waiting.
_QUEUED_REQUESTS = {"cpu": 256, "cuda": 1024}
_QUEUED_TOKENS = {"cpu": 32768, "cuda": 131072}


@dataclass(frozen=True)
class Models:
    device: torch.device
    steering: SteeredModel
    translator: Translator
    decoders: dict[str, Decoder[Any]]


def load_models(settings: Settings) -> Models:
    device = resolve_device(settings.device)
    # The translator loads first: a bad folder should not be found only after a long download.
    translator = load_translator(settings)
    steering = load_steering(settings)
    decoders: dict[str, Decoder[Any]] = {
        STEERING: steering.decoder(settings.cache_tokens),
        TRANSLATION: translator.decoder(),
    }
    # Otherwise every full collection walks all of torch and transformers, and stalls the streams.
    gc.collect()
    gc.freeze()
    return Models(device, steering, translator, decoders)


class Service:
    """It exists before its models do, so that probes are answered while they load."""

    def __init__(
        self, settings: Settings, load: Callable[[Settings], Models] = load_models
    ) -> None:
        self.settings = settings
        self.metrics = Metrics()
        self.metrics.healthy.set_function(lambda: self.healthy)
        self.metrics.ready.set_function(lambda: self.ready)
        self._load = load
        self._started: tuple[Models, Engine] | None = None

    @property
    def models(self) -> Models:
        return self._require_started()[0]

    @property
    def engine(self) -> Engine:
        return self._require_started()[1]

    @property
    def healthy(self) -> bool:
        return self._started is None or self.engine.healthy

    @property
    def ready(self) -> bool:
        return self._started is not None and self.engine.healthy and not self.engine.draining

    async def start(self) -> None:
        settings = self.settings
        logger.info("Loading the models; the first start downloads the backbone")
        models = await self._load_in_background()
        kind = models.device.type
        limits = EngineLimits(
            max_queued_requests=settings.max_queued_requests or _QUEUED_REQUESTS[kind],
            max_queued_tokens=settings.max_queued_tokens or _QUEUED_TOKENS[kind],
            request_timeout=settings.request_timeout,
            step_timeout=settings.step_timeout,
        )
        self._started = models, Engine(models.decoders, limits, self.metrics)
        steering = models.steering
        fields = {
            "model": steering.name,
            "device": str(models.device),
            "precision": steering.precision,
        }
        logger.info("Ready", extra={"fields": fields})

    async def close(self) -> None:
        if self._started is not None:
            logger.info("Finishing the accepted requests")
            await self.engine.close(self.settings.shutdown_grace)

    def _require_started(self) -> tuple[Models, Engine]:
        if self._started is None:
            raise UnavailableError("The models are loading. Try again shortly.")
        return self._started

    async def _load_in_background(self) -> Models:
        loaded: Future[Models] = Future()
        loaded.set_running_or_notify_cancel()

        def load() -> None:
            try:
                loaded.set_result(self._load(self.settings))
            except Exception as error:
                loaded.set_exception(error)

        # Not asyncio.to_thread: Python waits for that at exit, and a download can take an hour.
        threading.Thread(target=load, name="twinserve-loader", daemon=True).start()
        return await asyncio.wrap_future(loaded)
