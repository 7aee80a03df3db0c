"""The API keys, with their names and limits, from --api-key and --api-key-file."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from twinserve.metrics import NO_KEY
from twinserve.rates import PERIODS, Allowance, Rate
from twinserve.settings import Settings
from twinserve_models.errors import LoadError

_MAX_KEYS = 1000  # each is a series in the metrics
_MAX_FILE_BYTES = 1 << 20
_PROBLEMS_SHOWN = 5
_UNITS = "requests|tokens|characters"
# On a line that has lost its key, anyone could guess the comment or the limit in its place.
_ENTRY = re.compile(rf"[\w.@-]{{1,64}} (?!#|(?:{_UNITS})=)[!-~]+")
_LIMIT = re.compile(rf"({_UNITS})=([1-9][0-9]{{0,14}})/({'|'.join(PERIODS)})")


@dataclass(frozen=True)
class Caller:
    """Whoever holds one key."""

    name: str  # for the log and the metrics
    digest: str  # for what is the caller's alone, since a name can pass to a new key
    allowances: Mapping[str, Allowance] = field(default_factory=dict)  # by unit

    def spend(self, unit: str, amount: int) -> None:
        if (allowance := self.allowances.get(unit)) is not None:
            allowance.spend(amount)


ANONYMOUS = Caller(NO_KEY, "")


class Keyring:
    """Only digests are compared, so the time of a look-up says nothing about a key."""

    def __init__(self, settings: Settings) -> None:
        """Raises LoadError, which names a bad line and never quotes it."""
        self._is_open = not settings.requires_key
        self._file = settings.api_key_file
        digests = (_digest(key.get_secret_value()) for key in settings.api_key)
        self._given = {each: Caller(f"api-key-{n}", each) for n, each in enumerate(digests, 1)}
        self._callers = self._given
        self.reload()

    @property
    def names(self) -> frozenset[str]:
        return frozenset(caller.name for caller in self._callers.values())

    def caller_of(self, offered: str) -> Caller | None:
        """None if the key is wrong."""
        return ANONYMOUS if self._is_open else self._callers.get(_digest(offered))

    def reload(self) -> None:
        """Take the file's keys and no others. LoadError comes after its good lines have applied."""
        if self._file is None:
            return
        callers, problems = dict(self._given), list[str]()
        try:
            for number, words in _lines(self._file):
                if problem := self._add(words, callers):
                    problems.append(f"{self._file}, line {number}, {problem}")
        finally:
            self._callers = callers
        if problems:
            raise LoadError(" ".join(problems[:_PROBLEMS_SHOWN]))

    def _add(self, words: Sequence[str], callers: dict[str, Caller]) -> str | None:
        """Add one line's key, and say what is wrong with the line."""
        if not _ENTRY.fullmatch(" ".join(words[:2])):
            if any(mark in "".join(words) for mark in "\ufffd\0"):
                return "is not in UTF-8. Save the file in that encoding."
            return (
                "is not `name key`: a name of up to 64 letters, digits and . _ @ -, "
                "then a key of ASCII characters with no spaces, which is no limit or # comment."
            )
        name, digest = words[0], _digest(words[1])
        if digest in callers or any(caller.name == name for caller in callers.values()):
            return "repeats a name or a key. Give each its own."
        before = self._callers.get(digest)
        if (rates := _rates(words[2:])) is None:
            # A slip in a limit neither locks a caller out nor lifts the old limit.
            if before is not None and before.name == name:
                callers[digest] = before
            return (
                "is not `name key` with limits such as requests=60/minute. A line can limit "
                "requests, tokens and characters, each for a second, minute, hour or day."
            )
        allowances = {unit: _allowance(before, unit, rate) for unit, rate in rates.items()}
        callers[digest] = Caller(name, digest, allowances)
        return None


def _allowance(before: Caller | None, unit: str, rate: Rate) -> Allowance:
    """A reload does not refill a limit that it leaves as it was."""
    old = before.allowances.get(unit) if before else None
    return old if old is not None and old.rate == rate else Allowance(rate)


def _rates(words: Sequence[str]) -> dict[str, Rate] | None:
    words = list(takewhile(lambda word: not word.startswith("#"), words))
    limits = filter(None, map(_LIMIT.fullmatch, words))
    rates = {limit[1]: Rate(int(limit[2]), limit[3]) for limit in limits}
    return rates if len(rates) == len(words) else None


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line that is neither blank nor a comment."""
    numbered = enumerate(map(str.split, _read(path).splitlines()), 1)
    lines = [(number, words) for number, words in numbered if words and words[0][0] != "#"]
    yield from lines[:_MAX_KEYS]
    if not 0 < len(lines) <= _MAX_KEYS:
        raise LoadError(f"{path} has {len(lines)} keys. It needs 1 to {_MAX_KEYS} of `name key`.")


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise LoadError(f"{path} is over the limit of {_MAX_FILE_BYTES} bytes for a key file.")
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise LoadError(f"Cannot read the key file {path}: {error.strerror}.") from None


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
