"""The one thread that runs the models: admit, step, emit."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from twinserve.engine.scheduler import Order, Scheduler
from twinserve.metrics import Metrics
from twinserve_models.runtime.decoding import Decoder, Event, Load

# The worker and the event loop share the interpreter. While the loop is behind and the batch has
# room, steps start no closer together than this, so that it can fill them. A slow step never waits.
_PACE_SECONDS = 0.005


@dataclass(frozen=True)
class Report:
    """What one step did."""

    started_at: float
    begun: list[Order]
    events: list[tuple[Order, Event]]


class Worker:
    """Steps decoders that share a device, giving each busy one an equal share of time.

    Its public methods may be called from any thread. The callbacks run on the worker's own.
    """

    def __init__(
        self,
        decoders: Mapping[str, Decoder[Any]],
        metrics: Metrics,
        *,
        share: int,
        on_report: Callable[[Report], object],
        on_death: Callable[[BaseException], object],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._decoders = dict(decoders)
        self._schedulers = {name: Scheduler(share) for name in decoders}
        self._seconds_used = dict.fromkeys(decoders, 0.0)
        self._metrics = {name: metrics.of_decoder(name) for name in decoders}
        self._on_report = on_report
        self._on_death = on_death
        self._clock = clock
        self._commands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._step_started_at: float | None = None
        self._stopping = False
        self._report_read = threading.Event()
        self._report_read.set()
        # A daemon, so that a stuck step cannot keep the process from exiting.
        self._thread = threading.Thread(target=self._run, name="twinserve-worker", daemon=True)

    @property
    def seconds_in_step(self) -> float:
        started_at = self._step_started_at
        return 0.0 if started_at is None else self._clock() - started_at

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._commands.put(self._end_loop)
        self._thread.join(timeout)

    def add(self, decoder: str, order: Order) -> None:
        self._commands.put(partial(self._schedulers[decoder].add, order))

    def cancel(self, decoder: str, order: Order) -> None:
        self._commands.put(partial(self._cancel, decoder, order))

    def acknowledge(self) -> None:
        """Say that a report has been read."""
        self._report_read.set()

    def renew(self, decoder: str, build: Callable[[], Decoder[Any]]) -> Future[Decoder[Any]]:
        """Build the successor of a decoder between two steps, since they may share a cache."""
        built: Future[Decoder[Any]] = Future()
        built.set_running_or_notify_cancel()

        def renew() -> None:
            try:
                self._decoders[decoder] = build()
            except Exception as error:
                built.set_exception(error)
            else:
                built.set_result(self._decoders[decoder])

        self._commands.put(renew)
        return built

    def _cancel(self, decoder: str, order: Order) -> None:
        # No step may follow to say that the room is free.
        if order.waiting or order.running:
            self._schedulers[decoder].cancel(order)
            self._publish_load(decoder)

    def _end_loop(self) -> None:
        self._stopping = True

    def _run(self) -> None:
        try:
            while not self._stopping:
                busy = [name for name, scheduler in self._schedulers.items() if scheduler.busy]
                if busy and self._commands.empty():
                    self._step(min(busy, key=self._seconds_used.__getitem__))
                else:
                    self._commands.get()()
        except BaseException as error:
            self._on_death(error)

    def _step(self, name: str) -> None:
        scheduler = self._schedulers[name]
        self._step_started_at = started_at = self._clock()
        begun = scheduler.admit()
        events = scheduler.step()
        ended_at, self._step_started_at = self._clock(), None
        # An idle decoder saves up no time, or it could shut the others out when it wakes.
        floor = self._seconds_used[name]
        self._seconds_used = {other: max(used, floor) for other, used in self._seconds_used.items()}
        self._seconds_used[name] += ended_at - started_at
        self._metrics[name].step_duration.observe(ended_at - started_at)
        self._metrics[name].batch_size.observe(self._publish_load(name).batch_size)
        if begun or events:
            self._report_read.clear()
            self._on_report(Report(started_at, begun, events))
        if not self._report_read.is_set() and scheduler.busy and not scheduler.requests_waiting:
            self._report_read.wait(started_at + _PACE_SECONDS - ended_at)

    def _publish_load(self, name: str) -> Load:
        scheduler, metrics = self._schedulers[name], self._metrics[name]
        load = self._decoders[name].load
        metrics.requests_running.set(scheduler.requests_running)
        metrics.requests_waiting.set(scheduler.requests_waiting)
        metrics.cache_usage.set(load.used_tokens / load.capacity_tokens)
        return load
