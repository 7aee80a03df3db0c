"""Continuous batching of generation and scoring jobs.

A step starts a pass over the next rows of all jobs, and takes in the outcome of one. On a GPU that
is the pass before, so planning, detokenising and replying all happen while the device runs.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from twinserve_models.runtime.decoding import Event, Failed, Finished, Load
from twinserve_models.runtime.faults import isolate, require_alive
from twinserve_models.runtime.profiles import Profile
from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.backbone.slots import SlotPool
from twinserve_models.steering.decoding.job_state import (
    OVERFLOW,
    GenerationState,
    JobState,
    ScoreState,
)
from twinserve_models.steering.decoding.planning import Pass, plan
from twinserve_models.steering.decoding.seating import GRANT, Seating
from twinserve_models.steering.jobs import GenerationJob, ScoreJob
from twinserve_models.steering.runners.interface import Outcome, Parts, Runner

SteeringJob = GenerationJob | ScoreJob

_SHORT_JOB = 128  # tokens; longer jobs leave some lanes and slots to these


class SteeringDecoder:
    def __init__(
        self, parts: Parts, runner: Runner, pool: SlotPool, limits: Profile, *, prefix_cache: bool
    ) -> None:
        self.caches = parts.caches
        self.pool = pool
        self._runner = runner
        self._limits = limits
        self._device = parts.attributes.device
        self._names = parts.attributes.names
        self._vocabulary = parts.backbones[0].vocabulary
        self._is_end = np.isin(np.arange(len(parts.kinds.starts_word)), parts.kinds.ends)
        has_guide = len(parts.backbones) > 1
        self._seating = Seating(parts.lanes, pool, prefix_cache=prefix_cache, has_guide=has_guide)
        # The heads' scores lie beside the keys and values, so a cached prefix brings its own.
        self._heard = np.zeros((pool.size, parts.attributes.score_count), np.float32)
        self._states: dict[SteeringJob, JobState[Any]] = {}
        self._started: list[tuple[Pass, Callable[[], Outcome]]] = []
        self._batch_size = 0
        self._turns = count()

    @property
    def load(self) -> Load:
        pool = self.pool
        return Load(
            self._batch_size if self._states else 0, pool.capacity - pool.available, pool.capacity
        )

    def has_room(self, job: SteeringJob) -> bool:
        if not self._states:
            return True
        choices, written = (
            (1, 0) if isinstance(job, ScoreJob) else (job.request.n, job.request.max_tokens)
        )
        sequences = self._seating.population + choices
        spare = self.pool.available - len(job.tokens) - choices * (1 + min(written, GRANT))
        if job.cost <= _SHORT_JOB:
            return sequences <= self._limits.lanes and spare >= 0
        is_crowded = sequences > self._limits.max_sequences or self._seating.waiting
        return not is_crowded and spare >= self.pool.capacity // 32

    def add(self, job: SteeringJob) -> None:
        if isinstance(job, ScoreJob):
            self._states[job] = ScoreState(job, self._vocabulary, self._names)
        else:
            self._states[job] = GenerationState(job, self._vocabulary, self._names)
        self._seating.add(self._states[job].readings)

    def drop(self, job: SteeringJob) -> None:
        if state := self._states.pop(job, None):
            for reading in state.readings:
                self._seating.remove(reading)

    def step(self) -> list[Event]:
        events: list[Event] = []
        self._seating.make_room()
        earlier = len(self._started)
        for job, error in isolate(self._start, list(self._states), self._device).items():
            self._fail(job, error, events)
        for _ in range(earlier if self._runner.runs_ahead else len(self._started)):
            self._finish(*self._started.pop(0), events)
        return events

    def _start(self, jobs: Sequence[SteeringJob]) -> None:
        seating, is_included = self._seating, None
        if len(jobs) < len(self._states):
            own = [lane for lane, reading in seating.readings.items() if reading.job in jobs]
            is_included = np.isin(np.arange(seating.lanes.count), own)
        with plan(seating, self._limits, self._vocabulary.start, is_included) as planned:
            if planned is not None:
                self._started.append((planned, self._runner.start(planned.batch)))
                self._batch_size = planned.sequences

    def _finish(self, planned: Pass, wait: Callable[[], Outcome], events: list[Event]) -> None:
        try:
            outcome = wait()
        except RuntimeError:
            require_alive(self._device)
            raise
        seating, batch = self._seating, planned.batch
        lanes, following, first = batch.lanes, batch.positions + 1, batch.first_draw
        self._heard[planned.slots] = outcome.heard
        is_current = seating.seatings[lanes] == planned.seatings
        if not outcome.is_finite.all():
            overflowed = lanes[is_current & ~outcome.is_finite].tolist()
            for job in {seating.readings[lane].job for lane in overflowed}:
                self._fail(job, FloatingPointError(OVERFLOW), events)
        if planned.rated:
            rows = zip(following[batch.rated].tolist(), outcome.ratings.tolist(), strict=True)
            for reading, (position, rating) in zip(planned.rated, rows, strict=True):
                reading.rate(position, rating)

        # A pass that ran ahead may have drawn past the end of a text. An emptied lane ends at 0.
        is_taken = (is_current & (following < seating.ends[lanes]))[first:]
        self._write(
            lanes[first:][is_taken], following[first:][is_taken], outcome.tokens[is_taken], events
        )
        # A lane that has refused its token is not done, though that was to be its last.
        is_done = is_current & (following == seating.limits[lanes])
        is_done[first:] &= ~is_taken | (seating.known[lanes] > following)[first:]
        for lane in lanes[is_done].tolist():
            self._conclude(lane, events)

    def _write(
        self, lanes: Indices, positions: Indices, tokens: Indices, events: list[Event]
    ) -> None:
        """Only streams, stops and ends need Python for each token. The others catch up later."""
        seating = self._seating
        seating.lanes.tables.tokens[lanes, positions] = tokens
        seating.known[lanes] = positions + 1
        is_due = seating.is_streamed[lanes]
        if (period := -(-np.count_nonzero(is_due) // self._limits.streams_per_step)) > 1:
            is_due &= (lanes + next(self._turns)) % period == 0
        rows = (is_due | seating.is_watched[lanes] | self._is_end[tokens]).nonzero()[0]
        if not len(rows):
            return
        columns = (column[rows].tolist() for column in (lanes, positions, tokens))
        for lane, position, token in zip(*columns, strict=True):
            if (reading := seating.readings.get(lane)) is None:
                continue  # another choice has made its job fail
            try:
                if reading.refuses(token):
                    seating.rewind(lane)
                    continue
                end, was_watched, had_refused = reading.end, reading.is_watched, reading.refused[:]
                if len(reading.tokens) == position:
                    reading.write([token])
                else:
                    seating.catch_up(lane)
                if had_refused:  # a pass that ran ahead still had those tokens barred
                    seating.rewind(lane)
                if reading.end != end or position + 1 == end or reading.is_watched != was_watched:
                    seating.note(lane)
                if position < reading.limit:
                    self._states[reading.job].report(reading, events)
            except Exception as error:
                self._fail(reading.job, error, events)

    def _conclude(self, lane: int, events: list[Event]) -> None:
        seating = self._seating
        if (reading := seating.readings.get(lane)) is None:
            return
        try:
            seating.catch_up(lane)
            heard = self._heard[seating.lanes.tables.slots[lane, 1 : reading.limit]]
            seating.share_reply(lane)
            seating.remove(reading)
            state = self._states[reading.job]
            if (result := state.conclude(reading, heard, events)) is not None:
                del self._states[reading.job]
                events.append(Finished(reading.job, result))
        except Exception as error:
            self._fail(reading.job, error, events)

    def _fail(self, job: SteeringJob, error: Exception, events: list[Event]) -> None:
        self.drop(job)
        events.append(Failed(job, error))
