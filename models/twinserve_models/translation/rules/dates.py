"""Dates: behind a placeholder a year looks like a day, and the network may lose the month."""

import re
from collections.abc import Sequence
from functools import cache

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.languages.inflection import declines_names
from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import WORD, lower

_DAY, _YEAR = re.compile(r"0?[1-9]|[12]\d|3[01]"), re.compile(r"[12]\d{3}")
_CZECH_LOCATIVE = str.maketrans("ae", "ui")  # ledna, lednu; prosince, prosinci
_MONTH_STEM = 4  # letters: enough to tell June from July
_NO_MONTH = re.compile(r"(?<!\b[Ii]n )\b(?:May|March)\b")  # unless it is `in May`
# What leads a month, where the network wrote what leads a day or a year.
_FOR_A_MONTH = {
    "de": {"am ": "im ", "Am ": "Im ", "Jahr ": ""},
    "fr": {"le ": "", "Le ": "En ", "du ": "de ", "Du ": "De ", "au ": "à "},
    "cs": {"den ": "", "dne ": "", "roce ": "", "roku ": ""},
}


def part_of_date(
    figure: str, before: Sequence[str], after: Sequence[str], language: str
) -> tuple[str, int] | None:
    """Whether a figure is a `day` or a `year`, and of which month. Two words stand on each side."""
    months = _months(language)
    following = after[1] if after[0] in (".", "of") else after[0]
    if _DAY.fullmatch(figure) and following in months and (after[0], language) != (".", "en"):
        return "day", months[following]
    if before[1] not in months:
        return None
    if _YEAR.fullmatch(figure):
        return "year", months[before[1]]
    # In March 12 people died.
    is_day = base_language(language) == "en" and lower(before[0]) != "in" and _DAY.fullmatch(figure)
    return ("day", months[before[1]]) if is_day else None


def names_a_day(word: str, language: str) -> bool:
    """Whether a figure beside this month or weekday is a day of the month."""
    return word in _months(language) or word in _weekdays(language).values()


def lacks_weekday(source: ProtectedSentence, output: str, language: str) -> bool:
    """A day may be declined, be part of a word, or stay as it is in a name: Sunday Times."""
    theirs, ending = _weekdays(language), -2 if declines_names(language) else None
    return any(
        lower(theirs[day][:ending]) not in lower(output) and name not in output
        for day, name in _weekdays(source.language).items()
        if theirs and lower(name) in source.words
    )


def lacks_month(source: ProtectedSentence, output: str, language: str) -> bool:
    """Like a day, it may be declined, be part of a word, or stay as it is in a name."""
    ours, theirs = _months(source.language), _months(language)

    def is_written(month: int) -> bool:
        stems = (lower(name[:_MONTH_STEM]) for name, number in theirs.items() if number == month)
        return any(stem in lower(output) for stem in stems)

    return any(
        word not in output and not is_written(ours[word])
        for word in WORD.findall(_NO_MONTH.sub("", source.text))
        if theirs and word in ours
    )


def with_dates_mended(source: ProtectedSentence, output: str, language: str) -> str:
    """`im März 2024`, where the network wrote `am 2024. März`, `im Mai 2024` or `im Jahr 2024`."""
    for mark, hidden in source.hidden.items():
        if hidden.month and _months(language):
            output = _with_month(source, output, language, mark, hidden.month)
            if hidden.unit == "year":
                output = _with_year_last(output, language, mark)
            else:
                output = _with_one_month(output, language, mark, hidden.month)
    return output


def _with_month(
    source: ProtectedSentence, output: str, language: str, mark: str, month: int
) -> str:
    ours, theirs = _find_months(source.text, source.language), _find_months(output, language)
    if month in theirs or month not in ours:  # a placeholder may carry it
        return output
    name = next(name for name, number in _months(language).items() if number == month)
    for number, word in theirs.items():
        if number not in ours and mark in output[max(0, word.start() - 7) : word.end() + 2]:
            return output[: word.start()] + name + output[word.end() :]
    return re.sub(rf"{mark}[^\W\d]*(?:\.(?= ))?", rf"\g<0> {name}", output)


def _with_one_month(output: str, language: str, mark: str, month: int) -> str:
    """Of `May 21 May`, the order that the language writes."""
    name = "|".join(name for name, number in _months(language).items() if number == month)
    kept = r"\1\2" if base_language(language) == "en" else r"\2\3"
    return re.sub(rf"\b((?:{name}) )({mark}\w*\.?)( (?:of )?(?:{name}))\b", kept, output)


def _with_year_last(output: str, language: str, mark: str) -> str:
    leads, month = _FOR_A_MONTH.get(base_language(language), {}), "|".join(_months(language))

    def swapped(date: re.Match[str]) -> str:
        lead, name = date.groups("")
        return f"{leads.get(lead, lead)}{name} {mark}"

    if re.search(rf"\b(?:{month}),? {mark}", output):
        return output
    return re.sub(rf"(\b\w+ )?{mark}\.? ({month})\b", swapped, output)


def _find_months(text: str, language: str) -> dict[int, re.Match[str]]:
    months = _months(language)
    return {
        number: word
        for word in WORD.finditer(text)
        if (number := months.get(word[0]) or months.get(lower(word[0])))
    }


@cache
def _weekdays(language: str) -> dict[int, str]:
    locale = known_locale(language)
    return dict(locale.days["format"]["wide"]) if locale else {}


@cache
def _months(language: str) -> dict[str, int]:
    """CLDR's full names, those for a date first."""
    if (locale := known_locale(language)) is None:
        return {}
    names = [*locale.months["format"]["wide"].items()]
    if locale.language == "cs":
        names += [(n, name[:-1] + name[-1].translate(_CZECH_LOCATIVE)) for n, name in names]
    names += locale.months["stand-alone"]["wide"].items()
    return {name: number for number, name in names}
