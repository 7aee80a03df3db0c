"""The load scenarios: how many clients there are when, and what the server has to achieve."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

HEALTH_P99_MS = 100
FIRST_TOKEN_P95_MS = 5000
MEMORY_GROWTH = 0.10
SHARE_OF_PEAK = 0.85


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
    # 64 clients that never pause fill a CPU's batch: 3 minutes of that, then 15 of five times it.
    "overload": Scenario(
        1080, 64, (Stage(1 / 6, 1), Stage(5 / 6, 5)), 0, 0.1, ("memory", "throughput")
    ),
}


@dataclass(frozen=True)
class Reading:
    """The server's own figures at one moment."""

    seconds: float
    tokens: float
    memory: float


@dataclass
class Outcome:
    answered: int = 0
    refused: int = 0
    failed: int = 0
    health_p99_ms: float = 0
    first_token_p95_ms: float = 0
    readings: list[Reading] = field(default_factory=list)


def judge(scenario: Scenario, outcome: Outcome) -> Iterator[tuple[bool, str]]:
    """Whether each objective was met, with what was measured."""
    yield outcome.answered > 0, f"{outcome.answered} requests answered, {outcome.refused} refused"
    yield outcome.failed == 0, f"{outcome.failed} replies wrong, failed or lost (at most 0)"
    yield (
        outcome.health_p99_ms <= HEALTH_P99_MS,
        f"/health p99 {outcome.health_p99_ms:.0f} ms (at most {HEALTH_P99_MS})",
    )
    if "responsive" in scenario.objectives:
        yield outcome.refused == 0, f"{outcome.refused} refused (at most 0)"
        yield (
            outcome.first_token_p95_ms <= FIRST_TOKEN_P95_MS,
            f"first token p95 {outcome.first_token_p95_ms:.0f} ms (at most {FIRST_TOKEN_P95_MS})",
        )
    if not {"memory", "throughput"} & set(scenario.objectives):
        return
    first, last = (_settled(scenario, outcome, scenario.stages[i]) for i in (0, -1))
    if min(len(first), len(last)) < 3:
        yield False, "the run was too short to judge memory or throughput"
        return
    if "memory" in scenario.objectives:
        third = len(last) // 3
        early, late = (median(r.memory for r in part) for part in (last[:third], last[-third:]))
        yield (
            late <= early * (1 + MEMORY_GROWTH),
            f"memory {early / 1e6:.0f} MB, then {late / 1e6:.0f} MB (at most +{MEMORY_GROWTH:.0%})",
        )
    if "throughput" in scenario.objectives:
        peak, kept = _tokens_a_second(first), _tokens_a_second(last)
        yield (
            kept >= peak * SHARE_OF_PEAK > 0,
            f"{peak:.0f} tokens a second at capacity, {kept:.0f} overloaded "
            f"(at least {SHARE_OF_PEAK:.0%})",
        )


def _settled(scenario: Scenario, outcome: Outcome, stage: Stage) -> list[Reading]:
    """A stage's readings without the first quarter, in which the queue is still filling."""
    readings = [r for r in outcome.readings if scenario.stage_at(r.seconds) is stage]
    return readings[len(readings) // 4 :]


def _tokens_a_second(readings: list[Reading]) -> float:
    return (readings[-1].tokens - readings[0].tokens) / (readings[-1].seconds - readings[0].seconds)
