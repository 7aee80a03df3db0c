"""Numbers and ordinals in words, to be read as figures: the network makes 8 of eighty."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from babel.numbers import format_decimal

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.rules.numerals import NUMERALS
from twinserve_models.translation.rules.ordinals import ordinals_of
from twinserve_models.translation.rules.scales import scale_of
from twinserve_models.translation.sentences.spelling import WORD, lower

_SMALLEST = 13
_GROUPED_FROM = 10_000  # a smaller one may be a year
_ARTICLES = {"ein", "un", "une"}
_NO_MULTIPLIERS = {"un", "jeden"}  # `un mille` is a mile, and `jeden set` is tennis
_OPENING = re.compile(r'(?:^\W*|: |["“„«] ?)$')
_LOOK_BACK = 40  # characters

Found = tuple[int, int, str]  # start, end and digits


def find_spelt_numbers(text: str, language: str) -> Iterator[Found]:
    if (tag := base_language(language)) not in NUMERALS:
        return
    reader, plain = _reader(tag), lower(text).replace("-", " ")
    for start, end, digits in (*reader.cardinals(plain), *reader.ordinals(plain)):
        opens = _OPENING.search(_before(text, start))
        if text[start].islower() or opens or text.isupper():  # else a name: Ocean's Thirteen
            yield start, end, digits


class _Reader:
    """Texts are in lower case, with spaces for their hyphens."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._values, hundred, thousand, plus, ordinal, to, between = NUMERALS[language]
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
        self._ordinals = ordinals_of(self._values, language)
        self._ordinal = re.compile(
            rf"\b(?!(?<=\ba )\w+ second)(?:{_any_of(list(self._ordinals))})\b"
        )

    def cardinals(self, text: str) -> Iterator[Found]:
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
            is_part = after.search(_before(text, start)) or self._goes_on.match(text, end)
            value = self._value(parts)
            if not is_part and (value >= _SMALLEST or self._counts_trillions(text, end)):
                grouped = format_decimal(value, locale=self._language)
                yield start, end, grouped if value >= _GROUPED_FROM else str(value)

    def ordinals(self, text: str) -> Iterator[Found]:
        """But for `one twentieth` and `a twenty-second delay`."""
        for match in self._ordinal.finditer(text):
            (start, end), digits = match.span(), self._ordinals[match[0]]
            if not self._after_numeral.search(_before(text, start)):
                yield start, end + (digits[-1] == "." == text[end : end + 1]), digits

    def _counts_trillions(self, text: str, end: int) -> bool:
        """Behind a figure, a rule keeps them apart from billions."""
        word = WORD.match(text, end + 1)
        return word is not None and scale_of("", word[0], self._language) == 10**12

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
    return _Reader(language)


def _before(text: str, offset: int) -> str:
    return text[max(0, offset - _LOOK_BACK) : offset]


def _any_of(words: Sequence[str]) -> str:
    """The longest that matches. Czech has a thousand, so they are tried by their first letters."""
    ordered = sorted(words, key=lambda word: (word[:2], -len(word)))
    groups = groupby(ordered, lambda word: word[:2])
    return "|".join(f"{head}(?:{'|'.join(word[2:] for word in own)})" for head, own in groups)
