"""A limit on use, such as 60 requests a minute."""

import time
from collections.abc import Callable
from dataclasses import dataclass

PERIODS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


@dataclass(frozen=True)
class Rate:
    amount: int
    period: str


class Allowance:
    """A token bucket that holds one period's amount, refills evenly, and can be overdrawn.

    What a request uses is known only when it ends, so a debt is waited off afterwards.
    """

    def __init__(self, rate: Rate, clock: Callable[[], float] = time.monotonic) -> None:
        self.rate = rate
        self._clock = clock
        self._spent = 0.0
        self._spent_at = clock()

    def spend(self, amount: int) -> None:
        self._refill()
        self._spent += amount

    def seconds_to_wait(self) -> float:
        """Until there is at least one unit to spend."""
        self._refill()
        return max(0.0, (self._spent + 1 - self.rate.amount) / self._per_second)

    @property
    def _per_second(self) -> float:
        return self.rate.amount / PERIODS[self.rate.period]

    def _refill(self) -> None:
        now = self._clock()
        self._spent = max(0.0, self._spent - (now - self._spent_at) * self._per_second)
        self._spent_at = now
