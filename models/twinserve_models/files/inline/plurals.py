"""A language's plural forms, each with a number that takes it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

from twinserve_models.files.locales import locale_of
from twinserve_models.translation.languages.language import language as language_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")

# 3 comes before 2, which has genders in many languages.
_WHOLE_NUMBERS = (1, 3, 5, 2, 4, *range(6, 200), 0, 1_000_000)
_FRACTION = "1.5"
_SPELT = ("1", "3", "5")

_Name = TypeVar("_Name", bound=Hashable)


@dataclass(frozen=True)
class Form:
    sample: str
    is_only_for_one: bool = False  # French also uses its singular for 0, and Russian for 21
    is_ordinal: bool = False


def forms_of(rule: Callable[[int], _Name], names: Iterable[_Name]) -> dict[_Name, Form]:
    """A form that no whole number takes is that of fractions."""
    numbers: dict[_Name, list[int]] = {}
    for number in _WHOLE_NUMBERS:
        numbers.setdefault(rule(number), []).append(number)
    return {
        name: Form(str(numbers[name][0]), numbers[name] == [1])
        if name in numbers
        else Form(_FRACTION)
        for name in names
    }


@lru_cache(maxsize=256)
def cldr_forms(language: str, is_ordinal: bool = False) -> dict[str, Form]:
    rule = locale_of(language).ordinal_form if is_ordinal else locale_of(language).plural_form
    forms = forms_of(rule, (name for name in CATEGORIES if name in {*rule.tags, "other"}))
    return {name: replace(form, is_ordinal=is_ordinal) for name, form in forms.items()}


def cldr_category(language: str, form: Form) -> str:
    """The category that `language` gives to the sample of another language's form."""
    locale = locale_of(language)
    return (locale.ordinal_form if form.is_ordinal else locale.plural_form)(Decimal(form.sample))


def numeral(tag: str, sample: str) -> str | None:
    words = language_of(tag).numerals.get(int(sample), ()) if sample in _SPELT else ()
    return words[0] if words else None


def numeral_pattern(tag: str, sample: str) -> str | None:
    """All forms of the sample as a word, if the language's nouns agree with it."""
    own, forms = language_of(tag), ""
    if sample == "1":
        forms = own.ones
    elif sample in _SPELT and "few" in cldr_forms(tag):
        forms = "|".join(own.numerals.get(int(sample), ()))
    return rf"(?i)(?<![\w'’])(?:{forms})\b" if forms else None
