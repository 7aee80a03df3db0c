"""Times of day: telling them from durations and amounts, and writing them on a target's clock."""

import re
from collections.abc import Iterator
from functools import cache

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.languages.locales import base_language

_SPACE = "[ \u00a0\u202f]"
# A time on the 12-hour clock. A dot that ends the text is the sentence's.
CLOCK = re.compile(
    rf"""(?<![\w.:,]) (?P<hour>1[0-2]|0?[1-9]) (?:[:.](?P<minute>[0-5]\d))? {_SPACE}?
    (?P<half>[apAP]) (?: \.[mM] (?:\.(?!$))? | [mM] ) (?!\w)""",
    re.VERBOSE,
)
_START, _END = r"(?<![\w.:,])", r"(?![\w'’]|[.,:]\d)"
_HOUR = r"(?:[01]?\d|2[0-4])"
_MINUTES = rf"(?::|{_SPACE}?h{_SPACE}?)[0-5]\d"
WITH_H = re.compile(rf"{_START}({_HOUR}){_SPACE}?h(?:{_SPACE}?([0-5]\d))?{_END}")  # 16 h 30
_ANY = rf"{_HOUR}(?:{_MINUTES}|\.[0-5]\d|{_SPACE}?h)?{_END}"
_HOURS = rf"{_SPACE}(?:heures?|hod|hodin[uy]?)\b"
_AFTERNOON = rf"(?:1[3-9]|2[0-3])(?:{_HOURS}|{_SPACE}?h\b)"
_FROM = r"\b(?i:from|between|von|zwischen|de|entre|od|mezi)[ ]"
_TO = r"[ ](?:to|until|till|and|bis|und|à|et|do|a)[ ]"
_RANGE = re.compile(
    rf"""{_FROM} ({_ANY}) (?:{_HOURS}|{_SPACE}Uhr)? {_TO}
    (?= {_HOUR}{_MINUTES} | {_ANY}{_SPACE}Uhr | {_AFTERNOON} ) ({_ANY})""",
    re.VERBOSE,
)
# Each ends where a time begins. `à 3 heures` and `à 3 h de Paris` may be distances.
_TIME = re.compile(
    rf"""{_START} (?= {_ANY}{_SPACE}Uhr\b | {_HOUR}[.:][0-5]\d{_SPACE}hod\b )
    | \b(?i:at|by|until|till|before|after|um|ab|bis|à|vers|dès|avant|après|ve?|do)[ ]
        (?={_HOUR}{_MINUTES}{_END})
    | \b(?i:um|ve?)[ ] (?={_HOUR}\.[0-5]\d{_END})
    | \b(?i:ve?)[ ] (?={_HOUR}(?:{_HOURS}|{_SPACE}h\b))
    | \b(?i:à|vers|dès)[ ] (?= {_AFTERNOON}
        | (?<!\d[ ]à[ ]) {_HOUR}{_SPACE}?h\b (?![ ](?:de\b|d['’]|par\b)) )""",
    re.VERBOSE,
)
_MINUTES_APART = re.compile(
    rf"(?:\b(?:à|vers){_SPACE}|{_START}(?=\d+{_SPACE}Uhr)){_HOUR}"
    rf"({_SPACE}(?:Uhr|heures?)){_SPACE}([0-5]\d){_END}"
)
_BARE_HOUR = re.compile(rf"{_START}{_HOUR}{_END}")
_OPEN_RANGE = re.compile(
    rf"""(?: (?P<opening>{_FROM}) | (?<![\w.:,-]) ) (?P<first>1[0-2]|[1-9]) (?P<past>[:.][0-5]\d)?
    (?= (?: [-–] | (?(opening){_TO}|(?!)) ) {CLOCK.pattern} )""",
    re.VERBOSE,
)


def find_times(text: str) -> dict[int, str]:
    """By offset, the figures that are times of day: a `clock`, or either end of a `range`."""
    clocks = [m.end() for m in _TIME.finditer(text)] + [m.start() for m in CLOCK.finditer(text)]
    ends = [found.start(end) for found in _RANGE.finditer(text) for end in (1, 2)]
    return dict.fromkeys(clocks, "clock") | dict.fromkeys(ends, "range")


def unsaid_halves(text: str) -> Iterator[tuple[int, str]]:
    """Where `2-5 pm` leaves out a `pm` and `from 9 to 5 pm` an `am`, and which."""
    for found in _OPEN_RANGE.finditer(text):
        crosses = int(found["first"]) % 12 > int(found["hour"]) % 12
        yield found.end(), "pm" if (found["half"] in "pP") != crosses else "am"


def minutes_apart(text: str) -> Iterator[tuple[int, int, str]]:
    """What to replace so that `8 Uhr 30` is one figure, `8:30 Uhr`."""
    for found in _MINUTES_APART.finditer(text):
        yield found.start(1), found.end(), f":{found[2]}{found[1]}"


@cache
def has_12_hours(language: str) -> bool:
    """Such a language writes an hour of the 24 as `14:00`, since no word goes with it."""
    locale = known_locale(language)
    return locale is not None and "H" not in locale.time_formats["short"].pattern


def on_24_hours(text: str) -> str:
    def converted(time: re.Match[str]) -> str:
        hour = int(time["hour"]) % 12 + 12 * (time["half"] in "pP")
        return f"{hour}:{time['minute'] or '00'}"

    return CLOCK.sub(converted, text)


def localise_time(figure: str, language: str) -> str:
    if base_language(language) != "fr":
        figure = WITH_H.sub(lambda time: f"{time[1]}:{time[2] or '00'}", figure)
    needs_minutes = has_12_hours(language) and not CLOCK.search(figure)
    return _BARE_HOUR.sub(r"\g<0>:00", figure) if needs_minutes else figure
