"""A Decoder with no model: a job counts up to its cost, one number a step."""

import threading
from dataclasses import dataclass

from twinserve_models.runtime.decoding import Failed, Finished, Load, Progress


@dataclass(eq=False)
class Count:
    name: str
    cost: int = 3
    fails_at: int | None = None


class FakeDecoder:
    def __init__(self, capacity=100):
        self.capacity = capacity
        self.counts = {}
        self.joined = []
        self.batches = []
        self.step_error = None
        self.may_step = threading.Event()
        self.may_step.set()

    @property
    def load(self):
        return Load(len(self.counts), sum(job.cost for job in self.counts), self.capacity)

    def has_room(self, job):
        return not self.counts or self.load.used_tokens + job.cost <= self.capacity

    def add(self, job):
        assert self.has_room(job)
        self.counts[job] = 0
        self.joined.append(job.name)

    def step(self):
        self.may_step.wait()
        error, self.step_error = self.step_error, None
        if error is not None:
            raise error
        self.batches.append([job.name for job in self.counts])
        return [self._advance(job) for job in list(self.counts)]

    def drop(self, job):
        self.counts.pop(job, None)

    def _advance(self, job):
        self.counts[job] += 1
        if self.counts[job] == job.fails_at:
            self.drop(job)
            return Failed(job, ValueError(job.name))
        if self.counts[job] == job.cost:
            self.drop(job)
            return Finished(job, job.name)
        return Progress(job, self.counts[job])
