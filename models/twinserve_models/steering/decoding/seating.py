"""Which sequence sits in which lane, how far each has come, and who waits for room.

A sequence takes slots as it goes, so room goes by what jobs use and not by what they might. When
the cache is full, the youngest is set aside and later read again. Draws depend on the seed and the
position alone, so it goes on with the text that it would have written.
"""

from bisect import insort
from collections.abc import Iterable
from itertools import count

import numpy as np

from twinserve_models.steering.backbone.slots import SlotPool
from twinserve_models.steering.decoding.reading import Reading
from twinserve_models.steering.lanes import Lanes

GRANT = 64  # slots taken at a time for tokens yet to be drawn


class Seating:
    def __init__(
        self, lanes: Lanes, pool: SlotPool, *, prefix_cache: bool, has_guide: bool
    ) -> None:
        self.lanes = lanes
        self.pool = pool
        self.readings: dict[int, Reading] = {}  # by lane
        self.waiting: list[Reading] = []  # the oldest first
        # For each lane. A step looks at these, and at few of the readings. An empty one's are 0.
        self._numbers = np.zeros((10, lanes.count), np.int64)
        (
            self.ages,  # no two readings have the same, and a lower one came earlier
            self.seatings,  # tells this stay in the lane from all others
            self.positions,  # the next to be read
            self.lengths,  # tokens, those that are being drawn included
            self.known,  # tokens that the host has
            self.ends,
            self.limits,
            self.is_watched,
            self.is_streamed,
            self._granted,  # slots
        ) = self._numbers
        self.is_rated = np.zeros(lanes.count, np.bool_)  # whether its draws are
        self.uniforms = np.empty((lanes.count, lanes.context))  # for the draw after each position
        self._lane_of: dict[Reading, int] = {}
        self._age_of: dict[Reading, int] = {}
        self._free = list(reversed(range(lanes.count)))
        self._clock = count(1)
        self._prefix_cache = prefix_cache
        self._has_guide = has_guide
        # The heads' scores of a prefix are this decoder's, so another on the same pool shares none.
        self._scope = object()

    @property
    def population(self) -> int:
        return len(self._age_of)

    def add(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self._age_of[reading] = next(self._clock)
            if not self._seat(reading):
                self.waiting.append(reading)

    def remove(self, reading: Reading) -> None:
        if self._age_of.pop(reading, None) is None:
            return
        if reading in self._lane_of:
            self._unseat(self._lane_of[reading])
        else:
            self.waiting.remove(reading)

    def share_reply(self, lane: int) -> None:
        """Add a finished reply to the prefix cache. Its lane has to be emptied next."""
        reading = self.readings[lane]
        if reading.is_reply and self._is_cached(reading):
            slots = self.lanes.tables.slots[lane, : reading.limit]
            self.pool.extend_prompt(slots, self._scope_of(reading), reading.tokens)

    def catch_up(self, lane: int) -> None:
        """Give a reading the tokens that have been drawn for it."""
        reading = self.readings[lane]
        reading.write(
            self.lanes.tables.tokens[lane, len(reading.tokens) : self.known[lane]].tolist()
        )

    def note(self, lane: int) -> None:
        """Take over what a reading has made of its tokens."""
        reading = self.readings[lane]
        self.ends[lane], self.limits[lane] = reading.end, reading.limit
        self.is_watched[lane] = reading.is_watched

    def rewind(self, lane: int) -> None:
        """Go on from the reading's last token, by its rules of now. What is under way is void."""
        reading = self.readings[lane]
        length = len(reading.tokens)
        self.lanes.set_rules(lane, reading.rules)
        self.seatings[lane], self.positions[lane] = next(self._clock), length - 1
        self.lengths[lane] = self.known[lane] = length
        self.pool.is_read[self.lanes.tables.slots[lane, length - 1 : self._granted[lane]]] = False
        if reading.refused:
            self.uniforms[lane, length - 1 : length] = reading.uniforms(range(length, length + 1))

    def make_room(self) -> None:
        """Give each lane a slot for its next token, and seat those who wait, if they fit."""
        is_full = (self.positions == self._granted) & (self.positions < self.limits)
        for lane in is_full.nonzero()[0]:
            while lane in self.readings and not self._grow(int(lane)):
                self._set_aside_youngest()
        while self.waiting:
            if self._seat(self.waiting[0]):
                del self.waiting[0]
            # The oldest of all never waits, so none waits for ever.
            elif self.readings and self._age_of[self.waiting[0]] < self.ages[self.ages > 0].min():
                self._set_aside_youngest()
            else:
                break

    def _seat(self, reading: Reading) -> bool:
        # Each choice reads the prompt's last token itself, because it needs that token's state.
        shared, length = reading.job.tokens[:-1], len(reading.tokens)
        own = min(reading.limit, length + GRANT) - len(shared)
        if (
            not self._free
            or (slots := self.pool.take(own, self._scope_of(reading), shared)) is None
        ):
            return False
        lane = self._lane_of[reading] = self._free.pop()
        self.readings[lane] = reading
        self.lanes.set_rules(lane, reading.rules)
        self.lanes.write("tokens", lane, reading.tokens)
        self.ages[lane], self.seatings[lane] = self._age_of[reading], next(self._clock)
        self.positions[lane] = np.count_nonzero(self.pool.is_read[slots])
        self.lengths[lane] = self.known[lane] = length
        self.is_rated[lane] = reading.alternatives is not None
        self.is_streamed[lane] = reading.is_streamed
        self.note(lane)
        self._grant(lane, slots)
        return True

    def _grow(self, lane: int) -> bool:
        wanted = min(GRANT, self.limits[lane] - self._granted[lane], max(1, self.pool.available))
        if (slots := self.pool.take(int(wanted))) is not None:
            self._grant(lane, slots)
        return slots is not None

    def _grant(self, lane: int, slots: np.ndarray) -> None:
        reading, start = self.readings[lane], int(self._granted[lane])
        self.lanes.write("slots", lane, slots, start)
        self._granted[lane] = stop = start + len(slots)
        drawn = range(max(start + 1, len(reading.tokens)), min(stop + 1, reading.end))
        if drawn:
            self.uniforms[lane, drawn.start - 1 : drawn.stop - 1] = reading.uniforms(drawn)

    def _set_aside_youngest(self) -> None:
        lane = int(self.ages.argmax())
        if not self.is_watched[lane]:
            self.catch_up(lane)
        insort(self.waiting, self.readings[lane], key=self._age_of.__getitem__)
        self._unseat(lane)

    def _unseat(self, lane: int) -> None:
        reading = self.readings.pop(lane)
        slots = self.lanes.tables.slots[lane, : self._granted[lane]]
        self.pool.release(slots, keep_prompt=self._is_cached(reading))
        self._numbers[:, lane] = 0
        self._free.append(self._lane_of.pop(reading))

    def _is_cached(self, reading: Reading) -> bool:
        """A prompt whose tokens are to be rated has to be read: the cache holds no logits."""
        return self._prefix_cache and reading.prompt.alternatives is None

    def _scope_of(self, reading: Reading) -> tuple[object, ...]:
        if not self._is_cached(reading):
            return (reading.prompt,)
        is_guided = self._has_guide and bool(reading.prompt.rules.strengths)
        # The slots keep the scores of a job's own descriptions, and a plain reply's keep none.
        kind = is_guided, reading.is_reply, *reading.job.descriptions
        return self._scope, reading.job.request.caller, *kind
