"""One accepted request: where its events wait until it reads them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence

from twinserve.engine.errors import EngineError, JobError
from twinserve_models.runtime.decoding import Event, Failed, Finished, Job, Progress


class Ticket:
    """Used on the event loop only. It never holds more events than its jobs have tokens."""

    def __init__(self, endpoint: str) -> None:
        self.endpoint = endpoint
        self.opened_at = time.monotonic()
        self.unfinished_cost = 0
        self.error: EngineError | None = None
        self._positions: dict[Job, int] = {}
        self._unread: deque[Progress | Finished] = deque()
        self._changed = asyncio.Event()

    def expect(self, jobs: Sequence[Job]) -> None:
        self._positions = {job: position for position, job in enumerate(jobs)}
        self.unfinished_cost = sum(job.cost for job in jobs)

    def deliver(self, event: Event) -> None:
        if isinstance(event, Failed):
            self.fail(JobError("A job failed inside the server."), cause=event.error)
        elif self.error is None:
            if isinstance(event, Finished):
                self.unfinished_cost -= event.job.cost
            self._unread.append(event)
            self._changed.set()

    def fail(self, error: EngineError, cause: BaseException | None = None) -> None:
        if self.error is None:
            error.__cause__ = cause
            self.error = error
            self.unfinished_cost = 0
            self._unread.clear()
            self._changed.set()

    async def events(self) -> AsyncIterator[tuple[int, Progress | Finished]]:
        """Each event with its job's position, until every job has finished or one has failed."""
        unfinished = len(self._positions)
        while unfinished:
            if self.error is not None:
                raise self.error
            if self._unread:
                event = self._unread.popleft()
                unfinished -= isinstance(event, Finished)
                yield self._positions[event.job], event
            else:
                self._changed.clear()
                await self._changed.wait()

    async def results(self) -> list[object]:
        """The jobs' results, in the order in which the jobs were given."""
        results = {
            position: event.value
            async for position, event in self.events()
            if isinstance(event, Finished)
        }
        return [results[position] for position in sorted(results)]
