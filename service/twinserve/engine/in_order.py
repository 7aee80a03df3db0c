"""Continuous batching with no thread or queue, for a caller that has all the work to itself."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from twinserve_models.errors import TwinserveError
from twinserve_models.runtime.decoding import Decoder, Failed, Finished, Job

# Bounds the results that wait behind one slow job.
_LOOK_AHEAD = 1024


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
                    results[event.job] = _as_result(event.error)


def _as_result(cause: Exception) -> TwinserveError:
    error = TwinserveError(f"The model failed on this text ({type(cause).__name__}).")
    error.__cause__ = cause
    return error
