"""One running service: its models, the engine that steps them, and their life cycle."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from twinserve.engine.engine import Engine, EngineLimits
from twinserve.engine.errors import SwitchedOffError, UnavailableError
from twinserve.keys import Keyring
from twinserve.loading import (
    load_steering,
    load_translator,
    reload_glossary,
    reload_heads,
    reload_memory,
)
from twinserve.metrics import Metrics
from twinserve.settings import Settings
from twinserve_models.errors import TwinserveError
from twinserve_models.routing.translators import Translators
from twinserve_models.runtime.decoding import Decoder
from twinserve_models.runtime.profiles import PROFILES, parse_device

if TYPE_CHECKING:
    from twinserve_models.steering.model import SteeredModel

logger = logging.getLogger(__name__)

T = TypeVar("T")

# The decoders' names, which are also the values of the metrics' `decoder` label.
STEERING = "steering"
TRANSLATION = "translation"


@dataclass(frozen=True)
class Models:
    """What a request runs on. A reload makes a new one, and leaves the old as it is."""

    decoders: dict[str, Decoder[Any]]
    # Each is None if its family is off.
    generation: "SteeredModel | None"
    translation: Translators | None

    @property
    def steering(self) -> "SteeredModel":
        if self.generation is None:
            raise SwitchedOffError("Generation is off: this server has --only translation.")
        return self.generation

    @property
    def translator(self) -> Translators:
        if self.translation is None:
            raise SwitchedOffError("Translation is off: this server has --only generation.")
        return self.translation

    def describe(self) -> dict[str, dict[str, Any]]:
        """Those that are on, by their decoders' names."""
        families = {STEERING: self.generation, TRANSLATION: self.translation}
        return {name: model.describe() for name, model in families.items() if model}


def load_models(settings: Settings) -> Models:
    decoders: dict[str, Decoder[Any]] = {}
    steering = translator = None
    if settings.only != "translation":
        import_module("torch")
        gc.freeze()  # the collection below is for what loading leaves, and need not walk torch
    # The translator loads first: a bad folder should not be found only after a long download.
    if settings.only != "generation":
        translator = reload_memory(reload_glossary(load_translator(settings), settings), settings)
        translator.warm_up(with_kermits=settings.only is None)
        decoders[TRANSLATION] = translator.decoder()
    if settings.only != "translation":
        steering = load_steering(settings).enforcing(settings.enforce)
        decoders = {STEERING: _steering_decoder(steering, settings)} | decoders
    # Otherwise every full collection walks all of torch and transformers, and stalls the streams.
    gc.collect()
    gc.freeze()
    # By default it would walk the objects of open requests many times over.
    gc.set_threshold(50_000)
    return Models(decoders, steering, translator)


def _load_the_rest(steering: "SteeredModel") -> None:
    """It takes seconds, and few requests need it, so the server is ready before."""
    if reason := steering.load_the_rest():
        logger.warning("`about` is not available", extra={"fields": {"reason": reason}})
    gc.freeze()  # what transformers' import has added


def _steering_decoder(
    model: "SteeredModel", settings: Settings, beside: Any = None
) -> Decoder[Any]:
    return model.decoder(
        settings.cache_tokens,
        cache_share=settings.cache_share,
        prefix_cache=settings.prefix_cache,
        fast_path=settings.fast_path,
        beside=beside,
    )


