"""Times of day in words, to be read as figures: word for word, `halb drei` is an hour late."""

import re
from collections.abc import Iterator
from functools import cache

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.rules.numerals import NUMERALS
from twinserve_models.translation.sentences.spelling import lower

_AT = {
    "en": "at|is|it's|it’s|was|until|till",
    "de": "um|ist|war|gegen|bis|ab",
    "fr": "à|vers|est",
    "cs": "v|ve|o|je|do|od|po|před|kolem",
}
# What must come before; the time; and the minutes to add to its hour, for each of its `count`.
_WORDINGS = {
    "en": [
        ("", "half past {hour}", 30),
        ("", "(?:a )?quarter past {hour}", 15),
        ("{at} ", "(?:a )?quarter to {hour}", -15),  # sales rose in the quarter to 5 million
        ("{at} ", "{count}(?: minutes)? past {hour}", 1),
        ("{at} ", "{count} minutes to {hour}", -1),
        ("at ", "{hour} (?=[a-z]){count}", 1),
    ],
    "de": [
        ("", "halb {hour}", -30),
        ("{at} ", "viertel nach {hour}", 15),
        ("{at} ", "viertel vor {hour}", -15),
        ("{at} ", "{count}(?: minuten)? nach {hour}", 1),
        ("{at} ", "{count}(?: minuten)? vor {hour}", -1),
    ],
    "fr": [
        ("{at} ", "{hour} heures? et demie", 30),
        ("{at} ", "{hour} heures? et quart", 15),
        ("{at} ", "{hour} heures? moins le quart", -15),
    ],
    "cs": [
        ("{at} ", "půl {hour}", -30),
        ("{at} ", "čtvrt na {hour}", -45),
        ("{at} ", "tři čtvrtě na {hour}", -15),
    ],
}
_CZECH_HOURS = "jedné druhé třetí čtvrté páté šesté sedmé osmé deváté desáté jedenácté dvanácté"
# Then it is an amount, a duration or a distance: půl druhé hodiny, à une heure et demie de Paris.
_NO_TIME = (
    r"(?![\w%]|[.,:]\d| (?:hundred|thousand|[mb]il+i|per|hodin|minut|jahren|tagen|de\b|d['’]))"
)
_LEAST_MINUTES = 5


def find_spoken_times(text: str, language: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and digits."""
    tag, plain = base_language(language), lower(text).replace("-", " ")
    between = " h " if tag == "fr" else ":"
    for pattern, each in _patterns(tag):
        for match in pattern.finditer(plain):
            values, count = _values(tag), match.groupdict().get("count")
            minutes = 60 * values[match["hour"]] + each * (values[count] if count else 1)
            hour, minute = divmod(minutes, 60)
            yield *match.span("time"), f"{hour or 12}{between}{minute:02}"


@cache
def _values(language: str) -> dict[str, int]:
    words = NUMERALS[language].below_hundred | {str(value): value for value in range(1, 60)}
    if language == "cs":
        words |= {word: hour for hour, word in enumerate(_CZECH_HOURS.split(), 1)} | {"jednu": 1}
    return {word: value for word, value in words.items() if word != "ein"}


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], int]]:
    if language not in _WORDINGS:
        return []

    def group(name: str, allowed: range) -> str:
        words = [word for word, value in _values(language).items() if value in allowed]
        return f"(?P<{name}>{'|'.join(sorted(words, key=len, reverse=True))})"

    parts = {
        "at": f"(?:{_AT[language]})",
        "hour": group("hour", range(1, 13)),
        "count": group("count", range(_LEAST_MINUTES, 60)),
    }
    return [
        (
            re.compile(
                rf"\b{before}(?P<time>(?>{time})(?: o['’]clock)?){_NO_TIME}".format(**parts)
            ),
            each,
        )
        for before, time, each in _WORDINGS[language]
    ]
