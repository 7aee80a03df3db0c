"""Stops the work on a document once it is past a limit, or no one waits for it any longer.

Every node counts itself. A parser that does much before it makes nodes calls `count_piece` for
each token or element on the way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event

from twinserve_models.errors import DataError

PIECES_OF_AN_ENTRY = 30
_LEAST_PIECES = 300_000


class AbandonedError(Exception):
    """Whoever asked for the work has left."""


@dataclass
class _Budget:
    max_entries: int
    max_pieces: int
    counts_entries: bool
    entries: int = 0
    pieces: int = 0


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)
_has_left: ContextVar[Event | None] = ContextVar("has_left", default=None)


@contextmanager
def awaited() -> Iterator[None]:
    """Threads that have taken a copy of this context end at their next check once it is left."""
    token = _has_left.set(has_left := Event())
    try:
        yield
    finally:
        has_left.set()
        _has_left.reset(token)


@contextmanager
def limited(max_entries: int, counts_entries: bool = True) -> Iterator[None]:
    """For the parsing of one file. Unless it `counts_entries`, only its pieces are limited."""
    max_pieces = max(PIECES_OF_AN_ENTRY * max_entries, _LEAST_PIECES)
    token = _budget.set(_Budget(max_entries, max_pieces, counts_entries))
    try:
        yield
    finally:
        _budget.reset(token)


def require_awaited() -> None:
    if (has_left := _has_left.get()) and has_left.is_set():
        raise AbandonedError


def count_piece(number: int = 1, is_entry: bool = False) -> None:
    """A piece is a value, a tag or a token. An entry is one that is to be translated."""
    require_awaited()
    if budget := _budget.get():
        budget.pieces += number
        budget.entries += is_entry and budget.counts_entries
        if budget.entries > budget.max_entries:
            raise DataError(f"The file has more than {budget.max_entries:,} entries. Split it.")
        foresee_pieces(0)


def foresee_pieces(number: int) -> None:
    """Raises now if so many more would pass the limit, for a parser that cannot be stopped."""
    if (budget := _budget.get()) and budget.pieces + number > budget.max_pieces:
        raise DataError(f"The file has more than {budget.max_pieces:,} values and tags. Split it.")
