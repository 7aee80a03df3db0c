"""Each language's words for ordinals and decades below a hundred, and their form in digits."""

import re
from collections.abc import Iterator, Mapping

_SMALLEST = 11
_ENGLISH = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ENGLISH |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_FRENCH_STEMS = {"e$": "", "cinq$": "cinqu", "neuf$": "neuv", "vingts$": "vingt"}
# Each hard ending, with the one that `první` and `třetí` have in its place.
_CZECH_ENDINGS = dict.fromkeys(("ý", "á", "é", "í", "ou"), "í")
_CZECH_ENDINGS |= {"ého": "ího", "ému": "ímu", "ém": "ím", "ým": "ím", "ých": "ích"}
_CZECH_UNITS = ("prvn", "druh", "třet", "čtvrt", "pát", "šest", "sedm", "osm", "devát")

Forms = Iterator[tuple[str, str]]


def ordinals_of(cardinals: Mapping[str, int], language: str) -> dict[str, str]:
    return {
        word: digits
        for cardinal, value in cardinals.items()
        if value >= _SMALLEST
        for word, digits in _FORMS[language](cardinal, value)
    }


def _english(cardinal: str, value: int) -> Forms:
    tens, space, last = cardinal.rpartition(" ")
    ordinal = _ENGLISH.get(last) or f"{re.sub('y$', 'ie', last)}th"
    yield tens + space + ordinal, f"{value}{ordinal[-2:]}"
    if value % 10 == 0:
        yield f"{cardinal[:-1]}ies", f"{value}s"


def _german(cardinal: str, value: int) -> Forms:
    for ending in ("te", "tem", "ten", "ter", "tes"):
        yield cardinal + "s" * (value >= 20) + ending, f"{value}."
    if value % 10 == 0:
        yield f"{cardinal}er", f"{value}er"


def _french(cardinal: str, value: int) -> Forms:
    for ending, stem in _FRENCH_STEMS.items():
        cardinal = re.sub(ending, stem, cardinal)
    yield f"{cardinal}ième", f"{value}e"


def _czech(cardinal: str, value: int) -> Forms:
    tens, _, units = cardinal.partition(" ")
    stem = re.sub("cet$", "cát", tens)
    for hard, soft in _CZECH_ENDINGS.items() if tens.endswith("t") else ():
        rest = f" {_CZECH_UNITS[value % 10 - 1]}{soft if value % 10 in (1, 3) else hard}"
        yield stem + hard + rest * bool(units), f"{value}."


_FORMS = {"en": _english, "de": _german, "fr": _french, "cs": _czech}
