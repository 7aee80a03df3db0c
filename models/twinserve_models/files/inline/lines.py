"""The lines that a translator is given of some parts, and the check of its answers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from twinserve_models.files.inline.parts import (
    Code,
    Part,
    Role,
    UnusableError,
    has_role,
    joined,
    partners,
)
from twinserve_models.files.inline.plurals import numeral, numeral_pattern
from twinserve_models.files.inline.slots import SLOT, SLOTS, code_in, slot

LETTER = re.compile(r"[^\W\d_]")
LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"

_GAP = re.compile(f"[{LINE_ENDS}]| {{3,}}")  # a run of spaces sets off a column
_APART = re.compile(f"([{SLOTS}]|{_GAP.pattern})")
_BREAK = Code("", Role.BREAK)


def segments(parts: Sequence[Part]) -> Iterator["Part | Line"]:
    """The lines to translate, amid the parts that stay where they are."""
    pieces: list[Part] = []
    for part in joined(parts):
        pieces += filter(None, _APART.split(part)) if isinstance(part, str) else [part]
    cuts = [_BREAK if isinstance(p, str) and _GAP.fullmatch(p) else p for p in pieces]
    # A tag with no partner cuts the line, and so parts the pairs around it.
    for _ in range(2 if any(has_role(part, Role.OPEN, Role.CLOSE) for part in cuts) else 0):
        paired = partners(cuts)
        cuts = [
            _BREAK if has_role(part, Role.OPEN, Role.CLOSE) and index not in paired else part
            for index, part in enumerate(cuts)
        ]
    start = 0
    for index, cut in enumerate([*cuts, _BREAK]):
        if has_role(cut, Role.BREAK):
            yield from _around_line(pieces[start:index])
            yield from pieces[index : index + 1]
            start = index + 1


def _around_line(parts: list[Part]) -> list["Part | Line"]:
    """Spaces, marks and tags at the two ends have no other place to go."""
    if not any(isinstance(part, str) and LETTER.search(part) for part in parts):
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
    """One or more sentences. Its `text` has a slot for each code, or a figure for a count."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._carried: dict[str, Part] = {}  # by its slot or its figure
        self._samples: list[str] = []
        prose = " ".join(part for part in parts if isinstance(part, str))
        figures, paired, spelt = set(re.findall(r"\d+(?:[.,]\d+)?", prose)), partners(parts), [""]
        for index, part in enumerate(parts):
            number = len(self._carried)
            if isinstance(part, str) and not SLOT.match(part):
                spelt.append(part)
                continue
            if isinstance(part, str):  # text that only looks like a slot
                spelt.append(slot(Role.MARK, number))
            elif part.role is Role.CLOSE:
                spelt.append(slot(Role.CLOSE, int(code_in(spelt[paired[index] + 1]).tag)))
            elif part.sample and part.sample not in figures and _stands_free(parts, index):
                figures.add(part.sample)
                self._samples.append(part.sample)
                spelt.append(part.sample)
            else:
                spelt.append(slot(part.role, number, part.is_ordered))
            self._carried[spelt[-1]] = part
        whole = "".join(spelt)
        self.text = whole.strip()
        self._before, _, self._after = whole.partition(self.text)

    def texts(self, source: str, target: str) -> list[str]:
        """What to have translated. The first text whose translation can be read is used.

        A translator may see a figure only as a placeholder, so where the target's words agree with
        it, a sample number is first tried as a word.
        """
        text = self.text
        for sample in self._samples:
            if numeral_pattern(target, sample) and (word := numeral(source, sample)):
                text = re.sub(rf"{_figure(sample)}(?![\w.])", word, text)
        return list(dict.fromkeys([text, self.text]))

    def read(self, translation: str, target: str) -> list[Part]:
        """The translation with its parts back in place. Raises if any is lost or misplaced."""
        if not translation.strip() or re.search(f"[{LINE_ENDS}]", translation):
            raise UnusableError("the translation is empty or has a line break")
        pieces = SLOT.split(translation.strip())
        for sample in self._samples:
            pieces = _split_at_sample(pieces, sample, target)
        if Counter(pieces[1::2]) != Counter(self._carried.keys()):
            raise UnusableError("a placeholder or a tag was lost or doubled")
        if len(pieces) > 3 and _parents(translation) != _parents(self.text):
            raise UnusableError("tags do not nest as in the source")
        if len(pieces) > 3 and _empty_pairs(translation) - _empty_pairs(self.text):
            raise UnusableError("a tag has lost the words that it marked")
        parts = [self._carried[piece] if n % 2 else piece for n, piece in enumerate(pieces)]
        return [self._before, *parts, self._after]

    def spell(self, other: "Line") -> str | None:
        """A translation of this line with the same slots, if it has the same parts."""
        free: dict[Part, list[str]] = {}
        for own, part in reversed(self._carried.items()):
            free.setdefault(part, []).append(own)
        if other._samples or Counter(other._carried.values()) - Counter(self._carried.values()):
            return None
        return SLOT.sub(lambda theirs: free[other._carried[theirs[0]]].pop(), other.text)


def _stands_free(parts: Sequence[Part], index: int) -> bool:
    """Whether a figure in this place would be read as one, and could be found again."""
    before = parts[index - 1] if index else " "
    after = parts[index + 1] if index + 1 < len(parts) else " "
    is_free = before[-1] in " (" if isinstance(before, str) else before.role is Role.OPEN
    if isinstance(after, str):
        return is_free and not re.match(r"[.,:]?\d", after)
    return is_free and after.role is not Role.NUMBER


def _figure(sample: str) -> str:
    digits = re.sub(r"000", r"[.,\\s]?000", sample.replace(".", "[.,]"))
    return rf"(?<!\w)(?<!\d[.,]){digits}(?![.,]?\d)"


def _split_at_sample(pieces: list[str], sample: str, target: str) -> list[str]:
    """Text and slots by turns, now also cut at the sample: as a figure, or else as a word."""
    for pattern in filter(None, (_figure(sample), numeral_pattern(target, sample))):
        cut: list[str] = []
        for number, piece in enumerate(pieces):
            first, *others = [piece] if number % 2 else re.split(pattern, piece)
            cut += [first, *(item for other in others for item in (sample, other))]
        if len(cut) > len(pieces):
            return cut
    return pieces


def _parents(text: str) -> dict[str, str]:
    """For each pair of tags, the one around it."""
    codes = list(map(code_in, SLOT.findall(text)))
    opened, parents = [""], {}
    for index in sorted(partners(codes)):
        if codes[index].role is Role.CLOSE:
            opened.pop()
        else:
            parents[codes[index].tag] = opened[-1]
            opened.append(codes[index].tag)
    return parents


def _empty_pairs(text: str) -> set[str]:
    pieces = [code_in(p) if SLOT.match(p) else p for p in SLOT.split(text) if p.strip()]
    return {
        first.tag
        for first, second in pairwise(pieces)
        if isinstance(first, Code) and first.role is Role.OPEN and has_role(second, Role.CLOSE)
    }
