"""Finding a sentence's figures, and writing them with each language's separators and clock.

Only what is plainly an amount or a time is rewritten. Any other figure stays as it is.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from babel.numbers import get_decimal_symbol, get_group_symbol

from twinserve_models.translation.languages.language import Language, language
from twinserve_models.translation.sentences.spelling import SPACED

_SPACES = " \u00a0\u202f"
_SPACE, _CURRENCY = f"[{_SPACES}]", "[$€£¥¢₹₩₽]"
DIGITS = re.compile(rf"\d+(?:(?:[.,:/]|{_SPACE}(?=\d{{3}}(?!\d)))\d+)*")
# A time on the 12-hour clock. A dot that ends the text is the sentence's.
CLOCK = re.compile(
    rf"""(?<![\w.:,]) (?P<hour>1[0-2]|0?[1-9]) (?:[:.](?P<minute>[0-5]\d))? {_SPACE}?
    (?P<half>[apAP]) (?: \.[mM] (?:\.(?!$))? | [mM] ) (?!\w)""",
    re.VERBOSE,
)
# What has spaces and is still one: an IBAN, a telephone number, a card's, a date, 16 h 30.
_GROUPED = rf"""
    [A-Z]{{2}}\d\d (?:{_SPACE}[A-Z\d]{{4}}){{2,7}} (?:{_SPACE}\d{{1,3}})?
    | (?! [1-9]\d{{0,2}} (?:{_SPACE}\d{{3}})++ (?![{_SPACES}-]?\d) )  # not an amount
      (?: (?: \+\d{{1,3}} | \(\d{{2,5}}\) | 0\d{{1,4}} )
          (?: [{_SPACES}/-] (?:\(\d{{1,5}}\){_SPACE}?)? \d{{1,8}} ){{1,6}}
        | \d{{2,6}} (?:{_SPACE}\d{{2,6}}){{2,8}} )
    | \d\d?\.{_SPACE}\d\d?\.{_SPACE}\d{{4}} | \d\d?{_SPACE}h{_SPACE}[0-5]\d"""
# With all that belongs to it: -$1,500.25, 3.5kg, 20 %. A longer word behind it is a word.
FIGURE = re.compile(
    rf"""(?=[-−+±(A-Z\d$€£¥¢₹₩₽]) (?<!{SPACED}) (?<!{SPACED}[.,:/](?<=\d.))
    (?: (?P<grouped>{_GROUPED}) (?![.,]?\d|{SPACED}) | {CLOCK.pattern}
    | (?: (?<![^\s(]) [-−+±] )? {_CURRENCY}? \d++
      (?: (?<=\d) (?: [.,:/] | {_SPACE}(?=\d{{3}}(?!\d)) ) \d++ | (?![a-zß-ž]{{4}}) {SPACED}++ )*+
      (?: (?<=\d) {_SPACE}? (?: % | {_CURRENCY} | °[CF]? ) (?!{SPACED}) )? )""",
    re.VERBOSE,
)
# An IP address, or nine digits that may be a telephone's.
_NO_AMOUNT = re.compile(rf"(?:[0-2]?\d?\d\.){{3}}[0-2]?\d?\d|\d{{3}}(?:{_SPACE}\d{{3}}){{2}}")
_UNITS = "[mµnkcdMG]?(?:g|l|L|m|s|W|V|Hz|B|mol)|mcg|IU|oz|lbs?|mph|ft"
_NAME = re.compile(r"(?P<first>^\W*)?\b(?P<name>[A-ZÀ-Þ]\w*(?:\.[a-z]+)?) $")
_THOUSANDS_ELSEWHERE = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_LOOK_BACK = 40  # characters


class Figure(NamedTuple):
    start: int
    end: int
    is_amount: bool  # or a time: each language writes it in its own way
    ending: str = ""  # for a network to translate in place of an ordinal's own


class _Context(NamedTuple):
    """A language's patterns for what stands before and behind a figure."""

    label: re.Pattern[str]
    time: re.Pattern[str]
    joint: re.Pattern[str]
    unit: re.Pattern[str]
    ordinal: re.Pattern[str]
    decade: re.Pattern[str]


def find_figures(
    text: str, words_only: str, tag: str, is_name: Callable[[str], bool]
) -> Iterator[Figure]:
    """`words_only` is `text` with all that is hidden already blanked out."""
    own, last, follows_label = language(tag), None, False
    context = _context(own)
    for match in FIGURE.finditer(words_only):
        (start, end), figure = match.span(), match[0]
        before = text[max(0, start - _LOOK_BACK) : start]
        is_listed = last is not None and context.joint.fullmatch(text, last.end(), start)
        is_sure, shown = True, ""
        if match["grouped"]:
            is_sure = False
        elif match["half"]:  # of `2-5 pm`, nothing tells which half of the day the 2 is in
            is_sure = not (is_listed and last and not last["half"])
        elif context.ordinal.fullmatch(figure):
            shown = own.ordinals["other"]  # a network knows `th` far better than `rd`
        elif decade := context.decade.match(words_only, start):
            end = decade.end()
        elif figure.replace(".", "").isdecimal() and not context.unit.match(text, end):
            name = None if own.capitalises_nouns else _NAME.search(before)
            may_be_label = context.time.search(before) or (
                name and (name["first"] is None or is_name(name["name"]))
            )
            # Left as it is, the 1.125 of a dose would be read as a thousand times as much.
            is_sure = not (
                context.label.search(before)
                or (is_listed and follows_label)
                or (may_be_label and not _THOUSANDS_ELSEWHERE.fullmatch(figure))
            )
        last, follows_label = match, not is_sure
        yield Figure(start, end, is_sure, shown)


def localise(figure: str, source: str, target: str) -> str:
    """With the target's separators and clock."""
    locale = language(target).locale
    if figure.isdecimal() or locale is None or _NO_AMOUNT.fullmatch(figure):
        return figure
    if CLOCK.search(figure):
        has_24_hours = "H" in locale.time_formats["short"].pattern
        return CLOCK.sub(_on_24_hours, figure).removesuffix(".") if has_24_hours else figure

    def respell(digits: re.Match[str]) -> str:
        if (amount := _amount_pattern(source).fullmatch(digits[0])) is None:
            return digits[0]
        whole = re.sub(r"\D", get_group_symbol(locale), amount["whole"])
        return whole + get_decimal_symbol(locale) + amount["part"] if amount["part"] else whole

    return DIGITS.sub(respell, figure)


def value_of(digits: str, tag: str) -> Decimal | None:
    """If it is an amount in that language's spelling."""
    if (amount := _amount_pattern(tag).fullmatch(digits)) is None:
        return None
    return Decimal(re.sub(r"\D", "", amount["whole"]) + "." + (amount["part"] or ""))


def hour_of(time: re.Match[str]) -> int:
    """Of a `CLOCK`, from 0 to 23."""
    return int(time["hour"]) % 12 + 12 * (time["half"] in "pP")


def _on_24_hours(time: re.Match[str]) -> str:
    return f"{hour_of(time)}:{time['minute'] or '00'}"


@lru_cache(maxsize=1024)
def _amount_pattern(tag: str) -> re.Pattern[str]:
    if (locale := language(tag).locale) is None:
        return re.compile(r"(?P<whole>\d+)(?P<part>)")
    groups, decimal = re.escape(get_group_symbol(locale) + _SPACES), get_decimal_symbol(locale)
    whole = rf"[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+"
    return re.compile(rf"(?P<whole>{whole})(?:\{decimal}(?P<part>\d+))?")


@lru_cache(maxsize=1024)
def _context(own: Language) -> _Context:
    return _Context(
        label=re.compile(rf"(?i)(?:(?<!{SPACED})(?:{own.labels})\.?|[§#]) ?$"),
        time=re.compile(rf"(?i)\b(?:{own.before_times}) $"),
        joint=re.compile(rf" ?[-–/,、] ?|,? (?:{own.joiners}) "),
        unit=re.compile(rf"{_SPACE}(?:{_UNITS}|{own.after_amounts})\b"),
        ordinal=re.compile(rf"\d+(?:{own.ordinal_endings})"),
        decade=re.compile(rf"\d++(?={own.decades})"),
    )
