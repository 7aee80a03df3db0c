"""One accepted request: where its events wait until it reads them."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from twinserve.engine.errors import EngineError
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
        self.finished: list[object] = []  # the results so far
        self.error: EngineError | None = None
        self._jobs: Sequence[Job] = ()
        self._wants_progress = True
        self._unread: list[Progress | Finished] = []
        self._changed = asyncio.Event()

    def expect(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self.unfinished_jobs = len(jobs)
        self.unfinished_cost = sum(job.cost for job in jobs)

    def advance(self, event: Progress) -> None:
        if self._wants_progress:
            self._unread.append(event)
            self._changed.set()

    def finish(self, event: Finished) -> None:
        self.unfinished_jobs -= 1
        self.unfinished_cost -= event.job.cost
        self.finished.append(event.value)
        self._unread.append(event)
        self._changed.set()

    def fail(self, error: EngineError) -> None:
        if self.error is None:
            self.error = error
            self.unfinished_cost = 0
            self._unread.clear()
            self._changed.set()

    async def batches(self) -> AsyncIterator[list[Progress | Finished]]:
        """All unread events at a time, until every job has finished or one has failed."""
        unfinished = len(self._jobs)
        while unfinished:
            await self._changed.wait()
            if self.error is not None:
                raise self.error
            self._changed.clear()
            events, self._unread = self._unread, []
            unfinished -= sum(isinstance(event, Finished) for event in events)
            yield events

    async def results(self) -> list[Any]:
        """The jobs' results, in the order in which the jobs were given. No token wakes it."""
        self._wants_progress = False
        results = {
            event.job: event.value
            async for events in self.batches()
            for event in events
            if isinstance(event, Finished)
        }
        return [results[job] for job in self._jobs]
