"""A sentence with placeholders: masking a translation alike, and putting the strings back."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from twinserve_models.translation.protection.figures import DIGITS, FIGURE, localise
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS,
    Kind,
    placeholder,
    plain_spelling,
    words_of,
)

PLACEHOLDER = re.compile(f"[{PLACEHOLDERS}]")
_MARKUP = re.compile(f"( ?)([{placeholder(Kind.MARKUP, 0)}-{PLACEHOLDERS[-1]}])( ?)")
STAND_IN = re.compile(f"[{PLACEHOLDERS}\U00100000-\U0010fffd]")
_ENDING = re.compile(r"[^\W\d_]{1,4}\b")


@dataclass(slots=True)
class Hidden:
    start: int
    end: int
    text: str
    kind: Kind
    is_amount: bool = False  # a figure that each language writes in its own way
    is_positional: bool = False  # `%s` or `{}`, which a program fills in by their order
    ending: str = ""  # what the network reads behind its mark
    # Markup takes its spacing from the source: `<b>` hugs the next word, an emoji does not.
    space_before: bool = True
    space_after: bool = True


@dataclass
class ProtectedSentence:
    text: str  # in plain spelling and ordinary case, with placeholders
    language: str
    hidden: dict[str, Hidden]  # by placeholder, in the source's order
    around: tuple[str, str] = ("", "")  # the quotes and brackets that enclose `text`
    is_shouted: bool = False
    overflows: bool = False  # it needs more placeholders than there are
    rare_words: list[str] = field(default_factory=list)
    # Those left for the network to copy, each with the languages that keep its spelling.
    names: dict[str, Set[str]] = field(default_factory=dict)

    @cached_property
    def words(self) -> Sequence[str]:
        return words_of(self.text)

    @cached_property
    def has_digits(self) -> bool:
        return DIGITS.search(self.text) is not None

    @cached_property
    def positional(self) -> list[str]:
        return [mark for mark, hidden in self.hidden.items() if hidden.is_positional]

    def mask(self, translation: str, language: str) -> str:
        """A given translation in plain spelling, with placeholders for the same strings.

        A name may have an ending, and figures count as the same in each language's way of
        writing them: $3.50 and 3,50 $.
        """
        text = self.mask_exactly(translation)
        for mark, hidden in self.hidden.items():
            if mark in text:
                continue
            if hidden.kind == Kind.NUMBER:
                spellings = (hidden.text, self._localised(hidden, language))
                wanted = list(map(_figure_parts, spellings))
                same = (m.span() for m in FIGURE.finditer(text) if _figure_parts(m[0]) in wanted)
                found = next(same, None)
            else:
                found = _find_inflected(text, hidden.text)
            if found:
                text = text[: found[0]] + mark + text[found[1] :]
        return plain_spelling(text)

    def mask_exactly(self, text: str) -> str:
        """`text` with a placeholder for the first free occurrence of each hidden string."""
        text = PLACEHOLDER.sub(" ", text)
        for mark, hidden in sorted(self.hidden.items(), key=lambda item: -len(item[1].text)):
            if (start := _find_whole(text, hidden.text)) >= 0:
                spaced = f" {mark} " if hidden.kind == Kind.MARKUP else mark
                text = text[:start] + spaced + text[start + len(hidden.text) :]
        return text

    def restore(self, output: str, others: Mapping[str, str], localised_for: str | None) -> str:
        """Put back the hidden strings, and those that `others` has for its own marks.

        Markup and positional arguments keep the source's order, wherever the network put them.
        """
        if not (self.hidden or others):
            return output
        strings = dict(others)
        for mark, hidden in self.hidden.items():
            strings[mark] = self._localised(hidden, localised_for) if localised_for else hidden.text
        markup = [mark for mark, hidden in self.hidden.items() if hidden.kind == Kind.MARKUP]
        output = _in_order(_in_order(output, markup), self.positional)
        output = _MARKUP.sub(self._respace, output) if markup else output
        # One pass, since any of the strings may itself hold a character that is a mark.
        return STAND_IN.sub(lambda mark: strings[mark[0]], output)

    def _localised(self, hidden: Hidden, language: str) -> str:
        return localise(hidden.text, self.language, language) if hidden.is_amount else hidden.text

    def _respace(self, match: re.Match[str]) -> str:
        before, mark, after = match.groups()
        hidden = self.hidden[mark]
        if not (hidden.space_before or hidden.space_after):
            return mark + after
        return before * hidden.space_before + mark + after * hidden.space_after


def _in_order(text: str, marks: Sequence[str]) -> str:
    if len(marks) < 2:
        return text
    ordered = iter(marks)
    return PLACEHOLDER.sub(lambda mark: next(ordered) if mark[0] in marks else mark[0], text)


def _find_whole(text: str, string: str) -> int:
    """Where `string` first is, other than inside a word."""
    start = text.find(string)
    while start >= 0:
        end = start + len(string)
        joins_before = string[0].isalnum() and text[start - 1 : start].isalnum()
        if not (joins_before or (string[-1].isalnum() and text[end : end + 1].isalnum())):
            break
        start = text.find(string, end)
    return start


def _find_inflected(text: str, name: str) -> tuple[int, int] | None:
    start = text.find(name[:-1]) if len(name) > 3 and name.istitle() else -1
    ending = _ENDING.match(text, start + len(name) - 1) if start >= 0 else None
    return (start, ending.end()) if ending else None


def _figure_parts(figure: str) -> tuple[list[str], list[str]]:
    """Its groups of digits, and its signs and units in any order."""
    return re.findall(r"\d+", figure), sorted(re.sub(r"[\d\s.,]", "", figure))
