"""A hub's translator as a Decoder.

CTranslate2 runs a batch to its end, which can take seconds. So it runs on another thread, and a
step only starts one, or waits a moment for it.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from twinserve_models.runtime.decoding import Event, Failed, Finished, Load
from twinserve_models.translation.decoder import JobOfTasks
from twinserve_models.translation.job import TranslationJob

_STEP_SECONDS = 0.01
_WAITING_BATCHES = 2  # more would give batches of more even lengths, and newcomers a longer wait
# The callers of one batch often come straight back, and are worth this share of its time.
_GATHERING_SHARE, _LONGEST_GATHERING = 0.05, 0.1

Submit = Callable[[Callable[[Any], None]], Future[None]]


@dataclass(frozen=True)
class _Batch:
    jobs: dict[JobOfTasks, None]
    started_at: float
    done: Future[None]


class Seq2SeqDecoder:
    """Jobs take turns to lead a batch, and the sentences nearest in length to theirs fill it."""

    def __init__(self, submit: Submit, batch_tokens: int) -> None:
        self._submit = submit
        self._batch_tokens = batch_tokens
        self._capacity = (1 + _WAITING_BATCHES) * batch_tokens
        self._waiting: dict[JobOfTasks, list[Any]] = {}  # each job's tasks; the jobs by turn
        self._room: dict[JobOfTasks, int] = {}
        self._used = 0
        self._batch: _Batch | None = None
        self._batch_size = 0
        self._expected_jobs, self._gather_until = 0, 0.0

    @property
    def load(self) -> Load:
        return Load(self._batch_size, self._used, self._capacity)

    def has_room(self, job: JobOfTasks) -> bool:
        return self._used + self._room_for(job) <= self._capacity

    def add(self, job: JobOfTasks) -> None:
        self._waiting[job] = list(job.tasks)
        self._room[job] = self._room_for(job)
        self._used += self._room[job]

    def drop(self, job: JobOfTasks) -> None:
        self._waiting.pop(job, None)
        self._used -= self._room.pop(job, 0)
        if self._batch:
            self._batch.jobs.pop(job, None)
            if not self._batch.jobs and self._batch.done.cancel():
                self._batch = None

    def step(self) -> list[Event]:
        running = self._batch.jobs if self._batch else ()
        if due := [job for job, tasks in self._waiting.items() if not (tasks or job in running)]:
            return self._conclude(due)
        if not self._waiting:
            return []
        if self._batch is None and self._is_gathering():
            time.sleep(_STEP_SECONDS / 10)
            return []
        batch = self._batch = self._batch or self._start()
        if not wait([batch.done], _STEP_SECONDS).done:
            return []
        self._batch, now = None, time.monotonic()
        patience = min(_LONGEST_GATHERING, _GATHERING_SHARE * (now - batch.started_at))
        self._expected_jobs, self._gather_until = len(self._waiting), now + patience
        if isinstance(error := batch.done.exception(), Exception):
            return [self._end(Failed(job, error), job) for job in batch.jobs]
        return self._conclude([job for job in batch.jobs if not self._waiting[job]])

    def _room_for(self, job: JobOfTasks) -> int:
        """A long text has only a few of its sentences under way at a time."""
        return min(1 + sum(task.size for task in job.tasks), self._batch_tokens // 2)

    def _is_gathering(self) -> bool:
        is_short = len(self._waiting) < self._expected_jobs and self._used < self._batch_tokens
        return is_short and time.monotonic() < self._gather_until

    def _start(self) -> _Batch:
        leader = next(iter(self._waiting.values()))[0]
        # A job's later sentences yield to those of other jobs, so no text crowds out a short one.
        nearest = sorted(
            (
                (job, task, place)
                for job, tasks in self._waiting.items()
                for place, task in enumerate(self._in_reach(tasks))
                if task.kind == leader.kind
            ),
            key=lambda each: (each[2] > 0, abs(each[1].size - leader.size)),
        )
        jobs: dict[JobOfTasks, None] = {}
        tasks, tokens = list[Any](), 0
        for job, task, _ in nearest:
            if tasks and tokens + task.size > self._batch_tokens:
                break
            tasks.append(task)
            tokens += task.size
            jobs[job] = None
            self._waiting[job].remove(task)
        for job in jobs:
            self._waiting[job] = self._waiting.pop(job)  # now behind those that had no turn
        self._batch_size = len(tasks)
        return _Batch(jobs, time.monotonic(), self._submit(partial(leader.run, tasks)))

    def _in_reach(self, tasks: Sequence[Any]) -> Sequence[Any]:
        """As many as could fill a batch, so that a long text's cost stays linear."""
        return tasks[: self._batch_tokens // 4]

    def _conclude(self, jobs: Sequence[JobOfTasks]) -> list[Event]:
        """These have no task left. Each gets further ones, or ends."""
        events: list[Event] = []
        for job in jobs:
            try:
                if isinstance(job, TranslationJob) and (further := job.further_tasks()):
                    self._waiting[job] = list(further)
                else:
                    events.append(self._end(Finished(job, job.result()), job))
            except Exception as error:
                events.append(self._end(Failed(job, error), job))
        return events

    def _end(self, event: Event, job: JobOfTasks) -> Event:
        self.drop(job)
        return event
