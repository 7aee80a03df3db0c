"""Prose with inline parts: the one representation that formats, messages and texts share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple


class UnusableError(Exception):
    """A translation would break its file. The message says how."""


class Role(Enum):
    NAME = auto()  # stands where a word could: a placeholder, a piece of code
    NUMBER = auto()
    MARK = auto()  # plays no part in the sentence: a comment, a footnote's sign
    OPEN = auto()
    CLOSE = auto()
    BREAK = auto()  # no sentence runs through it


@dataclass(frozen=True)
class Code:
    """An inline part that is carried over as it is."""

    source: str
    role: Role
    tag: str = ""  # which OPEN a CLOSE ends
    is_ordered: bool = False  # as `%s` is, which takes the next argument
    sample: str = ""  # the figure that the translator sees in place of a plural's count


Part = str | Code
Edit = tuple[int, int, str]  # a stretch of a text, and what replaces it


class Span(NamedTuple):
    start: int
    end: int
    code: Code


def splice(text: str, edits: Iterable[Edit], offset: int = 0) -> str:
    """`text`, which starts at `offset`, with each stretch replaced."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position : start - offset], replacement]
        position = end - offset
    return "".join(pieces) + text[position:]


def joined(parts: Iterable[Part]) -> list[Part]:
    """With neighbouring strings as one, and no empty ones."""
    merged: list[Part] = []
    for is_text, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        merged += ["".join(map(str, run))] if is_text else run
    return merged


def spell(parts: Iterable[Part], escape: Callable[[str], str] = str) -> str:
    return "".join(escape(part) if isinstance(part, str) else part.source for part in parts)


def has_role(part: Part, *roles: Role) -> bool:
    return isinstance(part, Code) and part.role in roles


def partners(parts: Sequence[Part]) -> dict[int, int]:
    """From each tag's index to its partner's, for the pairs that nest and hold no break."""
    found: dict[int, int] = {}
    opened: list[tuple[int, str]] = []
    waiting: dict[str, int] = defaultdict(int)
    for index, part in enumerate(parts):
        if isinstance(part, str):
            continue
        if part.role is Role.OPEN:
            opened.append((index, part.tag))
            waiting[part.tag] += 1
        elif part.role is Role.BREAK:
            opened.clear()
            waiting.clear()
        while part.role is Role.CLOSE and waiting[part.tag]:
            start, tag = opened.pop()
            waiting[tag] -= 1
            if tag == part.tag:
                found |= {start: index, index: start}
                break
    return found
