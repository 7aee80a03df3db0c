"""One accepted request: where its events wait until it reads them."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from twinserve.engine.errors import DeadlineError, EngineError
from twinserve_models.runtime.decoding import Decoder, Finished, Job, Progress


class Ticket:
    """Used on the event loop only. It never holds more events than its jobs have tokens."""

    def __init__(self, endpoint: str, key: str, decoders: Mapping[str, Decoder[Any]]) -> None:
        self.endpoint = endpoint
        self.key = key
        self.decoders = decoders  # as at its admission, whatever is reloaded afterwards
        self.opened_at = time.monotonic()
        self.first_progress_at: float | None = None
        self.unfinished_jobs = 0
        self.unfinished_cost = 0
        self.overdue_cost = 0  # what was unfinished when its time ran out
        self.finished: dict[Job, object] = {}  # the results so far
        self.error: EngineError | None = None
        self._jobs: Sequence[Job] = ()
        self._wants_events = True
        self._unread: list[Progress | Finished] = []
        self._reader: asyncio.Future[None] | None = None

    def expect(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self.unfinished_jobs = len(jobs)
        self.unfinished_cost = sum(job.cost for job in jobs)

    def advance(self, event: Progress | Finished) -> None:
        if self._wants_events:
            self._unread.append(event)
        if self._wants_events or not self.unfinished_jobs:
            self._wake()

    def finish(self, event: Finished) -> None:
        self.unfinished_jobs -= 1
        self.unfinished_cost -= event.job.cost
        self.finished[event.job] = event.value
        self.advance(event)

    def fail(self, error: EngineError) -> None:
        if self.error is None:
            self.error = error
            self.overdue_cost = self.unfinished_cost if isinstance(error, DeadlineError) else 0
            self.unfinished_cost = 0
            self._unread.clear()
            self._wake()

    async def batches(self) -> AsyncIterator[list[Progress | Finished]]:
        """All unread events at a time, until every job has finished or one has failed."""
        while self.unfinished_jobs or self._unread or self.error:
            if not self._unread:
                await self._news()
            events, self._unread = self._unread, []
            yield events

    async def results(self) -> list[Any]:
        """The jobs' results, in the order in which the jobs were given. Only the last wakes it."""
        self._wants_events = False
        if self.unfinished_jobs:
            await self._news()
        return [self.finished[job] for job in self._jobs]

    async def _news(self) -> None:
        if self.error is None:
            self._reader = asyncio.Future()
            await self._reader
        if self.error is not None:
            raise self.error

    def _wake(self) -> None:
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)
