"""The event loop's side of the engine: admission, deadlines, health and draining."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from twinserve.engine.admission import Admission
from twinserve.engine.errors import (
    SHUTTING_DOWN,
    DeadlineError,
    EngineError,
    JobError,
    UnavailableError,
)
from twinserve.engine.scheduler import Order
from twinserve.engine.threads import Threads
from twinserve.engine.ticket import Ticket
from twinserve.engine.worker import Report, Worker
from twinserve.metrics import Metrics
from twinserve_models.runtime.decoding import Decoder, Finished, Job, Progress

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 0.02
_STOP_SECONDS = 5.0


@dataclass(frozen=True)
class EngineLimits:
    max_queued_requests: int
    max_queued_tokens: int
    request_timeout: float
    step_timeout: float


class Engine:
    """Runs requests' jobs on a worker thread. Create it and call it on one event loop."""

    def __init__(
        self, decoders: Mapping[str, Decoder[Any]], limits: EngineLimits, metrics: Metrics
    ) -> None:
        self.draining = False
        self.threads = Threads()
        self._decoders = dict(decoders)
        self._limits = limits
        self._admission = Admission(limits.max_queued_requests, limits.max_queued_tokens)
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._open: dict[Ticket, tuple[str, Order] | None] = {}
        self._readers: dict[Order, Ticket] = {}
        self._dead = False
        self._worker = Worker(
            decoders,
            metrics,
            share=limits.max_queued_tokens // 8,
            on_report=lambda report: self._loop.call_soon_threadsafe(self._deliver, report),
            on_death=lambda error: self._loop.call_soon_threadsafe(self._bury_worker, error),
        )
        self._worker.start()
        self._watchdog = asyncio.create_task(self._watch())

    @property
    def healthy(self) -> bool:
        return not self._dead and self._worker.seconds_in_step < self._limits.step_timeout

    @property
    def has_stopped(self) -> bool:
        return not self._worker.is_alive

    def require_open(self) -> None:
        """Raise unless requests are being taken."""
        if self.draining:
            raise UnavailableError(SHUTTING_DOWN)
        if not self.healthy:
            raise UnavailableError("The server's worker is down. Try again, or try another.")

    def require_room(self, endpoint: str, key: str) -> None:
        """Raise if the endpoint's queue is full for this key."""
        self._admission.require_room(endpoint, key)

    @contextmanager
    def admit(self, endpoint: str, key: str) -> Iterator[Ticket]:
        """Hold a place for one request. Leaving the block cancels what is left of its work."""
        self.require_open()
        self.require_room(endpoint, key)
        ticket = Ticket(endpoint, key, self._decoders)
        self._open[ticket] = None
        self._admission.count(ticket)
        try:
            yield ticket
        finally:
            self._withdraw(ticket)
            self._admission.forget(ticket)
            del self._open[ticket]

    def submit(self, ticket: Ticket, decoder: str, jobs: Sequence[Job]) -> None:
        """Queue jobs for the named decoder. More may follow once these have finished."""
        if ticket.error is not None:
            raise ticket.error
        if self._open[ticket] is None:
            # Requests that were tokenised at the same time have had no cost until now.
            self._admission.require_room(ticket.endpoint, ticket.key, beside=ticket)
        self._withdraw(ticket)
        ticket.expect(jobs)
        self._admission.count(ticket)
        order = Order(jobs, ticket.decoders[decoder], lane=(ticket.key, ticket.endpoint))
        self._open[ticket] = decoder, order
        self._readers[order] = ticket
        self._worker.add(decoder, order)

    async def renew(self, name: str, build: Callable[[], Decoder[Any]]) -> Decoder[Any]:
        """Requests admitted after this returns get the new decoder. The others keep the old."""
        decoder = await asyncio.wrap_future(self._worker.renew(name, build))
        self._decoders = self._decoders | {name: decoder}
        return decoder

    async def close(self, grace: float) -> None:
        """Refuse new requests, give the accepted ones `grace` seconds, and stop the worker."""
        self.draining = True
        until = time.monotonic() + grace
        while self._open and time.monotonic() < until:
            await asyncio.sleep(_DRAIN_SECONDS)
        self._abort_all(UnavailableError, "The server shut down before the request was done.")
        self._watchdog.cancel()
        await asyncio.to_thread(self._worker.stop, _STOP_SECONDS)

    def _deliver(self, report: Report) -> None:
        self._loop.call_soon(self._worker.acknowledge)
        for order in report.begun:
            if ticket := self._readers.get(order):
                waited = report.started_at - ticket.opened_at
                self._metrics.queue_time_of(ticket.endpoint).observe(waited)
        for order, event in report.events:
            if (ticket := self._readers.get(order)) is None:
                continue
            if isinstance(event, Progress):
                if ticket.first_progress_at is None:
                    ticket.first_progress_at = now = time.monotonic()
                    self._metrics.time_to_first_token.observe(now - ticket.opened_at)
                ticket.advance(event)
            elif isinstance(event, Finished):
                ticket.finish(event)
                self._admission.count(ticket)
            else:
                error = JobError("A job failed inside the server.")
                error.__cause__ = event.error
                self._abort(ticket, error)

    def _withdraw(self, ticket: Ticket) -> None:
        if (submitted := self._open[ticket]) is not None:
            decoder, order = submitted
            if ticket.unfinished_jobs:
                self._worker.cancel(decoder, order)
            del self._readers[order]
            self._open[ticket] = None

    def _abort(self, ticket: Ticket, error: EngineError) -> None:
        ticket.fail(error)
        self._admission.count(ticket)
        self._withdraw(ticket)

    def _abort_all(self, kind: type[EngineError], message: str) -> None:
        for ticket in self._open:
            self._abort(ticket, kind(message))

    def _bury_worker(self, error: BaseException) -> None:
        logger.critical("The worker died", exc_info=error)
        self._dead = True
        self._abort_all(JobError, "The server's worker died.")

    async def _watch(self) -> None:
        """One timer serves all deadlines."""
        limits = self._limits
        while True:
            await asyncio.sleep(min(1.0, limits.step_timeout / 4, limits.request_timeout / 20))
            self._abort_overdue()

    def _abort_overdue(self) -> None:
        """In `_watch`'s frame, the last ticket would live on, with its text and decoders."""
        seconds = self._limits.request_timeout
        late = f"The request was not done in {seconds:g} seconds. Ask for less."
        for ticket in self._open:
            if time.monotonic() - ticket.opened_at > seconds:
                self._abort(ticket, DeadlineError(late))
        if self._open and not self.healthy:
            logger.critical("The worker is stuck in a step; failing its requests")
            self._abort_all(JobError, "The server's worker is stuck.")
