"""Abbreviations that the network reads in full, since its corpus shows them too seldom."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.languages.locales import base_language

_SPACE = "[ \u00a0\u202f]"
_WORD_START = r"(?<![^\s(\[\"“„«])"
_WORD_END = r"(?![\w@/-]|\.\w)"
_NO_WORD_FOLLOWS = f"(?!{_SPACE}[a-z])"


class Abbreviation(NamedTuple):
    start: int
    end: int
    words: str
    may_end_a_sentence: bool


def find_abbreviations(text: str, language: str) -> Iterator[Abbreviation]:
    pattern, meanings = _abbreviations(base_language(language))
    for match in pattern.finditer(text):
        words = meanings[_key(match[0])]
        if match[0][0].isupper():
            words = words[0].upper() + words[1:]
        yield Abbreviation(*match.span(), words, match["closing"] is not None)


def _key(spelling: str) -> str:
    return re.sub(_SPACE, "", spelling).casefold()


@cache
def _abbreviations(language: str) -> tuple[re.Pattern[str], dict[str, str]]:
    """Some need `more` words behind them, a unit needs a `figure`, and a month or a day a date."""
    table = (files(__package__) / "phrases" / "abbreviations.tsv").read_text("utf-8")
    rows = [row for line in table.splitlines() if (row := line.split("\t"))[0] == language]
    more, units = ({row[1]: row[2] for row in rows if row[3] == n} for n in ("more", "figure"))
    months, days = _calendar(language, "months"), _calendar(language, "days")
    opening = _any_of([*more, *(short[0].upper() + short[1:] for short in more)])
    month, any_month = _any_of(months), _any_of([*months, *months.values()])
    day = r"\d++(?:st|nd|rd|th|er)?+"
    date = rf"{day}\.?{_SPACE}{any_month}|{any_month}{_SPACE}\d"
    # Without its dot, Jan may be a name: we owe Jan 5 dollars, and at 5 Jan came.
    pattern = rf"""{_WORD_START} (?:
        {opening} (?=[,:]?\s+\S)
        | {_any_of(days)} (?=,?{_SPACE}(?:{date}))
        | {month} (?= (?<=\.){_SPACE}\d | {_SPACE}{day}{_NO_WORD_FOLLOWS} )
        | (?P<closing>
            (?<=\d{_SPACE}) (?: {_any_of(units)} | {month} (?: (?<=\.) | {_NO_WORD_FOLLOWS} ) )
            | (?<=\d\.{_SPACE}) {month} (?<=\.)
        )
    ) {_WORD_END}"""
    every = days | months | units | more
    return re.compile(pattern, re.VERBOSE), {_key(short): every[short] for short in every}


def _calendar(language: str, kind: str) -> dict[str, str]:
    """CLDR's short names, but for those that look like ordinary words: Czech `pro`."""
    if (locale := known_locale(language)) is None:
        return {}
    names, found = getattr(locale, kind)["format"], {}
    for number, short in names["abbreviated"].items():
        full = names["wide"][number]
        if short.endswith("."):
            found[short] = full
        elif short.istitle() and short != full:  # people write Sep, Sept and Sept.
            stems = (short, full[:4]) if full[5:] else (short,)
            found |= {stem + dot: full for stem in stems for dot in (".", "")}
    return found


def _any_of(spellings: Iterable[str]) -> str:
    """The longest first, and with or without a space after an inner dot: z.B., z. B."""
    escaped = map(re.escape, sorted(spellings, key=len, reverse=True))
    loose = (re.sub(r"\\\.(?=\w)", rf"\\.{_SPACE}?", each) for each in escaped)
    return f"(?:{'|'.join(loose) or '(?!)'})"
