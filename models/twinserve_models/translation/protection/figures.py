"""Figures in each language's way of writing them, by CLDR's separators."""

import re
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from babel.numbers import get_decimal_symbol, get_group_symbol

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.protection.times import CLOCK, has_12_hours, on_24_hours

_SPACES = " \u00a0\u202f"
_CURRENCY = "[$€£¥¢₹₩₽]"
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
_TIME_WITH_DOT = re.compile(r"[012]?\d\.[0-5]\d")


class _Format(NamedTuple):
    group: str
    decimal: str
    pattern: re.Pattern[str]  # of a figure that can be read in only one way


@cache
def _format_of(language: str) -> _Format | None:
    if (locale := known_locale(language)) is None:
        return None
    group, decimal = get_group_symbol(locale), get_decimal_symbol(locale)
    # Where the decimal mark is a comma, people also group digits with spaces.
    groups = re.escape(group + _SPACES * (decimal == ","))
    pattern = rf"(?P<whole>[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)(?:\{decimal}(?P<part>\d+))?"
    return _Format(group, decimal, re.compile(pattern))


def is_label(figure: str, before: str, after: str, follows_name: bool) -> bool:
    """Whether the words around a bare figure make it a version, a heading's number or a time."""
    if not figure.replace(".", "").isdecimal() or _AFTER_AMOUNT.fullmatch(after):
        return False
    is_time = before in ("at", "until") and _TIME_WITH_DOT.fullmatch(figure)
    return bool(follows_name or is_time or _BEFORE_LABEL.fullmatch(before.lower()))


def localise(figure: str, source: str, target: str) -> str:
    """With the target's separators and clock. What is not plainly an amount stays as it is."""
    ours, theirs = _format_of(source), _format_of(target)
    if figure.isdecimal() or ours is None or theirs is None:
        return figure
    if CLOCK.search(figure):
        return figure if has_12_hours(target) else on_24_hours(figure).removesuffix(".")

    def respell(digits: re.Match[str]) -> str:
        amount = ours.pattern.fullmatch(digits[0])
        if amount is None or _IP_ADDRESS.fullmatch(digits[0]):
            return digits[0]
        whole = re.sub(r"\D", theirs.group, amount["whole"])
        return whole + theirs.decimal + amount["part"] if amount["part"] else whole

    return _DIGITS.sub(respell, figure)


def last_amount(figure: str, language: str) -> Decimal | None:
    """The value that a word behind the figure agrees with, if it can be read in only one way."""
    own = _format_of(language)
    amount = own and own.pattern.fullmatch(_DIGITS.findall(figure)[-1])
    return _value(amount) if amount else None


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


def lacks_figure(text: str, source: str, translation: str, target: str) -> bool:
    """Whether some figure of `text` has no figure of the same value in `translation`."""
    if not _DIGITS.search(text):
        return False
    theirs = set[Decimal]().union(*_readings(translation, target))
    return any(each.isdisjoint(theirs) for each in _readings(text, source))


def _value(amount: re.Match[str]) -> Decimal:
    whole = re.sub(r"\D", "", amount["whole"])
    return Decimal(f"{whole}.{amount['part'] or ''}")


def _readings(text: str, language: str) -> list[set[Decimal]]:
    """For each figure, the values that it may stand for."""
    own, readings = _format_of(language), []
    for digits in _DIGITS.findall(on_24_hours(text)):
        if own and (amount := own.pattern.fullmatch(digits)):
            readings.append({_value(amount)})
            if len(digits) == 4 and digits[:2] in ("19", "20"):  # the 1990s, the 90s
                readings[-1].add(Decimal(digits[2:]))
        else:  # a time, a date, or an amount in another language's spelling
            groups = re.findall(r"\d+", digits)
            readings.append({*map(Decimal, [*groups, "".join(groups), ".".join(groups[:2])])})
    return readings
