"""A sentence with placeholders: masking a translation alike, and putting the strings back."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.figures import FIGURE, figure_parts, localise
from twinserve_models.translation.protection.times import localise_time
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
_CENTURY = re.compile(r"^19(?=[2-9]0$)")
_ENDING = re.compile(r"[^\W\d_]{1,4}\b")


class DayRange(NamedTuple):
    first: int  # Monday is 0
    last: int
    width: str  # of their names, in CLDR's terms


@dataclass(slots=True)
class Hidden:
    start: int
    end: int
    text: str
    kind: Kind
    is_amount: bool = False  # a figure that each language writes in its own way
    is_positional: bool = False  # `%s` or `{}`, which a program fills in by their order
    # Markup takes its spacing from the source: `<b>` hugs the next word, an emoji does not.
    space_before: bool = True
    space_after: bool = True
    # What a figure is: "clock" for `19:30`, "hour" for `19 Uhr`, "range" for either end of
    # `9:30 to 18:00`, "percent", "ordinal", "decade", or a month's "day" or "year".
    unit: str | None = None
    month: int | None = None
    scale: int | None = None  # a million, if that word follows
    country: str | None = None  # the code of one that each language names in its own way
    days: DayRange | None = None

    @property
    def is_named_by_rule(self) -> bool:
        return bool(self.country or self.days)

    @property
    def is_time(self) -> bool:
        return self.unit in ("clock", "hour", "range")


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
    names: Mapping[str, Set[str]] = field(default_factory=dict)
    countries: Sequence[str] = ()  # the codes of those left for it to translate

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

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
                wanted = list(map(figure_parts, spellings))
                same = (m.span() for m in FIGURE.finditer(text) if figure_parts(m[0]) in wanted)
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
        text = localise(hidden.text, self.language, language) if hidden.is_amount else hidden.text
        if hidden.unit == "decade" and base_language(language) == "cs":  # v 80. letech
            return _CENTURY.sub("", text)
        return localise_time(text, language) if hidden.is_time else text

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
