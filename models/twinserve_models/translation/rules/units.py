"""Units beside hidden figures: a placeholder does not show if it is a year, a time or a price."""

import re
from functools import cache
from importlib.resources import files

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.protection.times import has_12_hours
from twinserve_models.translation.sentences.spelling import Kind

# What speaks of a currency, in any of the table's languages.
_CURRENCIES = {"dollar": r"dol+ar|buck|usd|\$", "euro": r"\beur(?!op)|€"}
# What the network writes before a time that it takes for a year or a duration, and what is right.
_BEFORE_A_TIME = {"en": ("in", "at"), "de": ("in|im Jahr", "um"), "fr": ("en|dans", "à")}
# The corpus seldom has `3rd` or `de 9 heures à 18 heures`, so they are read in the usual form.
_FIRST_OF_TWO_UNITS = re.compile(rf"(?<=[Dd]e {PLACEHOLDER.pattern}) heures?(?= à . heures)")
_RARE_ORDINAL = re.compile(rf"(?<={PLACEHOLDER.pattern})(?:st|nd|rd)\b")
_PRICE, _HOURLY = re.compile("[$€£]"), re.compile(r"(?i)hour|stunde|heure|hodin|\bhr?\b")
_SCALE = r"(?: (?i:[mb]ill?i[aoó]\w+|trillion\w*))?"


def with_units(source: ProtectedSentence) -> str:
    """What the network reads: a time or a percentage has a word behind it that says so."""

    def named(mark: re.Match[str]) -> str:
        unit = source.hidden[mark[0]].unit or ""
        words = _words(source.language).get(unit)
        if not words or _any_of(unit, source.language).match(source.text, mark.end()):
            return mark[0]
        return f"{mark[0]} {words[0]}"

    if not source.hidden:
        return source.text
    text = _FIRST_OF_TWO_UNITS.sub("", PLACEHOLDER.sub(named, source.text))
    return _RARE_ORDINAL.sub("th", text)


def without_extra_units(source: ProtectedSentence, output: str, language: str) -> str:
    """Less a unit that its figure shows itself, and a currency that the source does not name."""
    for mark, hidden in source.hidden.items():
        unit = hidden.unit
        if hidden.is_time:
            output = _as_a_time(output, mark, language)
            unit = "clock" if unit != "hour" or has_12_hours(language) else None
        if unit in ("clock", "percent"):
            copied = [f" {word}" for word in _words(source.language).get(unit, [])[:1]]
            extra = "|".join([_any_of(unit, language).pattern, *copied])
            output = re.sub(f"(?<={mark})(?:{extra})+", "", output)
        elif hidden.kind == Kind.NUMBER:
            if _PRICE.search(hidden.text) and not _HOURLY.search(source.text):
                output = re.sub(f"(?<={mark}){_any_of('clock', language).pattern}", "", output)
            for currency, mention in _CURRENCIES.items():
                if not re.search(mention, source.text + hidden.text, re.IGNORECASE):
                    extra = f"(?: de| d')?{_any_of(currency, language).pattern}"
                    output = re.sub(f"({mark}{_SCALE}){extra}", r"\1", output)
    return output


def _as_a_time(output: str, mark: str, language: str) -> str:
    """`um 14 Uhr`, where the network wrote `in 14 Stunden` or `um 14`."""
    if prepositions := _BEFORE_A_TIME.get(base_language(language)):
        wrong, right = prepositions
        output = re.sub(rf"\b(?:{wrong})(?= {mark})", right, output)
    usual = "".join(f" {word}" for word in _words(language).get("clock", [])[:1])
    lacking = rf"(?![\w-]| \S+ {PLACEHOLDER.pattern})"  # the last of `9 bis 18` names it for both
    return re.sub(
        f"(?<={mark})(?:(?:{_any_of('clock', language).pattern})+|{lacking})", usual, output
    )


@cache
def _any_of(unit: str, language: str) -> re.Pattern[str]:
    longest_first = sorted(_words(language).get(unit, ()), key=len, reverse=True)
    return re.compile(rf" ?(?i:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![\w'-])")


@cache
def _words(language: str) -> dict[str, list[str]]:
    """By unit, the usual word first."""
    table = (files(__package__) / "phrases" / "units.tsv").read_text("utf-8")
    header, *rows = (line.split("\t") for line in table.splitlines())
    if (language := base_language(language)) not in header:
        return {}
    return {row[0]: row[header.index(language)].split("|") for row in rows}
