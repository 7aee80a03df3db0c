"""Numbers in words from thirteen up, to be read as figures: the network makes 8 of eighty."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from babel.numbers import format_decimal

from twinserve_models.kermit.text.locales import base_language
from twinserve_models.kermit.text.numerals import NUMERALS, Numerals
from twinserve_models.kermit.text.spelling import lower

_SMALLEST = 13
_GROUPED_FROM = 10_000  # a smaller one may be a year
_ARTICLES = {"ein", "un", "une"}
_NO_MULTIPLIERS = {"un", "jeden"}  # `un mille` is a mile, and `jeden set` is tennis
_OPENING = re.compile(r'(?:^\W*|: |["“„«] ?)$')
_LOOK_BACK = 40  # characters


def find_spelt_numbers(text: str, language: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and digits."""
    if (tag := base_language(language)) not in NUMERALS:
        return
    for start, end, value in _reader(tag).find(lower(text).replace("-", " ")):
        opens = _OPENING.search(text[max(0, start - _LOOK_BACK) : start])
        is_name = text[start].isupper() and not (opens or text.isupper())  # Ocean's Thirteen
        if value >= _SMALLEST and not is_name:
            yield (
                start,
                end,
                format_decimal(value, locale=tag, group_separator=value >= _GROUPED_FROM),
            )


class _Reader:
    def __init__(self, numerals: Numerals) -> None:
        self._values, hundred, thousand, plus, ordinal, to, between = numerals
        small = _any_of(list(self._values))
        self._part = re.compile(f"({small})|({hundred})|{thousand}")

        def up_to(scale: str, smaller: str) -> str:
            return f"(?:(?:{smaller}) ?)?(?:{scale})(?: ?(?:{plus} ?)?(?:{smaller}))?|{smaller}"

        self._number = re.compile(rf"\b(?:{up_to(thousand, up_to(hundred, small))})(?![\w'’])")
        numeral = f"{_any_of([w for w in self._values if w not in _ARTICLES])}|{hundred}|{thousand}"
        self._goes_on = re.compile(rf" (?:\d|(?:{numeral})\b|(?:{plus} )?(?:{ordinal})\b)")
        self._after_numeral = re.compile(rf"\b(?:{numeral}) $")
        self._after_amount = re.compile(rf"(?:\d|\b(?:{numeral})) +(?:(?:{to}) )?$")
        self._range = re.compile(rf"\b{between} .*(?:{hundred}|{thousand}) {plus} ")

    def find(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Start, end and value. `text` is in lower case, with spaces for its hyphens."""
        for match in self._number.finditer(text):
            start, end = match.span()
            parts = list(self._part.finditer(match[0]))
            has_scale = not all(part[1] for part in parts)
            if has_scale and len(parts) == 1 + (parts[0][0] in _NO_MULTIPLIERS):
                continue  # a thousand thanks, pour cent
            word_before = text.rfind(" ", 0, max(0, start - 1)) + 1
            if self._range.match(text, word_before, end):
                continue  # between five hundred and two thousand
            # Seven thirty, twenty-first and `two or three hundred` are not what their parts say.
            after = self._after_amount if has_scale else self._after_numeral
            before = text[max(0, start - _LOOK_BACK) : start]
            if not (after.search(before) or self._goes_on.match(text, end)):
                yield start, end, self._value(parts)

    def _value(self, parts: Sequence[re.Match[str]]) -> int:
        thousands = rest = 0
        for small, hundred in (part.groups() for part in parts):
            if small:
                rest += self._values[small]
            elif hundred:
                rest = 100 * (rest or 1)
            else:
                thousands, rest = rest or 1, 0
        return 1000 * thousands + rest


@cache
def _reader(language: str) -> _Reader:
    return _Reader(NUMERALS[language])


def _any_of(words: Sequence[str]) -> str:
    """The longest that matches. Czech has a thousand, so they are tried by their first letters."""
    ordered = sorted(words, key=lambda word: (word[:2], -len(word)))
    groups = groupby(ordered, lambda word: word[:2])
    return "|".join(f"{head}(?:{'|'.join(word[2:] for word in own)})" for head, own in groups)
