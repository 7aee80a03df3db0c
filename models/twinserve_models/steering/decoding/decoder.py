"""Continuous batching of generation and scoring jobs.

A step reads, then writes. One forward pass reads the last token of every continuation and a
bounded number of prompt tokens; then every continuation with a fresh state gets its next token.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from twinserve_models.runtime.decoding import Event, Failed, Finished, Load
from twinserve_models.steering.backbone.attention import Span
from twinserve_models.steering.backbone.runner import Reader
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.decoding.job_state import GenerationRun, Run, ScoreRun
from twinserve_models.steering.decoding.logprobs import Likelihood, likelihoods
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.jobs import GenerationJob, ScoreJob
from twinserve_models.steering.sampling.interface import OVERFLOW, Sampler
from twinserve_models.steering.sampling.penalties import apply_penalties

__all__ = ["SteeringDecoder", "SteeringJob"]

SteeringJob = GenerationJob | ScoreJob
# A phase computes for many runs at once, changes none of them, and returns the changes to make.
_Changes = list[tuple[Run, Callable[[], None]]]

_IDLE_CHUNK_FACTOR = 4  # with no stream to keep waiting, larger chunks are more efficient
_OPENING_COST = 8  # in prompt tokens: a first token other than start-of-text takes its own pass


class SteeringDecoder:
    def __init__(
        self,
        reader: Reader,
        sampler: Sampler,
        attributes: Attributes,
        vocabulary: Vocabulary,
        *,
        max_sequences: int,
        chunk_tokens: int,
    ) -> None:
        self._reader = reader
        self._sample = sampler
        self._attributes = attributes
        self._vocabulary = vocabulary
        self._max_sequences = max_sequences
        self._chunk_tokens = chunk_tokens
        self._runs: dict[SteeringJob, Run] = {}
        self._batch_size = 0

    @property
    def load(self) -> Load:
        capacity = self._reader.capacity
        batch_size = self._batch_size if self._runs else 0
        return Load(batch_size, capacity - self._reader.free_slots, capacity)

    def has_room(self, job: SteeringJob) -> bool:
        sequences = sum(map(self._lanes, [*self._runs, job]))
        return sequences <= self._max_sequences and self._slots(job) <= self._reader.free_slots

    def add(self, job: SteeringJob) -> None:
        # All the room that a job can need is taken now, so that it never has to be evicted.
        slots = self._reader.reserve(self._slots(job))
        if isinstance(job, ScoreJob):
            self._runs[job] = ScoreRun(job, slots, self._vocabulary, self._attributes.names)
        else:
            self._runs[job] = GenerationRun(job, slots, self._vocabulary, self._attributes.names)

    def drop(self, job: SteeringJob) -> None:
        if run := self._runs.pop(job, None):
            self._reader.release(run.slots)

    @torch.inference_mode()
    def step(self) -> list[Event]:
        events: list[Event] = []
        chunks = self._plan_chunks()
        self._batch_size = sum(len(run.continuations) for run in self._runs.values()) + len(chunks)
        self._isolate(self._open, [run for run in chunks if run.position == 0], events)
        self._isolate(partial(self._read, chunks), self._held(), events)
        self._apply([(run, run.start_continuations) for run in self._held()], events)
        self._isolate(self._write, self._held(), events)
        self._apply([(run, partial(self._emit, run, events)) for run in self._held()], events)
        return events

    def _held(self) -> list[Run]:
        return list(self._runs.values())

    def _lanes(self, job: SteeringJob) -> int:
        """How many of a job's choices are written at a time."""
        if isinstance(job, ScoreJob) or job.request.max_tokens == 0:
            return 1
        fitting = (self._reader.capacity - len(job.tokens)) // job.request.max_tokens
        return min(job.request.n, fitting, self._max_sequences)

    def _slots(self, job: SteeringJob) -> int:
        lane = 0 if isinstance(job, ScoreJob) else job.request.max_tokens
        return len(job.tokens) + self._lanes(job) * lane

    def _plan_chunks(self) -> dict[Run, int]:
        """Share out this step's prompt tokens. The oldest run gets half, so that it never
        starves, and the rest go to the shortest first, so that none waits behind a long one."""
        readers = [run for run in self._runs.values() if run.unread]
        is_streaming = any(run.continuations for run in self._runs.values())
        budget = self._chunk_tokens * (1 if is_streaming else _IDLE_CHUNK_FACTOR)
        chunks = {run: min(run.unread, budget // 2) for run in readers[:1]}
        budget -= sum(chunks.values())
        for run in sorted(readers, key=lambda run: run.unread):
            if budget <= 0:
                break
            extra = min(run.unread - chunks.get(run, 0), budget)
            chunks[run] = chunks.get(run, 0) + extra
            needs_pass = run.position == 0 and run.job.tokens[0] != self._vocabulary.start
            budget -= extra + _OPENING_COST * needs_pass
        return chunks

    def _open(self, runs: Sequence[Run]) -> _Changes:
        states = [self._reader.open(run.job.tokens[0], int(run.slots[0])) for run in runs]
        return [(run, partial(run.open, state)) for run, state in zip(runs, states, strict=True)]

    def _read(self, chunks: dict[Run, int], runs: Sequence[Run]) -> _Changes:
        steps = [(run, c) for run in runs for c in run.continuations if c.state is None]
        readers = [run for run in runs if run in chunks and run.unread]
        spans = [continuation.unread_span() for _, continuation in steps]
        spans += [run.next_chunk(min(chunks[run], run.unread)) for run in readers]
        if not spans:
            return []
        need_heads = [bool(run.attributes) for run in [*(run for run, _ in steps), *readers]]
        states = self._reader.read(spans, need_heads)
        parts = states.split_with_sizes([len(span.tokens) for span in spans])
        changes: _Changes = [
            (run, partial(continuation.absorb, state))
            for (run, continuation), state in zip(steps, parts, strict=False)
        ]
        if readers:
            prompts = slice(len(steps), None)
            changes += self._rate(readers, spans[prompts], states[prompts])
        return changes

    def _rate(self, runs: Sequence[Run], spans: Sequence[Span], states: Tensor) -> _Changes:
        """What the heads and the plain model make of the chunks that `runs` have just read."""
        if not states.sum().isfinite():
            raise FloatingPointError(OVERFLOW)
        need_heads = any(run.attributes for run in runs)
        heard = (self._attributes.probabilities(states) if need_heads else states[:, :0]).tolist()
        changes: _Changes = []
        start = 0
        for run, span in zip(runs, spans, strict=True):
            rows = slice(start, start + len(span.tokens))
            start = rows.stop
            scores = []
            if run.alternatives is not None and run.state is not None:
                logits = self._reader.logits(torch.cat([run.state, states[rows][:-1]]))
                scores = likelihoods(logits, span.tokens, run.alternatives)
            changes.append((run, partial(run.absorb, states[rows], heard[rows], scores)))
        return changes

    def _write(self, runs: Sequence[Run]) -> _Changes:
        owners = {c: run for run in runs for c in run.continuations if not c.is_done}
        if not owners:
            return []
        states = torch.cat([c.state for c in owners if c.state is not None])
        draws = [c.draw() for c in owners]
        logits = self._reader.logits(states)
        # Likelihoods are the plain model's, so their rows are set aside before the penalties.
        plain = {
            c: (logits[row : row + 1].clone(), c.job.request.logprobs)
            for row, c in enumerate(owners)
            if c.job.request.logprobs is not None
        }
        apply_penalties(logits, [c.penalties for c in owners])
        tokens, probabilities = self._sample(logits, states, draws)
        changes: _Changes = []
        for continuation, token, heard in zip(owners, tokens, probabilities, strict=True):
            likelihood: Likelihood | None = None
            if continuation in plain:
                row_logits, alternatives = plain[continuation]
                [likelihood] = likelihoods(row_logits, [token], alternatives)
            advance = partial(continuation.advance, heard, token, likelihood)
            changes.append((owners[continuation], advance))
        return changes

    def _emit(self, run: Run, events: list[Event]) -> None:
        for event in run.take_events():
            events.append(event)
            if isinstance(event, Finished):
                self.drop(run.job)

    def _isolate(
        self, phase: Callable[[Sequence[Run]], _Changes], runs: Sequence[Run], events: list[Event]
    ) -> None:
        """Run a phase for all; if it raises, run it for each alone, and fail only the guilty."""
        try:
            changes = phase(runs)
        except Exception as error:
            if len(runs) == 1:
                self._fail(runs[0], error, events)
                return
        else:
            self._apply(changes, events)
            return
        # Outside the handler, whose traceback would hold on to the batch's memory.
        for run in runs:
            self._isolate(phase, [run], events)

    def _apply(self, changes: _Changes, events: list[Event]) -> None:
        for run, change in changes:
            try:
                change()
            except Exception as error:
                self._fail(run, error, events)

    def _fail(self, run: Run, error: Exception, events: list[Event]) -> None:
        if run.job in self._runs:
            self.drop(run.job)
            events.append(Failed(run.job, error))
