"""Prose with inline parts, the line that the translator sees of it, and the check of its answer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import groupby

from twinserve_models.files.inline.plurals import numeral, numeral_pattern

LETTER = re.compile(r"[^\W\d_]")
LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"

_STAND_IN = r"</?\d+/?>|\{\d*\}|%(?:\(\d+\))?[ds](?![a-z])"
_NOT_PROSE = re.compile(f"({_STAND_IN}|[{LINE_ENDS}])")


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


def joined(parts: Iterable[Part]) -> list[Part]:
    """With neighbouring strings as one, and no empty ones."""
    merged: list[Part] = []
    for is_text, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        merged += ["".join(map(str, run))] if is_text else run
    return merged


def has_role(part: Part, *roles: Role) -> bool:
    return isinstance(part, Code) and part.role in roles


def partners(parts: Sequence[Part]) -> dict[int, int]:
    """From each tag's index to its partner's, for the pairs that nest and hold no break."""
    found: dict[int, int] = {}
    opened: list[tuple[int, str]] = []
    for index, part in enumerate(parts):
        if isinstance(part, str):
            continue
        if part.role is Role.OPEN:
            opened.append((index, part.tag))
        elif part.role is Role.CLOSE and opened and opened[-1][1] == part.tag:
            start, _ = opened.pop()
            found |= {start: index, index: start}
        elif part.role in (Role.CLOSE, Role.BREAK):
            opened.clear()
    return found


def segments(parts: Sequence[Part]) -> Iterator["Part | Line"]:
    """The lines to translate, amid the parts that stay where they are."""
    pieces: list[Part] = []
    for part in joined(parts):
        pieces += filter(None, _NOT_PROSE.split(part)) if isinstance(part, str) else [part]
    ends = {i for i, piece in enumerate(pieces) if isinstance(piece, str) and piece in LINE_ENDS}
    paired = partners([Code("", Role.BREAK) if i in ends else p for i, p in enumerate(pieces)])
    start = 0
    for index, piece in enumerate([*pieces, Code("", Role.BREAK)]):
        is_loose = has_role(piece, Role.BREAK, Role.OPEN, Role.CLOSE) and index not in paired
        if is_loose or index in ends:
            yield from _around_line(pieces[start:index])
            yield from pieces[index : index + 1]
            start = index + 1


def _around_line(parts: list[Part]) -> list["Part | Line"]:
    """Spaces, marks and tags at the two ends have no other place to go."""
    if not any(isinstance(p, str) and LETTER.search(p) and not _NOT_PROSE.match(p) for p in parts):
        return [*parts]
    paired, first, last = partners(parts), 0, len(parts) - 1

    def is_layout(part: Part) -> bool:
        return part.isspace() if isinstance(part, str) else part.role is Role.MARK

    while True:
        if is_layout(parts[first]):
            first += 1
        elif is_layout(parts[last]):
            last -= 1
        elif paired.get(first) == last:
            first, last = first + 1, last - 1
        else:
            return [*parts[:first], Line(parts[first : last + 1]), *parts[last + 1 :]]


class Line:
    """One or more sentences, with a stand-in that the translator keeps for each inline part."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._carried: list[tuple[str, Part]] = []
        self._figures: set[str] = set(
            re.findall(r"\d+(?:[.,]\d+)?", " ".join(p for p in parts if isinstance(p, str)))
        )
        self._samples: list[str] = []
        paired, spelt = partners(parts), list[str]()
        for index, (part, after) in enumerate(zip(parts, [*parts[1:], ""], strict=True)):
            if isinstance(part, str) and not _NOT_PROSE.match(part):
                spelt.append(part)
                continue
            if has_role(part, Role.CLOSE):
                spelt.append(spelt[paired[index]].replace("<", "</"))
            else:
                spelt.append(self._stand_in(part, "".join(spelt[-1:])[-1:], after))
            self._carried.append((spelt[-1], part))
        whole = "".join(spelt)
        self.text = whole.strip()
        self._before, _, self._after = whole.partition(self.text)

    def texts(self, source: str, target: str) -> list[str]:
        """What to have translated. The first text whose translation can be read is used.

        The translator is blind to a figure's value, so where the target's words agree with it,
        a sample number is first tried as a word.
        """
        text = self.text
        for sample in self._samples:
            if numeral_pattern(target, sample) and (word := numeral(source, sample)):
                text = re.sub(_figure(sample), word, text)
        return list(dict.fromkeys([text, self.text]))

    def read(self, translation: str, target: str) -> list[Part]:
        """The translation with its parts back in place. Raises if any is lost or misplaced."""
        if not translation.strip() or re.search(f"[{LINE_ENDS}]", translation):
            raise UnusableError("the translation is empty or has a line break")
        pieces = re.split(f"({_STAND_IN})", translation.strip())
        for sample in self._samples:
            pieces = _split_at_sample(pieces, sample, target)
        stand_ins, expected = pieces[1::2], [stand_in for stand_in, _ in self._carried]
        if Counter(stand_ins) != Counter(expected):
            raise UnusableError("a placeholder or a tag was lost or doubled")
        if _nesting(stand_ins) != _nesting(expected):
            raise UnusableError("tags do not nest as in the source")
        if any(pair[0] not in self._empty_pairs for pair in _empty_pairs(translation)):
            raise UnusableError("a tag has lost the words that it marked")
        waiting: dict[str, list[Part]] = {}
        for stand_in, part in reversed(self._carried):
            waiting.setdefault(stand_in, []).append(part)
        parts = [waiting[piece].pop() if n % 2 else piece for n, piece in enumerate(pieces)]
        return [self._before, *parts, self._after]

    def spell(self, other: "Line") -> str | None:
        """A translation of this line with the same stand-ins, if it has the same parts."""
        free = list(self._carried)
        own: list[str] = []
        for _, part in other._carried:
            if (match := next((pair for pair in free if pair[1] == part), None)) is None:
                return None
            free.remove(match)
            own.append(match[0])
        return None if other._samples else re.sub(_STAND_IN, lambda _: own.pop(0), other.text)

    @cached_property
    def _empty_pairs(self) -> set[str]:
        return {pair[0] for pair in _empty_pairs(self.text)}

    def _stand_in(self, part: Part, before: str, after: Part) -> str:
        number = len(self._carried)
        if isinstance(part, str):  # text that only looks like a stand-in
            return f"{{{number}}}"
        if part.role in (Role.OPEN, Role.MARK):
            return f"<{number}>" if part.role is Role.OPEN else f"<{number}/>"
        following = after if isinstance(after, str) else "a" * has_role(after, Role.NUMBER)
        if re.match(r"\w|[.,:]\d", following):
            return "{}" if part.is_ordered else f"{{{number}}}"
        if part.sample and part.sample not in self._figures and before in " (>":
            self._figures.add(part.sample)
            self._samples.append(part.sample)
            return part.sample
        if part.role is Role.NUMBER:
            return "%d" if part.is_ordered else f"%({number})d"
        return "%s" if part.is_ordered else f"{{{number}}}"


