"""KERMIT as a Decoder: a step is one forward pass over a bounded batch of canvases."""

from collections import deque
from collections.abc import Sequence

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.jobs.joint import JointJob
from twinserve_models.kermit.jobs.scoring import Reading, ScoreJob, read
from twinserve_models.kermit.jobs.translation import TranslationJob
from twinserve_models.kermit.network.network import Network
from twinserve_models.runtime.decoding import Event, Failed, Finished, Load
from twinserve_models.runtime.faults import isolate

KermitJob = TranslationJob | JointJob | ScoreJob
Task = Beam | Reading

_STEPS_OF_WORK = 6  # how many steps' worth of canvases may be under way at once


class KermitDecoder:
    """Jobs take turns to put a canvas into each step, so a long text never holds up a short one."""

    def __init__(self, inserter: Inserter, scorer: Network, step_tokens: int) -> None:
        self._inserter = inserter
        self._scorer = scorer
        self._step_tokens = step_tokens
        self._capacity = _STEPS_OF_WORK * step_tokens
        self._unfinished: dict[KermitJob, deque[Task]] = {}
        self._last_batch: list[Task] = []

    @property
    def load(self) -> Load:
        used = sum(self._room_for(job) for job in self._unfinished)
        return Load(len(self._last_batch), used, self._capacity)

    def has_room(self, job: KermitJob) -> bool:
        return self.load.used_tokens + self._room_for(job) <= self._capacity

    def add(self, job: KermitJob) -> None:
        self._unfinished[job] = deque(job.tasks)

    def drop(self, job: KermitJob) -> None:
        self._unfinished.pop(job, None)

    def step(self) -> list[Event]:
        batch = self._take_batch()
        self._last_batch = [task for tasks in batch.values() for task in tasks]

        def run(jobs: Sequence[KermitJob]) -> None:
            self._run([task for job in jobs for task in batch[job] if not task.is_done])

        errors = isolate(run, list(batch), self._scorer.piece.weight.device)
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

    def _room_for(self, job: KermitJob) -> int:
        """A long text has only a few of its sentences under way at a time."""
        return min(job.cost, self._step_tokens // 4)

    def _take_batch(self) -> dict[KermitJob, list[Task]]:
        batch: dict[KermitJob, list[Task]] = {}
        turns, tokens = deque(self._unfinished), 0
        while turns and tokens < self._step_tokens:
            job = turns.popleft()
            tasks, waiting = batch.setdefault(job, []), self._unfinished[job]
            if waiting:
                tasks.append(waiting.popleft())
                tokens += tasks[-1].size
                turns.append(job)
        return batch

    def _run(self, tasks: Sequence[Task]) -> None:
        if readings := [task for task in tasks if isinstance(task, Reading)]:
            read(self._scorer, readings)
        if beams := [task for task in tasks if isinstance(task, Beam)]:
            self._inserter.run_round(beams)
