"""The load scenarios: how many clients there are when, and what the server has to achieve."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

HEALTH_P99_MS = 100
FIRST_TOKEN_P95_MS = 5000
MEMORY_GROWTH = 0.10
SHARE_OF_PEAK = 0.85
SHARE_OF_FLOOD = 0.95  # below this, locust itself could not keep up
UTILISATION = 0.7  # to plan for, since waits grow quickly above it


@dataclass(frozen=True)
class Stage:
    share: float  # of the run's time
    load: int  # times the scenario's clients


@dataclass(frozen=True)
class Scenario:
    seconds: int
    clients: int
    stages: tuple[Stage, ...] = (Stage(1, 1),)
    pause: float = 1.0  # a client's mean time between requests
    hang_ups: float = 0.0  # share of requests that the client gives up
    flood: int = 0  # in the last stage, requests come at this many times the measured capacity
    reload_seconds: float = 60  # between two reloads, if --reload names the server
    objectives: tuple[str, ...] = ()  # beside those of every scenario

    def stage_at(self, seconds: float) -> Stage | None:
        for stage in self.stages:
            seconds -= stage.share * self.seconds
            if seconds < 0:
                return stage
        return None


SCENARIOS = {
    "mix": Scenario(60, 8, objectives=("responsive",)),
    "spike": Scenario(180, 8, (Stage(0.2, 1), Stage(0.2, 40), Stage(0.6, 1))),
    "soak": Scenario(3600, 8, hang_ups=0.1, objectives=("responsive", "memory")),
    "reloads": Scenario(260, 4, hang_ups=0.1, reload_seconds=5, objectives=("memory",)),
    # 2 minutes to measure the capacity, then 15 at five times it.
    "overload": Scenario(
        1020,
        4,
        (Stage(2 / 17, 1), Stage(15 / 17, 1)),
        hang_ups=0.1,
        flood=5,
        objectives=("memory",),
    ),
}


@dataclass(frozen=True)
class Reading:
    """The server's own figures at one moment, and the requests that the flood has sent."""

    seconds: float
    tokens: float
    memory: float
    sent: int


@dataclass
class Outcome:
    answered: int = 0
    refused: int = 0
    failed: int = 0
    sent: int = 0
    reloads: int = 0
    fingerprints: set[str] = field(default_factory=set)  # of the generations' replies
    health_p99_ms: float = 0
    first_token_p95_ms: float = 0
    readings: list[Reading] = field(default_factory=list)


def judge(scenario: Scenario, outcome: Outcome) -> Iterator[tuple[bool, str]]:
    """Whether each objective was met, with what was measured. A figure of 0 was not measured."""
    yield outcome.answered > 0, f"{outcome.answered} requests answered, {outcome.refused} refused"
    yield outcome.failed == 0, f"{outcome.failed} replies wrong, failed or lost (at most 0)"
    yield (
        0 < outcome.health_p99_ms <= HEALTH_P99_MS,
        f"/health p99 {outcome.health_p99_ms:.0f} ms (at most {HEALTH_P99_MS})",
    )
    if outcome.reloads:
        # The run may end before a reply has shown the last.
        seen = len(outcome.fingerprints)
        yield seen >= outcome.reloads, f"{outcome.reloads} reloads, {seen} fingerprints in replies"
    if "responsive" in scenario.objectives:
        yield outcome.refused == 0, f"{outcome.refused} refused (at most 0)"
        yield (
            0 < outcome.first_token_p95_ms <= FIRST_TOKEN_P95_MS,
            f"first token p95 {outcome.first_token_p95_ms:.0f} ms (at most {FIRST_TOKEN_P95_MS})",
        )
    if not (scenario.flood or "memory" in scenario.objectives):
        return
    first, last = (settled(scenario, outcome, scenario.stages[i]) for i in (0, -1))
    if min(len(first), len(last)) < 3:
        yield False, "the run was too short to judge memory or throughput"
        return
    if "memory" in scenario.objectives:
        third = len(last) // 3
        early, late = (median(r.memory for r in part) for part in (last[:third], last[-third:]))
        yield (
            0 < late <= early * (1 + MEMORY_GROWTH),
            f"memory {early / 1e6:.0f} MB, then {late / 1e6:.0f} MB (at most +{MEMORY_GROWTH:.0%})",
        )
    if scenario.flood:
        capacity, offered = rate(first, "sent"), rate(last, "sent")
        yield (
            offered >= capacity * scenario.flood * SHARE_OF_FLOOD,
            f"{capacity:.1f} requests a second at capacity, then {offered:.1f} offered "
            f"(about {scenario.flood} times)",
        )
        peak, kept = rate(first, "tokens"), rate(last, "tokens")
        yield (
            kept >= peak * SHARE_OF_PEAK > 0,
            f"{peak:.0f} tokens a second at capacity, {kept:.0f} overloaded "
            f"(at least {SHARE_OF_PEAK:.0%})",
        )


def requests_to_plan_for(scenario: Scenario, outcome: Outcome) -> float:
    """The generations a second that one replica should get at the peak, beside the usual mix."""
    capacity = rate(settled(scenario, outcome, scenario.stages[0]), "sent")
    return capacity * (1 - scenario.hang_ups) * UTILISATION


def settled(scenario: Scenario, outcome: Outcome, stage: Stage) -> list[Reading]:
    """A stage's readings without the first quarter, in which the queue is still filling."""
    readings = [r for r in outcome.readings if scenario.stage_at(r.seconds) is stage]
    return readings[len(readings) // 4 :]


def rate(readings: list[Reading], counter: str) -> float:
    first, last = readings[0], readings[-1]
    return (getattr(last, counter) - getattr(first, counter)) / (last.seconds - first.seconds)
