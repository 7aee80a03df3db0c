"""All that the engine knows about a model: the Decoder protocol and its events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar


class Job(Protocol):
    """Validated and tokenised work, hashed by identity."""

    @property
    def cost(self) -> int:
        """Roughly how many tokens the job reads and writes; admission counts these."""


@dataclass(frozen=True)
class Progress:
    """Part of a running job's output, such as newly generated text."""

    job: Job
    value: object


@dataclass(frozen=True)
class Finished:
    """A job's result. The decoder has already let go of the job."""

    job: Job
    value: object


@dataclass(frozen=True)
class Failed:
    """A job raised. The decoder has already let go of it, and its other jobs go on."""

    job: Job
    error: Exception


Event = Progress | Finished | Failed


@dataclass(frozen=True)
class Load:
    """How busy a decoder is."""

    batch_size: int  # sequences or canvases in the last step
    used_tokens: int
    capacity_tokens: int


JobT = TypeVar("JobT", bound=Job, contravariant=True)


class Decoder(Protocol[JobT]):
    """Advances a changing set of jobs in short steps. One thread calls all its methods."""

    @property
    def load(self) -> Load: ...

    def has_room(self, job: JobT) -> bool:
        """Whether `job` can join now. An idle decoder has room for any valid job."""

    def add(self, job: JobT) -> None:
        """Take a job. It runs no model: the work starts with the next step."""

    def step(self) -> Sequence[Event]:
        """Do a bounded amount of work. Every job ends with one Finished or Failed."""

    def drop(self, job: JobT) -> None:
        """Forget a job and free its room; a job that is not held is ignored."""


def run_to_end(decoder: Decoder[JobT], jobs: Sequence[JobT]) -> list[object]:
    """Batch `jobs` on an idle decoder with no engine, and return their results in order."""
    waiting = list(reversed(jobs))
    results: dict[Job, object] = {}
    try:
        while len(results) < len(jobs):
            while waiting and decoder.has_room(waiting[-1]):
                decoder.add(waiting.pop())
            for event in decoder.step():
                if isinstance(event, Failed):
                    raise event.error
                if isinstance(event, Finished):
                    results[event.job] = event.value
    finally:
        for job in jobs:
            decoder.drop(job)
    return [results[job] for job in jobs]
