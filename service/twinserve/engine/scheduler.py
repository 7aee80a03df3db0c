"""Which job joins a decoder next. It holds no tensor, thread or clock."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from twinserve_models.runtime.decoding import Decoder, Event, Failed, Job, Progress


class Order:
    """The jobs of one request, as the worker sees them."""

    def __init__(self, jobs: Iterable[Job], lane: str = "") -> None:
        self.lane = lane
        self.waiting = deque(jobs)
        self.running: set[Job] = set()
        self.started = False


class Scheduler:
    """Feeds one decoder, so that short requests pass long ones and none waits for ever.

    The lane that has been given the least work goes next. Within it, requests take turns, a job
    at a time. A job's turn comes once the decoder has been given as much other work as the job
    itself costs, and from then on no newcomer of its lane passes it. Running jobs are never
    evicted, so a request runs several at once only while they cost at most `share`.
    """

    def __init__(self, decoder: Decoder[Any], share: int) -> None:
        self.decoder = decoder
        self._share = share
        self._work_started = 0
        self._lane_work: Counter[str] = Counter()
        self._lane_floor = 0
        self._turns: dict[Order, int] = {}
        self._owners: dict[Job, Order] = {}

    @property
    def busy(self) -> bool:
        return bool(self._turns or self._owners)

    @property
    def requests_waiting(self) -> int:
        return sum(not order.started for order in self._turns)

    @property
    def requests_running(self) -> int:
        return len(set(self._owners.values()))

    def add(self, order: Order) -> None:
        self._turns.pop(order, None)
        if order.waiting:
            # An idle lane saves up no credit, or it could shut the others out when it wakes.
            self._lane_work[order.lane] = max(self._lane_work[order.lane], self._lane_floor)
            self._turns[order] = self._work_started + order.waiting[0].cost

    def cancel(self, order: Order) -> None:
        self._turns.pop(order, None)
        for job in list(order.running):
            self.decoder.drop(job)
            self._release(job)

    def admit(self) -> list[Order]:
        """Give the decoder jobs while it has room, and return the requests that have just begun."""
        begun = []
        while (order := self._next_in_turn()) and self.decoder.has_room(order.waiting[0]):
            job = order.waiting.popleft()
            self.decoder.add(job)
            self._owners[job] = order
            order.running.add(job)
            self._work_started += job.cost
            self._lane_floor = max(self._lane_floor, self._lane_work[order.lane])
            self._lane_work[order.lane] += job.cost
            self.add(order)
            if not order.started:
                order.started = True
                begun.append(order)
        return begun

    def step(self) -> list[tuple[Order, Event]]:
        try:
            events = self.decoder.step()
        except Exception as error:
            # The decoder could not blame one job, so nothing that it holds can be trusted.
            events = [Failed(job, error) for job in self._owners]
            for job in self._owners:
                self.decoder.drop(job)
        addressed = [(self._owners[event.job], event) for event in events]
        for event in events:
            if not isinstance(event, Progress):
                self._release(event.job)
        return addressed

    def _next_in_turn(self) -> Order | None:
        within_share = (
            order
            for order in self._turns
            if not order.running
            or sum(job.cost for job in order.running) + order.waiting[0].cost <= self._share
        )
        return min(
            within_share, key=lambda o: (self._lane_work[o.lane], self._turns[o]), default=None
        )

    def _release(self, job: Job) -> None:
        self._owners.pop(job).running.remove(job)
