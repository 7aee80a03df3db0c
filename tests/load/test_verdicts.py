"""What the load test counts as met."""

from dataclasses import replace

import pytest
from loadtest.scenarios import SCENARIOS, Outcome, Reading, judge

SOAK = replace(SCENARIOS["soak"], seconds=100)


def outcome(memory=lambda second: 1e9, **figures):
    readings = [Reading(second, 0, memory(second), 0) for second in range(100)]
    healthy = Outcome(answered=9, health_p99_ms=20, first_token_p95_ms=90, readings=readings)
    return replace(healthy, **figures)


def missed(scenario, outcome):
    return [measured for met, measured in judge(scenario, outcome) if not met]


def test_a_healthy_run_misses_nothing():
    assert missed(SOAK, outcome()) == []


@pytest.mark.parametrize(
    ("changes", "objective"),
    [
        ({"failed": 1}, "wrong, failed or lost"),
        ({"health_p99_ms": 101}, "/health"),
        ({"first_token_p95_ms": 0}, "first token"),
        ({"memory": lambda second: 0}, "memory"),
        ({"memory": lambda second: 1e9 + 1e7 * second}, "memory"),
        ({"reloads": 3, "fingerprints": {"a", "b"}}, "3 reloads"),
        ({"readings": []}, "too short"),
    ],
)
def test_a_bad_or_absent_figure_is_missed(changes, objective):
    [measured] = missed(SOAK, outcome(**changes))
    assert objective in measured