class Service:
    """It exists before its models do, so that probes are answered while they load."""

    def __init__(
        self, settings: Settings, load: Callable[[Settings], Models] = load_models
    ) -> None:
        self.settings = settings
        self.metrics = Metrics()
        self.metrics.healthy.set_function(lambda: self.healthy)
        self.metrics.ready.set_function(lambda: self.ready)
        self.wants_reload = False  # a plain flag, which a signal handler can safely set
        self.is_closing = False
        self.uploads: set[asyncio.Timeout] = set()  # of bodies on their way, which `close` ends
        self.keys = Keyring(settings)
        self.metrics.track_keys(self.keys.names)
        self._load = load
        self._loaders: list[threading.Thread] = []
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

    @property
    def is_computing(self) -> bool:
        """Whether a thread is still inside a model, as a loader or a stuck worker is at exit."""
        return any(loader.is_alive() for loader in self._loaders) or (
            self._started is not None and not self.engine.has_stopped
        )

    async def start(self) -> None:
        settings = self.settings
        logger.info("Loading the models; the first start downloads them")
        models = await self._in_background(partial(self._load, settings))
        first, *_ = models.describe().values()
        sizes = PROFILES[parse_device(first["device"])[0]]
        limits = EngineLimits(
            max_queued_requests=settings.max_queued_requests or sizes.queued_requests,
            max_queued_tokens=settings.max_queued_tokens or sizes.queued_tokens,
            request_timeout=settings.request_timeout,
            step_timeout=settings.step_timeout,
        )
        self._serve(models, Engine(models.decoders, limits, self.metrics))
        fields = {
            "model": first["name"],
            "device": first["device"],
            "precision": first["precision"],
        }
        if models.generation:
            fields["cache_tokens"] = models.decoders[STEERING].load.capacity_tokens
        logger.info("Ready", extra={"fields": fields})
        if models.generation:
            self._start_loader(partial(_load_the_rest, models.generation))

    async def reload(self) -> None:
        """Read the operator's files again. A bad glossary, memory or head leaves the old one."""
        failed = False
        # Each apart, so that a bad folder of heads cannot keep a withdrawn key alive.
        for part, reload in (
            ("keys", self._reload_keys),
            ("glossary", partial(self._reload_translation, reload_glossary)),
            ("memory", partial(self._reload_translation, reload_memory)),
            ("heads", self._reload_heads),
        ):
            try:
                await reload()
            except Exception as error:
                failed, is_explained = True, isinstance(error, TwinserveError)
                logger.error(
                    "Reloading failed",
                    extra={
                        "fields": {"part": part, "reason": str(error) if is_explained else None}
                    },
                    exc_info=None if is_explained else error,
                )
        outcome = "failed" if failed else "ok"
        self.metrics.reloads.labels(outcome).inc()
        fields: dict[str, object] = {"outcome": outcome, "keys": len(self.keys.names)}
        if steering := self.models.generation:
            fields |= {"attributes": list(steering.attributes), "fingerprint": steering.fingerprint}
        if translator := self.models.translation:
            fields["translator_fingerprint"] = translator.fingerprint
        logger.info("Reloaded", extra={"fields": fields})

    async def close(self) -> None:
        self.is_closing = True
        for upload in self.uploads:
            if not upload.expired():
                upload.reschedule(0)
        if self._started is not None:
            logger.info("Finishing the accepted requests")
            await self.engine.close(self.settings.shutdown_grace)

    async def _reload_keys(self) -> None:
        try:
            await self._in_background(self.keys.reload)
        finally:  # the file's good lines apply even if it has bad ones
            self.metrics.track_keys(self.keys.names)

    async def _reload_translation(
        self, reload: Callable[[Translators, Settings], Translators]
    ) -> None:
        models, engine = self._require_started()
        if models.translation:
            read = partial(reload, models.translation, self.settings)
            self._serve(replace(models, translation=await self._in_background(read)), engine)

    async def _reload_heads(self) -> None:
        if not (self.settings.heads and self.models.generation):
            return
        gc.collect()  # replaced heads lie in cycles, and a full collection is otherwise rare
        models, engine = self._require_started()
        steering = await self._in_background(partial(reload_heads, models.steering, self.settings))
        if steering.fingerprint != models.steering.fingerprint:
            build = partial(_steering_decoder, steering, self.settings, models.decoders[STEERING])
            decoders = models.decoders | {STEERING: await engine.renew(STEERING, build)}
            self._serve(replace(models, generation=steering, decoders=decoders), engine)

    def _serve(self, models: Models, engine: Engine) -> None:
        self._started = models, engine
        for name, described in models.describe().items():
            self.metrics.fast_path.labels(name).set(described["fast_path"])

    def _require_started(self) -> tuple[Models, Engine]:
        if self._started is None:
            raise UnavailableError("The models are loading. Try again shortly.")
        return self._started

    async def _in_background(self, read: Callable[[], T]) -> T:
        done: Future[T] = Future()
        done.set_running_or_notify_cancel()

        def run() -> None:
            try:
                done.set_result(read())
            except Exception as error:
                done.set_exception(error)

        self._start_loader(run)
        return await asyncio.wrap_future(done)

    def _start_loader(self, run: Callable[[], None]) -> None:
        # Not asyncio.to_thread: Python waits for that at exit, and a download can take an hour.
        loader = threading.Thread(target=run, name="twinserve-loader", daemon=True)
        self._loaders = [*filter(threading.Thread.is_alive, self._loaders), loader]
        loader.start()
