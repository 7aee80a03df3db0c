"""A request that several translators share, and the decoder that steps them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from twinserve_models.routing.members import Member
from twinserve_models.runtime.decoding import Decoder, Event, Failed, Finished, Job, Load


@dataclass(eq=False)
class Leg:
    """One translator's part of a request."""

    member: Member
    job: Job
    then: Callable[[Any], "Leg"] | None = None  # makes the next from this one's result
    results: list[Any] = field(default_factory=list)  # of this one and those before it


@dataclass(eq=False)
class RoutedJob:
    legs: list[Leg]
    cost: int
    assemble: Callable[[Sequence[Sequence[Any]]], object]  # from the results of each way's legs

    @classmethod
    def of(cls, member: Member, job: Job) -> "RoutedJob":
        return cls([Leg(member, job)], job.cost, lambda ways: ways[0][0])

    @classmethod
    def merging(cls, jobs: Sequence[tuple[Member, Job]]) -> "RoutedJob":
        """For jobs whose results are dicts."""
        legs, cost = [Leg(*each) for each in jobs], sum(job.cost for _, job in jobs)
        return cls(legs, cost, lambda ways: dict(item for [way] in ways for item in way.items()))


class RoutingDecoder:
    """A step is one of each busy translator's own decoder."""

    def __init__(self) -> None:
        self._decoders: dict[Member, Decoder[Any]] = {}
        self._running: dict[Member, dict[Job, tuple[RoutedJob, int]]] = {}
        self._unfinished: dict[RoutedJob, int] = {}  # with the number of its open ways

    @property
    def load(self) -> Load:
        """That of the fullest."""
        loads = (self._decoders[member].load for member, jobs in self._running.items() if jobs)
        idle = max((decoder.load for decoder in self._decoders.values()), key=_fill, default=None)
        return max(loads, key=_fill, default=idle or Load(0, 0, 1))

    def has_room(self, job: RoutedJob) -> bool:
        return all(self._decoder(leg.member).has_room(leg.job) for leg in job.legs)

    def add(self, job: RoutedJob) -> None:
        self._unfinished[job] = len(job.legs)
        for way in range(len(job.legs)):
            self._start(job, way)

    def drop(self, job: RoutedJob) -> None:
        if self._unfinished.pop(job, None) is not None:
            for leg in job.legs:
                self._decoders[leg.member].drop(leg.job)
                self._running[leg.member].pop(leg.job, None)

    def step(self) -> list[Event]:
        events: list[Event] = []
        for member in [member for member, jobs in self._running.items() if jobs]:
            for event in self._decoders[member].step():
                if place := self._running[member].pop(event.job, None):
                    events += self._follow(event, *place)
        for job in [job for job, open_ways in self._unfinished.items() if not open_ways]:
            del self._unfinished[job]
            events.append(Finished(job, job.assemble([leg.results for leg in job.legs])))
        return events

    def _follow(self, event: Event, job: RoutedJob, way: int) -> list[Event]:
        leg = job.legs[way]
        try:
            if isinstance(event, Failed):
                raise event.error
            leg.results.append(event.value)
            if leg.then is None:
                self._unfinished[job] -= 1
            else:
                job.legs[way] = leg.then(event.value)
                job.legs[way].results = leg.results
                self._start(job, way)  # with or without room: its request is already under way
        except Exception as error:
            self.drop(job)
            return [Failed(job, error)]
        return []

    def _start(self, job: RoutedJob, way: int) -> None:
        leg = job.legs[way]
        self._decoder(leg.member).add(leg.job)
        self._running[leg.member][leg.job] = job, way

    def _decoder(self, member: Member) -> Decoder[Any]:
        if member not in self._decoders:
            self._decoders[member], self._running[member] = member.open().decoder(), {}
        return self._decoders[member]


def _fill(load: Load) -> float:
    return load.used_tokens / load.capacity_tokens
