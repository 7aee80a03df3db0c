"""Whether each number of a source is in its translation, be it in digits or in words."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from twinserve_models.translation.languages.language import Language, language
from twinserve_models.translation.protection.figures import CLOCK, DIGITS, hour_of, value_of
from twinserve_models.translation.sentences.spelling import WORD, lower

_SMALLEST = 3  # one and two have too many other words: a, both, twice
_NEAR = 30  # characters


class SpeltNumber(NamedTuple):
    start: int
    end: int
    value: int
    is_whole: bool  # surely, unlike either number of `nineteen eighty` or `two or three hundred`


def lacks_figure(text: str, source: str, translation: str, target: str) -> bool:
    if not (figures := list(_readings(text, source))):
        return False
    theirs = _all_values(translation, target)
    return any(each.isdisjoint(theirs) for each in figures)


def lost_numbers(text: str, source: str, translation: str, target: str) -> list[SpeltNumber]:
    """Those in words, if both languages' files have their numerals."""
    numbers = _spelt_numbers(text, language(source)) if language(target).numerals else ()
    theirs = _all_values(translation, target) if numbers else set()
    return [number for number in numbers if number.value not in theirs]


def figures_differ(text: str, source: str, translation: str, target: str) -> bool:
    """Whether each side has a number that the other lacks. A person may leave one out."""
    pairs = (text, source, translation, target), (translation, target, text, source)
    return all(lacks_figure(*pair) or lost_numbers(*pair) for pair in pairs)


def _readings(text: str, tag: str) -> Iterator[set[Decimal]]:
    """For each number in digits, the values that may stand for it."""
    clocks = {time.start(): hour_of(time) for time in CLOCK.finditer(text)}
    for digits in DIGITS.finditer(text):
        groups, hour = re.findall(r"\d+", digits[0]), clocks.get(digits.start())
        if hour is None and (value := value_of(digits[0], tag)) is not None:
            is_decade = len(digits[0]) == 4 and 1900 <= value < 2100 and not value % 10
            yield {value, value % 100} if is_decade else {value}
            continue
        # A time, a date, or an amount in another language's spelling.
        wholes = {Decimal("".join(groups)), Decimal(".".join(groups[:2]))}
        yield {Decimal(groups[0]), *wholes, *([] if hour is None else [Decimal(hour)])}
        yield from ({Decimal(group), *wholes} for group in groups[1:] if group.strip("0"))


def _all_values(text: str, tag: str) -> set[Decimal | int]:
    """Also of numerals that only begin a word, and of months."""
    own = language(tag)
    values = set[Decimal | int]().union(*_readings(text, tag))
    values.update(own.months[word] for word in WORD.findall(text) if word in own.months)
    if own.numerals:
        reader = _reader(own)
        values.update(reader.value(found[0]) for found in reader.begun.finditer(_plain(text)))
    return values


@lru_cache(maxsize=64)  # a sentence's targets all ask
def _spelt_numbers(text: str, own: Language) -> list[SpeltNumber]:
    if not own.numerals:
        return []
    reader, plain, numbers = _reader(own), _plain(own.without_homonyms(text)), []
    for found in reader.whole.finditer(plain):
        (start, end), value = found.span(), reader.value(found[0])
        is_name = start > 1 and text[start].isupper()  # Channel Four
        is_joined = "-" in (text[start - 1 : start], text[end : end + 1])
        is_vague = value in (100, 1000)  # a thousand thanks
        if value >= _SMALLEST and not (is_name or is_joined or is_vague):
            around = f"{plain[max(0, start - _NEAR) : start]}\0{plain[end : end + _NEAR]}"
            is_part = reader.neighbour.search(around) or reader.range.search(found[0])
            numbers.append(SpeltNumber(start, end, value, not is_part))
    return numbers


def _plain(text: str) -> str:
    return lower(text).replace("-", " ")


class _Reader:
    """Of the whole numbers below a million, in lower case and with spaces for hyphens."""

    def __init__(self, own: Language) -> None:
        self._values = {form: value for value, forms in own.numerals.items() for form in forms}
        tens = [form for form, value in self._values.items() if value in range(20, 100, 10)]
        units = [form for form, value in self._values.items() if value < 10]
        for shape, ten, unit in product(own.compounds, tens, units):
            value = self._values[ten] + self._values[unit]
            self._values.setdefault(shape.format(tens=ten, units=unit), value)
        small, hundred, thousand = map(self._any_of, (range(100), [100], [1000]))

        def up_to(scale: str, smaller: str) -> str:
            rest = f"(?: ?(?:{own.plus} ?)?(?:{smaller}))?"
            return f"(?:(?:{smaller}) ?)?(?:{scale}){rest}|{smaller}"

        number = up_to(thousand, up_to(hundred, small))
        self.begun = re.compile(rf"\b(?:{number})")
        self.whole = re.compile(rf"\b(?:{number})(?![\w'’])")
        self.neighbour = re.compile(
            rf"(?:\d|\b(?:{small})) +(?:(?:{own.joiners}) )?\0|\0 (?:{own.plus} )?(?:\d|{small})"
        )
        self.range = re.compile(f" {own.plus} .*(?:{hundred}|{thousand})")
        self._part = re.compile(f"{hundred}|{thousand}|{small}")

    def value(self, words: str) -> int:
        thousands = rest = 0
        for value in map(self._values.__getitem__, self._part.findall(words)):
            if value == 1000:
                thousands, rest = rest or 1, 0
            else:
                rest = 100 * (rest or 1) if value == 100 else rest + value
        return 1000 * thousands + rest

    def _any_of(self, values: Sequence[int]) -> str:
        """The longest that matches. Czech has a thousand, so they go by their first letters."""
        endings: dict[str, list[str]] = {}
        for form in sorted(self._values, key=len, reverse=True):
            if self._values[form] in values:
                endings.setdefault(form[:2], []).append(form[2:])
        return "|".join(f"{head}(?:{'|'.join(rests)})" for head, rests in endings.items())


_reader = lru_cache(maxsize=64)(_Reader)
