"""Ranges of weekdays, as in opening hours. The network garbles them, so CLDR names them."""

import re
from collections.abc import Iterator
from functools import cache

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.protection.placeholders import DayRange, Hidden, ProtectedSentence
from twinserve_models.translation.sentences.spelling import WORD, Kind, lower

# A dot belongs to the last day only if the first has one, and the sentence goes on.
_RANGE = re.compile(
    rf"(?<![\w.-])(?P<first>{WORD.pattern})(?P<dot>\.)?(?P<gap> ?)[-–](?P=gap)"
    rf"(?P<last>{WORD.pattern})(?![\w-])(?(dot)(?:\.(?=[,:]| [\d(a-zà-ž]))?)"
)


def find_day_ranges(text: str, language: str) -> Iterator[Hidden]:
    days = _days(language)
    for found in _RANGE.finditer(text) if "-" in text or "–" in text else ():
        first, last = days.get(lower(found["first"])), days.get(lower(found["last"]))
        is_prose = found["gap"] and len(found["last"]) == 2 and found["last"].islower()  # ne – po
        if first and last and first[0] != last[0] and not is_prose:
            span = DayRange(first[0], last[0], width=first[1])
            yield Hidden(*found.span(), found[0], Kind.NAME, days=span)


def with_day_ranges_named(
    source: ProtectedSentence, output: str, language: str, opens: bool
) -> str:
    """In place of their placeholders. `opens` is whether `output` begins a sentence."""
    for mark, hidden in source.hidden.items():
        if hidden.days and (names := _names(language, hidden.days.width)):
            text = f"{names[hidden.days.first]}–{names[hidden.days.last]}"
            if opens and output.startswith(mark):
                text = text[0].upper() + text[1:]
            output = re.sub(rf"{mark}[^\W\d_]*", text, output)
    return output


@cache
def _names(language: str, width: str) -> dict[int, str]:
    locale = known_locale(language)
    days = locale.days["stand-alone"][width] if locale else {}
    return {day: name.rstrip(".") for day, name in days.items()}


@cache
def _days(language: str) -> dict[str, tuple[int, str]]:
    """By spelling: the day and the width. English also has Tues and Thurs."""
    days: dict[str, tuple[int, str]] = {}
    for width in ("abbreviated", "wide"):
        days |= {lower(name): (day, width) for day, name in _names(language, width).items()}
    if "tue" in days:
        days |= {"tues": days["tue"], "thur": days["thu"], "thurs": days["thu"]}
    return days
