"""Which rows go into the next pass: a bounded number of prompt tokens, then one for each draw."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twinserve_models.runtime.profiles import Profile
from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.decoding.reading import Reading
from twinserve_models.steering.decoding.seating import Seating
from twinserve_models.steering.runners.interface import Batch

_OPENING_COST = 8  # in prompt tokens: in int8, a first token other than start-of-text takes a pass


class Pass(NamedTuple):
    """A batch, and whom its rows belonged to: lanes may change hands before it is done."""

    batch: Batch
    slots: Indices  # [rows]
    seatings: Indices  # [rows]
    rated: list[Reading]
    sequences: int


class _Chunk(NamedTuple):
    lane: int
    start: int
    stop: int


@contextmanager
def plan(
    seating: Seating, limits: Profile, start_token: int, is_included: NDArray[np.bool_] | None
) -> Iterator[Pass | None]:
    """The next pass, if there is work. Unless the block raises, the lanes move on past its rows."""
    lengths, positions = seating.lengths, seating.positions.copy()
    will_draw = lengths < seating.ends
    # The last token of a sequence that goes on is read by the row that draws.
    stops = np.where(will_draw, lengths - 1, seating.limits)
    if is_included is not None:
        will_draw, stops = will_draw & is_included, stops * is_included
    chunks = []
    if len(behind := (positions < stops).nonzero()[0]):
        is_streaming = (will_draw & (positions == stops)).any()
        budget = limits.chunk_tokens if is_streaming else limits.idle_chunk_tokens
        chunks = _share_out(seating, behind, positions, stops, budget, start_token)
    drawing = (will_draw & (positions == stops)).nonzero()[0]
    try:
        yield _lay_out(seating, chunks, drawing, positions[drawing])
    except BaseException:
        for lane, start, stop in chunks:
            seating.pool.is_read[seating.lanes.tables.slots[lane, start:stop]] = False
        raise
    positions[drawing] += 1
    lengths[drawing] += 1
    seating.positions[:] = positions
    for lane, start, stop in chunks:
        prompt = seating.readings[lane].prompt
        prompt.tokens_read += max(0, min(stop, prompt.rules.prompt_end - 1) - start)


def _share_out(
    seating: Seating,
    lanes: Indices,
    positions: Indices,
    stops: Indices,
    budget: int,
    start_token: int,
) -> list[_Chunk]:
    """The oldest gets half, so that it never starves, and the rest go to the shortest first, so
    that none waits behind a long one. It moves `positions` on, and marks the slots as read."""
    tables, is_read, chunks = seating.lanes.tables, seating.pool.is_read, []
    oldest = int(lanes[seating.ages[lanes].argmin()])
    by_length = lanes[(stops[lanes] - positions[lanes]).argsort(kind="stable")].tolist()
    for lane, share in [(oldest, budget // 2), *((lane, budget) for lane in by_length)]:
        slots, start, stop = tables.slots[lane], int(positions[lane]), int(stops[lane])
        if start < stop and is_read[slots[start]]:  # by another sequence with the same beginning
            start += int(is_read[slots[start:stop]].sum())
        stop = min(stop, start + min(share, max(budget, 0)))
        if start < stop:
            is_read[slots[start:stop]] = True
            chunks.append(_Chunk(lane, start, stop))
            needs_pass = start == 0 and tables.tokens[lane, 0] != start_token
            budget -= stop - start + _OPENING_COST * bool(needs_pass)
        positions[lane] = stop
    return chunks


def _lay_out(seating: Seating, chunks: list[_Chunk], drawing: Indices, at: Indices) -> Pass | None:
    lanes, positions, is_rated = drawing, at, seating.is_rated[drawing]
    if chunks:
        owners, starts, stops = np.array(chunks).T
        prompts = [seating.readings[chunk.lane].prompt for chunk in chunks]
        rated_stops = [0 if p.alternatives is None else p.rules.prompt_end - 1 for p in prompts]
        sizes = stops - starts
        read = np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)
        lanes, positions = np.append(owners.repeat(sizes), drawing), np.append(read, at)
        is_rated = np.append(read < np.repeat(rated_stops, sizes), is_rated)
    elif not len(drawing):
        return None
    rated, readings, alternatives = is_rated.nonzero()[0], [], 0
    if len(rated):
        readings = [seating.readings[lane] for lane in lanes[rated].tolist()]
        alternatives = max(reading.alternatives or 0 for reading in readings)
    batch = Batch(lanes, positions, seating.uniforms[drawing, at], rated, alternatives)
    sequences = len({*drawing.tolist(), *(chunk.lane for chunk in chunks)}) if chunks else len(at)
    slots = seating.lanes.tables.slots[lanes, positions]
    return Pass(batch, slots, seating.seatings[lanes], readings, sequences)
