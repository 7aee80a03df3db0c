"""Figures in each language's way of writing them, by CLDR's separators and clocks."""

import re
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol

from twinserve_models.files.documents.plurals import known_locale
from twinserve_models.kermit.text.locales import DOTS_ORDINALS, base_language

_SPACES = " \u00a0\u202f"
_CURRENCY = "[$€£¥¢₹₩₽]"
# A time on the 12-hour clock. A dot that ends the text is the sentence's.
CLOCK = re.compile(
    rf"""(?<![\w.:,]) (?P<hour>1[0-2]|0?[1-9]) (?:[:.](?P<minute>[0-5]\d))? [{_SPACES}]?
    (?P<half>[apAP]) (?: \.[mM] (?:\.(?!$))? | [mM] ) (?!\w)""",
    re.VERBOSE,
)
# A figure with all that belongs to it: -$1,500.25, 3.5kg, 20 %.
FIGURE = re.compile(
    rf"""(?: (?<![^\s(]) [-−+±] )? {_CURRENCY}? \d [\w\u0300-\u036f]*
    (?: (?<=\d) (?: [.,:/] (?=\d) | [{_SPACES}] (?=\d{{3}}\b) ) \w+ )*
    (?: (?<=\d) [{_SPACES}]? (?: % | {_CURRENCY} | °[CF]? ) (?!\w) )?""",
    re.VERBOSE,
)
_DIGITS = re.compile(rf"\d+(?:(?:[.,:/]|[{_SPACES}](?=\d{{3}}(?!\d)))\d+)*")
_IP_ADDRESS = re.compile(r"(?:[0-2]?\d?\d\.){3}[0-2]?\d?\d")
# Such a word, or a product's name, makes 3.11 a label, and `at` makes 7.30 a time.
_BEFORE_LABEL = re.compile(
    "v|ver|version|verze|verzi|release|update|build|chapter|section|paragraph|article|clause|rule"
    "|figure|fig|table|step|item|point|no|kapitel|abschnitt|nr|§|#"
)
_AFTER_AMOUNT = re.compile("thousand|million|billion|trillion|per|percent")
_ENGLISH_ORDINALS = {"one": "st", "two": "nd", "few": "rd", "other": "th"}
_TIME_WITH_DOT = re.compile(r"[012]?\d\.[0-5]\d")
_TIME = re.compile(r"[012]?\d[.:h][0-5]\d")
_HOUR = re.compile(r"[01]?\d|2[0-4]")
_AT, _HOURS = ("à", "vers", "v", "ve"), ("h", "heures", "hod", "hodin")
_BEFORE_TIME = re.compile("at|by|until|till|before|after|um|ab|bis|à|vers|dès|avant|après|ve?|do")


class _Format(NamedTuple):
    group: str
    decimal: str
    pattern: re.Pattern[str]  # of a figure that can be read in only one way
    has_24_hours: bool


@cache
def _format_of(language: str) -> _Format | None:
    if (locale := known_locale(language)) is None:
        return None
    group, decimal = get_group_symbol(locale), get_decimal_symbol(locale)
    # Where the decimal mark is a comma, people also group digits with spaces.
    groups = re.escape(group + _SPACES * (decimal == ","))
    pattern = rf"(?P<whole>[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)(?:\{decimal}(?P<part>\d+))?"
    return _Format(group, decimal, re.compile(pattern), "H" in locale.time_formats["short"].pattern)


def is_label(figure: str, before: str, after: str, follows_name: bool) -> bool:
    """Whether the words around a bare figure make it a version, a heading's number or a time."""
    if not figure.replace(".", "").isdecimal() or _AFTER_AMOUNT.fullmatch(after):
        return False
    is_time = before in ("at", "until") and _TIME_WITH_DOT.fullmatch(figure)
    return bool(follows_name or is_time or _BEFORE_LABEL.fullmatch(before.lower()))