def _figure(sample: str) -> str:
    digits = re.sub(r"000", r"[.,\\s]?000", sample.replace(".", "[.,]"))
    return rf"(?<![\w{{(</])(?<!\d[.,]){digits}(?![.,]?\d)|(?<=\()(?<!%\(){digits}(?![.,]?\d)"


def _split_at_sample(pieces: list[str], sample: str, target: str) -> list[str]:
    """Text and stand-ins by turns, now also cut at the sample: as a figure, or else as a word."""
    for pattern in filter(None, (_figure(sample), numeral_pattern(target, sample))):
        cut: list[str] = []
        for number, piece in enumerate(pieces):
            first, *others = [piece] if number % 2 else re.split(pattern, piece)
            cut += [first, *(item for other in others for item in (sample, other))]
        if len(cut) > len(pieces):
            return cut
    return pieces


def _nesting(stand_ins: Iterable[str]) -> dict[str, str | None]:
    """For each tag, the one that is open around it."""
    opened: list[str] = []
    parents: dict[str, str | None] = {}
    for stand_in in stand_ins:
        if re.fullmatch(r"</?\d+>", stand_in):
            parents[stand_in] = opened[-1] if opened else None
            opened[-1:] = [] if "/" in stand_in else [*opened[-1:], stand_in]
    return parents


def _empty_pairs(text: str) -> Iterator[re.Match[str]]:
    return re.finditer(r"<(\d+)>(?=\s*</\1>)", text)
