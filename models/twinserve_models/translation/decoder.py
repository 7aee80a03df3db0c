"""A decoder whose jobs take turns to put a task into each step, whatever runs the tasks."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from twinserve_models.runtime.decoding import Event, Failed, Finished, Job, Load
from twinserve_models.translation.job import TranslationJob

_STEPS_OF_WORK = 6  # how many steps' worth of tasks may be under way at once


class Stepped(Protocol):
    @property
    def size(self) -> int:
        """The tokens that it takes up in its next step."""

    @property
    def is_done(self) -> bool: ...


class JobOfTasks(Job, Protocol):
    @property
    def tasks(self) -> Sequence[Any]: ...

    def result(self) -> object: ...


TaskT = TypeVar("TaskT", bound=Stepped)


class TaskDecoder(ABC, Generic[TaskT]):
    """A long text never holds up a short one."""

    def __init__(self, step_tokens: int) -> None:
        self._step_tokens = step_tokens
        self._capacity = _STEPS_OF_WORK * step_tokens
        self._unfinished: dict[JobOfTasks, deque[Any]] = {}
        self._batch_size = 0

    @abstractmethod
    def _advance(
        self, batch: Mapping[JobOfTasks, Sequence[TaskT]]
    ) -> Mapping[JobOfTasks, Exception]:
        """Take these tasks one step further, and return the errors of the jobs that failed."""

    @property
    def load(self) -> Load:
        used = sum(self._room_for(job) for job in self._unfinished)
        return Load(self._batch_size, used, self._capacity)

    def has_room(self, job: JobOfTasks) -> bool:
        return self.load.used_tokens + self._room_for(job) <= self._capacity

    def add(self, job: JobOfTasks) -> None:
        self._unfinished[job] = deque(job.tasks)

    def drop(self, job: JobOfTasks) -> None:
        self._unfinished.pop(job, None)

    def step(self) -> list[Event]:
        batch = self._take_batch()
        self._batch_size = sum(map(len, batch.values()))
        errors = self._advance(batch)
        events: list[Event] = [Failed(job, error) for job, error in errors.items()]
        for job, tasks in batch.items():
            waiting = self._unfinished.pop(job)
            if job in errors:
                continue
            waiting.extendleft(task for task in reversed(tasks) if not task.is_done)
            try:
                if not waiting and isinstance(job, TranslationJob):
                    waiting.extend(job.further_tasks())
                if waiting:
                    self._unfinished[job] = waiting  # now behind the jobs that had no turn
                else:
                    events.append(Finished(job, job.result()))
            except Exception as error:
                events.append(Failed(job, error))
        return events

    def _room_for(self, job: JobOfTasks) -> int:
        """A long text has only a few of its sentences under way at a time."""
        return min(job.cost, self._step_tokens // 4)

    def _take_batch(self) -> dict[JobOfTasks, list[TaskT]]:
        batch: dict[JobOfTasks, list[TaskT]] = {}
        turns, tokens = deque(self._unfinished), 0
        while turns and tokens < self._step_tokens:
            job = turns.popleft()
            tasks, waiting = batch.setdefault(job, []), self._unfinished[job]
            if waiting:
                tasks.append(waiting.popleft())
                tokens += tasks[-1].size
                turns.append(job)
        return batch