def unit_of(figure: str, before: str, after: str) -> str | None:
    if figure.endswith("%"):
        return "percent"
    is_time = _TIME.fullmatch(figure) and (
        after in ("Uhr", "hod") or ("." not in figure and _BEFORE_TIME.fullmatch(before.lower()))
    )
    if is_time or CLOCK.match(figure):
        return "clock"
    if not _HOUR.fullmatch(figure):
        return None
    # `à 3 heures` may be a distance.
    is_hour = after == "Uhr" or (before.lower() in _AT and after in _HOURS and int(figure) > 12)
    return "hour" if is_hour else None


def needs_minutes(language: str) -> bool:
    """Whether an hour of the 24 is written `14:00`, since no word goes with it."""
    return (own := _format_of(language)) is not None and not own.has_24_hours


def localise_time(figure: str, language: str) -> str:
    if figure.isdecimal():
        return figure + ":00" * needs_minutes(language)
    return figure if base_language(language) == "fr" else figure.replace("h", ":")


def localise(figure: str, source: str, target: str) -> str:
    """With the target's separators and clock. What is not plainly an amount stays as it is."""
    ours, theirs = _format_of(source), _format_of(target)
    if figure.isdecimal() or ours is None or theirs is None:
        return figure
    if CLOCK.search(figure):
        return CLOCK.sub(_on_24_hours, figure).removesuffix(".") if theirs.has_24_hours else figure

    def respell(digits: re.Match[str]) -> str:
        amount = ours.pattern.fullmatch(digits[0])
        if amount is None or _IP_ADDRESS.fullmatch(digits[0]):
            return digits[0]
        whole = re.sub(r"\D", theirs.group, amount["whole"])
        return whole + theirs.decimal + amount["part"] if amount["part"] else whole

    return _DIGITS.sub(respell, figure)


def ordinal_ending(figure: str, language: str) -> str | None:
    """The network cannot choose it, since it never sees the digits."""
    if not figure.isdecimal():
        return None
    if (language := base_language(language)) == "fr":
        return "er" if figure == "1" else "e"
    if language in DOTS_ORDINALS:
        return "."
    return _ENGLISH_ORDINALS[Locale("en").ordinal_form(int(figure[-2:]))]


def figure_parts(figure: str) -> tuple[list[str], list[str]]:
    """Its groups of digits, and its signs and units in any order."""
    return re.findall(r"\d+", figure), sorted(re.sub(r"[\d\s.,]", "", figure))


def figures_differ(text: str, source: str, translation: str, target: str) -> bool:
    """Whether each side has a figure that the other lacks. One that only lacks may spell it out."""
    ours, theirs = _readings(text, source), _readings(translation, target)
    all_ours, all_theirs = set[Decimal]().union(*ours), set[Decimal]().union(*theirs)
    return any(each.isdisjoint(all_theirs) for each in ours) and any(
        each.isdisjoint(all_ours) for each in theirs
    )


def _readings(text: str, language: str) -> list[set[Decimal]]:
    """For each figure, the values that it may stand for."""
    own, readings = _format_of(language), []
    for digits in _DIGITS.findall(CLOCK.sub(_on_24_hours, text)):
        if own and (amount := own.pattern.fullmatch(digits)):
            whole = re.sub(r"\D", "", amount["whole"])
            readings.append({Decimal(f"{whole}.{amount['part'] or 0}")})
            if len(digits) == 4 and digits[:2] in ("19", "20"):  # the 1990s, the 90s
                readings[-1].add(Decimal(digits[2:]))
        else:  # a time, a date, or an amount in another language's spelling
            groups = re.findall(r"\d+", digits)
            readings.append({*map(Decimal, [*groups, "".join(groups), ".".join(groups[:2])])})
    return readings


def _on_24_hours(time: re.Match[str]) -> str:
    hour = int(time["hour"]) % 12 + 12 * (time["half"] in "pP")
    return f"{hour}:{time['minute'] or '00'}"
