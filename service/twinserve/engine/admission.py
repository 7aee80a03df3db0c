"""How much each key has open at each endpoint, and whether there is room for more."""

from collections import defaultdict
from dataclasses import dataclass, field

from twinserve.engine.errors import OverloadedError
from twinserve.engine.ticket import Ticket


@dataclass
class _Holding:
    costs: dict[Ticket, int] = field(default_factory=dict)
    tokens: int = 0


class Admission:
    """The limits hold for each endpoint apart, so that a flood of one spares the others.

    A full queue still takes requests of a key that has less than an equal share of it.
    """

    def __init__(self, max_requests: int, max_tokens: int) -> None:
        self._max_requests = max_requests
        self._max_tokens = max_tokens
        self._holdings: dict[str, dict[str, _Holding]] = defaultdict(dict)

    def require_room(self, endpoint: str, key: str, *, beside: Ticket | None = None) -> None:
        """Raise if the queue is full, not counting the request `beside`, which has no cost yet."""
        by_key, own = self._holdings[endpoint], int(beside is not None)
        if (holding := by_key.get(key)) is None:
            return
        requests = sum(len(each.costs) for each in by_key.values()) - own
        tokens = sum(each.tokens for each in by_key.values())
        has_share = self._is_full(
            (len(holding.costs) - own) * len(by_key), holding.tokens * len(by_key)
        )
        if has_share and self._is_full(requests, tokens):
            raise OverloadedError(f"The queue of {endpoint} is full. Try again shortly.")

    def count(self, ticket: Ticket) -> None:
        """Take note of a new request, or of what is left of one."""
        holding = self._holdings[ticket.endpoint].setdefault(ticket.key, _Holding())
        # No request counts for more than half, so that a large one cannot shut the others out.
        cost = min(ticket.unfinished_cost, (self._max_tokens + 1) // 2)
        holding.tokens += cost - holding.costs.get(ticket, 0)
        holding.costs[ticket] = cost

    def forget(self, ticket: Ticket) -> None:
        by_key = self._holdings[ticket.endpoint]
        holding = by_key[ticket.key]
        holding.tokens -= holding.costs.pop(ticket)
        if not holding.costs:
            del by_key[ticket.key]

    def _is_full(self, requests: int, tokens: int) -> bool:
        return requests >= self._max_requests or tokens >= self._max_tokens
