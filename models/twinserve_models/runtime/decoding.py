"""All that the engine knows about a model: the Decoder protocol and its events.

A caller that has all the work to itself needs no engine, and steps a decoder with `run_in_order`.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from twinserve_models.errors import TwinserveError

# Bounds the results that wait behind one slow job.
_LOOK_AHEAD = 1024


class Job(Protocol):
    """Validated and tokenised work, hashed by identity."""

    @property
    def cost(self) -> int:
        """Roughly how many tokens the job reads and writes; admission counts these."""


@dataclass(slots=True)  # not frozen, which would double the cost of one for each token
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


def run_in_order(decoder: Decoder[Any], jobs: Iterable[Job | TwinserveError]) -> Iterator[Any]:
    """Each job's result or error, as soon as those before it are out. `jobs` may be endless."""
    source = iter(jobs)
    upcoming = next(source, None)
    line: deque[Job | TwinserveError] = deque()
    results: dict[Job, object] = {}
    while line or upcoming is not None:
        while upcoming is not None and len(line) < _LOOK_AHEAD:
            if not isinstance(upcoming, TwinserveError):
                if not decoder.has_room(upcoming):
                    break
                decoder.add(upcoming)
            line.append(upcoming)
            upcoming = next(source, None)
        if isinstance(line[0], TwinserveError):
            yield line.popleft()
        elif line[0] in results:
            yield results.pop(line[0])
            line.popleft()
        else:
            for event in decoder.step():
                if isinstance(event, Finished):
                    results[event.job] = event.value
                elif isinstance(event, Failed):
                    kind = type(event.error).__name__
                    results[event.job] = error = TwinserveError(
                        f"The model failed on this text ({kind})."
                    )
                    error.__cause__ = event.error


def run_to_end(decoder: Decoder[JobT], jobs: Sequence[JobT]) -> list[Any]:
    """All the results of `run_in_order`. Raises what the first job that failed raised."""
    results = list(run_in_order(decoder, jobs))
    for result in results:
        if isinstance(result, TwinserveError):
            raise result.__cause__ or result
    return results
