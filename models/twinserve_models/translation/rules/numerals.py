"""Each language's words for the whole numbers below a million."""

from itertools import product
from typing import NamedTuple


class Numerals(NamedTuple):
    """In lower case, with spaces for hyphens."""

    below_hundred: dict[str, int]
    hundred: str  # this and the rest are patterns
    thousand: str
    plus: str  # may stand before a remainder: two hundred and five
    ordinal: str  # ends what only begins like a whole number: twenty-first, nineteen sixties
    to: str  # joins the two ends of a range
    between: str  # opens a range whose ends `plus` joins


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    """A bar separates the forms of one number."""
    return {
        form: start + step * place
        for place, forms in enumerate(words.split())
        for form in forms.split("|")
    }


def _joined(shape: str, tens: dict[str, int], units: dict[str, int]) -> dict[str, int]:
    return {
        shape.format(tens=ten, units=unit): tens[ten] + units[unit]
        for ten, unit in product(tens, units)
    }


def _english() -> Numerals:
    units = _counted("one two three four five six seven eight nine", 1)
    teens = _counted(
        "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10
    )
    tens = _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    words = units | teens | tens | _joined("{tens} {units}", tens, units)
    ordinal = "first|second|third|(?:four|fif|six|seven|eigh|nin)th|[a-z]+ties"
    return Numerals(
        words, "(?:a )?hundred", "(?:a )?thousand", "and", ordinal, "and|or|to", "between"
    )


def _german() -> Numerals:
    units = _counted("ein|eins zwei drei vier fünf sechs sieben acht neun", 1)
    teens = _counted(
        "zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn", 10
    )
    tens = _counted("zwanzig dreißig|dreissig vierzig fünfzig sechzig siebzig achtzig", 20, 10)
    tens["neunzig"] = 90
    words = units | teens | tens | _joined("{units}und{tens}", tens, units)
    return Numerals(words, "hundert", "tausend", "und", "(?!)", "und|oder|bis", "zwischen")


def _french() -> Numerals:
    ones, others = _counted("un|une", 1), _counted("deux trois quatre cinq six sept huit neuf", 2)
    teens = _counted("dix onze douze treize quatorze quinze seize", 10)
    teens |= _joined("{tens} {units}", {"dix": 10}, _counted("sept huit neuf", 7))
    tens = _counted("vingt trente quarante cinquante soixante septante huitante nonante", 20, 10)
    words = ones | others | teens | tens | {"soixante et onze": 71, "quatre vingts": 80}
    words |= _joined("{tens} et {units}", tens, ones) | _joined("{tens} {units}", tens, others)
    words |= _joined("{tens} {units}", {"soixante": 60, "quatre vingt": 80}, teens)
    words |= _joined("{tens} {units}", {"quatre vingt": 80}, ones | others) | {"quatre vingt": 80}
    ordinal = "(?:un|deux|trois|quatr|cinqu|six|sept|huit|neuv|dix|[a-z]+z)ième"
    # In `dix pour cent trois ans après`, the hundred is not that of the number behind it.
    return Numerals(words, "cents?", "mille", "et", ordinal, "et|ou|à|pour", "entre")


def _czech() -> Numerals:
    units = _counted(
        "jeden|jedna|jedno dva|dvě|dvou|dvěma tři|tří|třech|třemi čtyři|čtyř|čtyřech|čtyřmi "
        "pět|pěti šest|šesti sedm|sedmi osm|osmi devět|devíti",
        1,
    )
    teens = _counted(
        "deset jedenáct dvanáct třináct čtrnáct patnáct šestnáct sedmnáct osmnáct devatenáct", 10
    )
    tens = _counted("dvacet třicet čtyřicet padesát šedesát sedmdesát osmdesát devadesát", 20, 10)
    teens, tens = (each | {f"{word}i": each[word] for word in each} for each in (teens, tens))
    words = units | teens | tens | _joined("{tens} {units}", tens, units)
    words |= _joined("{units}a{tens}", tens, units | {"jedn": 1})
    hundred, thousand = "st[oaěy]|stech|set", "tisíc(?:ích|ům|[ei])?"
    ordinal = r"prvn[íi]\w*|třetí\w*|(?:druh|čtvrt|pát|šest|sedm|osm|devát)(?:[áéý]\w*|ou)"
    return Numerals(words, hundred, thousand, "a", ordinal, "a|až|nebo|či|do", "mezi")


NUMERALS = {"en": _english(), "de": _german(), "fr": _french(), "cs": _czech()}
