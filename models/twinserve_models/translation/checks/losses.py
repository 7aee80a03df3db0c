"""Words that must come through in some form, and that a translation reads well without."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

from twinserve_models.translation.checks.values import lost_numbers
from twinserve_models.translation.languages.language import NOTHING, Language, language
from twinserve_models.translation.protection.placeholders import Hidden, ProtectedSentence
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, WORD, Kind, lower

_COUNTRY_STEM = 3
_DIGIT = f"[\\d{PLACEHOLDERS}]"
# Only beside a figure, and where its dot does not end the sentence.
_SHORT_MONTH = re.compile(
    rf"\b\w{{3,4}}\.(?= {_DIGIT})|(?:(?<={_DIGIT} )|(?<={_DIGIT}\. ))\w{{3,4}}\.(?=.)"
)

Day = tuple[str, int]  # one of the `months` or the `days`, by its number


def lacks_a_word(source: ProtectedSentence, output: str, target: str) -> bool:
    """A name, a denial, a weekday, a month or a country."""
    ours, theirs = language(source.language), language(target)
    kept = (name for name, kept_in in source.names.items() if target in kept_in)
    if any(_lacks_name(name, output, theirs) for name in kept):
        return True
    denials = f"{theirs.denials}|{theirs.near_denials}"
    if theirs.denials != NOTHING and _has(ours.denials, source.text) and not _has(denials, output):
        return True
    days, countries = _named(source.text, ours)
    return any(_lacks_day(word[0], day, output, theirs) for word, day in days) or any(
        _lacks_country(code, output, theirs) for _, code in countries
    )


def adds_currency(source: ProtectedSentence, output: str, target: str) -> bool:
    """Dollars or euros that the source does not name. A mark hides which currency it holds."""
    ours, theirs = language(source.language).currencies, language(target).currencies
    written = " ".join([source.text, *(hidden.text for hidden in source.hidden.values())])
    return any(
        re.search(rf"(?i)\b(?:{theirs[sign]})", output)
        and not re.search(f"(?i){re.escape(sign)}|{ours[sign]}", written)
        for sign in ours.keys() & theirs.keys()
    )


def lost_words(text: str, source: str, output: str, target: str) -> Iterator[Hidden]:
    """What a second try should hide, since digits or CLDR's name can stand for it."""
    for start, end, value, is_whole in lost_numbers(text, source, output, target):
        if is_whole:
            yield Hidden(start, end, str(value), Kind.NUMBER)
    (days, countries), theirs = _named(text, language(source)), language(target)
    for word, day in days:
        if _lacks_day(word[0], day, output, theirs):
            names = [name for name, each in _calendar(theirs).items() if each == day]
            is_in_a_date = re.search(r"\d\S{0,2} $", text[: word.start()]) or re.match(
                r" \d\d?\b", text[word.end() :]
            )
            yield Hidden(*word.span(), names[0 if is_in_a_date else -1], Kind.NAME)
    for word, code in countries:
        if _lacks_country(code, output, theirs):
            yield Hidden(*word.span(), _countries(theirs)[code], Kind.NAME)


@lru_cache(maxsize=8)  # a sentence's targets all ask
def _has(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{pattern})\b", text))


def _lacks_name(name: str, output: str, theirs: Language) -> bool:
    """It may gain an ending, or become an adjective: Europe's, européen."""
    if name in output:
        return False
    stem = name[: max(3, len(name) - 2)]
    forms = (lower(stem), stem) if theirs.declines_names else lower(stem)
    return not any(word.startswith(forms) and word != lower(name) for word in WORD.findall(output))


def _lacks_day(word: str, day: Day, output: str, theirs: Language) -> bool:
    """It may be declined, be part of a word, or stay as it is in a name: Sunday Times."""
    length = 3 if theirs.declines_names else 4
    stems = [lower(name[:length]) for name, each in _calendar(theirs).items() if each == day]
    if word.endswith("."):  # a short name may stay short
        stems += [stem[:3] for stem in stems]
    return bool(stems) and word not in output and not any(stem in lower(output) for stem in stems)


def _lacks_country(code: str, output: str, theirs: Language) -> bool:
    """It may become an adjective, so only its first letters count."""
    if (name := _countries(theirs).get(code)) is None:
        return False
    name, output = (unicodedata.normalize("NFD", lower(each)) for each in (name, output))
    name, output = (re.sub("[\u0300-\u036f]", "", each) for each in (name, output))
    return name not in output and not re.search(rf"\b{name[:_COUNTRY_STEM]}", output)


@lru_cache(maxsize=64)  # a sentence's targets all ask
def _named(
    text: str, own: Language
) -> tuple[list[tuple[re.Match[str], Day]], list[tuple[re.Match[str], str]]]:
    """Its months and weekdays, and its countries with their codes."""
    calendar, days, countries = _calendar(own), [], []
    for word in WORD.finditer(own.without_homonyms(text)):
        if day := calendar.get(word[0]) or calendar.get(lower(word[0])):
            days.append((word, day))
        elif word[0].istitle() and (code := _country_code(word[0], own)):
            before, after = text[: word.start()], text[word.end() :]
            if not (re.search(r"(?:\s[A-Z]\w+ |-)$", before) or re.match(r"-| [A-Z]", after)):
                countries.append((word, code))  # and not New Mexico or Mexico City
    for short in _SHORT_MONTH.finditer(text):
        months = {n for name, n in own.months.items() if name.startswith(short[0][:-1])}
        if len(months) == 1 and short[0][:-1] not in calendar:
            days.append((short, ("months", months.pop())))
    return days, countries


@lru_cache(maxsize=1024)
def _calendar(own: Language) -> Mapping[str, Day]:
    kinds = ("months", "days")
    return {name: (kind, number) for kind in kinds for name, number in own.calendar(kind).items()}


@lru_cache(maxsize=1024)
def _countries(own: Language) -> Mapping[str, str]:
    """Those with a name of one word. The others have too many wordings: the US, America."""
    names = own.locale.territories.items() if own.locale else ()
    return {code: name for code, name in names if code.isalpha() and name.isalpha()}


@lru_cache(maxsize=10_000)
def _country_code(word: str, own: Language) -> str | None:
    forms = {word, *(own.base_forms(word) if own.declines_names else ())}
    return next((code for code, name in _countries(own).items() if name in forms), None)
