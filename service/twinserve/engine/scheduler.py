"""Which job joins a decoder next. It holds no tensor, thread or clock."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from twinserve_models.errors import DeviceLostError
from twinserve_models.runtime.decoding import Decoder, Event, Failed, Job, Progress

_PASSING_RATIO = 4  # how many times less a job has to cost to pass one that waits for room


class Order:
    """The jobs of one request, as the worker sees them, and the decoder that they were made for."""

    def __init__(self, jobs: Iterable[Job], decoder: Decoder[Any], lane: Hashable = "") -> None:
        self.decoder = decoder
        self.lane = lane
        self.waiting = deque(jobs)
        self.running: dict[Job, int] = {}  # each with its cost
        self.held = 0
        self.next_cost = 0
        self.turn = 0


@dataclass
class _Lane:
    line: list[Order] = field(default_factory=list)  # by turn
    held: int = 0  # the cost of its running jobs
    served_at: int = 0


class Scheduler:
    """Feeds one model's decoder, so that short requests pass long ones and none waits for ever.

    The lane that holds the least goes next. Within it, requests take turns, a job at a time. A
    job's turn comes once the decoder has been given as much other work as the job itself costs.
    While it then waits for room, much shorter jobs may use what is left. Running jobs are never
    evicted, so a request runs several at once only while they cost at most `share`.

    After a reload, the jobs of the old decoder and the new share one line.
    """

    def __init__(self, share: int) -> None:
        self._share = share
        self._work_started = 0
        self._lanes: dict[Hashable, _Lane] = {}
        self._unstarted: set[Order] = set()
        self._owners: dict[Job, Order] = {}
        self._jobs_in: Counter[Decoder[Any]] = Counter()
        self._passers: set[Job] = set()
        # Room has come free that the passers may be keeping from the job whose turn it is.
        self._making_way = False

    @property
    def busy(self) -> bool:
        return bool(self._lanes)

    @property
    def requests_waiting(self) -> int:
        return len(self._unstarted)

    @property
    def requests_running(self) -> int:
        return len(set(self._owners.values()))

    def add(self, order: Order) -> None:
        if order.waiting:
            self._unstarted.add(order)
            # A lane that wakes goes behind those that were waiting, or it could shut them out.
            woken = _Lane(served_at=self._work_started - 1)
            self._line_up(order, self._lanes.setdefault(order.lane, woken))

    def cancel(self, order: Order) -> None:
        if order.waiting:
            order.waiting.clear()
            self._unstarted.discard(order)
            self._lanes[order.lane].line.remove(order)
            self._forget_if_idle(order.lane)
        for job in list(order.running):
            order.decoder.drop(job)
            self._release(job)

    def admit(self) -> list[Order]:
        """Give the decoder jobs while it has room, and return the requests that have just begun."""
        begun = []
        while order := self._next_to_join():
            self._start(order)
            if order in self._unstarted:
                self._unstarted.remove(order)
                begun.append(order)
        return begun

    def step(self) -> list[tuple[Order, Event]]:
        events = [event for decoder in self._jobs_in for event in self._step(decoder)]
        addressed = [(self._owners[event.job], event) for event in events]
        for event in events:
            if not isinstance(event, Progress):
                self._release(event.job)
        return addressed

    def _step(self, decoder: Decoder[Any]) -> Iterable[Event]:
        try:
            return decoder.step()
        except DeviceLostError:
            raise  # no job can run again, so the worker dies and /health says so
        except Exception as error:
            # The decoder could not blame one job, so nothing that it holds can be trusted.
            held = [job for job, order in self._owners.items() if order.decoder is decoder]
            for job in held:
                decoder.drop(job)
            return [Failed(job, error) for job in held]

    def _next_to_join(self) -> Order | None:
        line = self._in_turn()
        if (first := next(line, None)) is None:
            return None
        if first.decoder.has_room(first.waiting[0]):
            self._making_way = False
            return first
        if self._making_way and self._passers:
            return None
        self._making_way = False
        most = first.next_cost // _PASSING_RATIO
        short = next((order for order in line if order.next_cost <= most), None)
        if short is None or not short.decoder.has_room(short.waiting[0]):
            return None
        self._passers.add(short.waiting[0])
        return short

    def _in_turn(self) -> Iterator[Order]:
        for lane in sorted(self._lanes.values(), key=attrgetter("held", "served_at")):
            for order in lane.line:
                if not order.running or order.held + order.next_cost <= self._share:
                    yield order

    def _line_up(self, order: Order, lane: _Lane) -> None:
        order.next_cost = max(1, order.waiting[0].cost)  # so that a lane with a job holds something
        order.turn = self._work_started + order.next_cost
        insort(lane.line, order, key=attrgetter("turn"))

    def _start(self, order: Order) -> None:
        lane, job, cost = self._lanes[order.lane], order.waiting.popleft(), order.next_cost
        order.decoder.add(job)
        self._owners[job] = order
        self._jobs_in[order.decoder] += 1
        order.running[job] = cost
        order.held += cost
        lane.held += cost
        lane.served_at = self._work_started = self._work_started + cost
        lane.line.remove(order)
        if order.waiting:
            self._line_up(order, lane)

    def _release(self, job: Job) -> None:
        order = self._owners.pop(job)
        cost = order.running.pop(job)
        order.held -= cost
        self._lanes[order.lane].held -= cost
        self._forget_if_idle(order.lane)
        self._jobs_in[order.decoder] -= 1
        if not self._jobs_in[order.decoder]:
            del self._jobs_in[order.decoder]
        self._making_way |= job not in self._passers
        self._passers.discard(job)

    def _forget_if_idle(self, name: Hashable) -> None:
        if not (self._lanes[name].line or self._lanes[name].held):
            del self._lanes[name]
