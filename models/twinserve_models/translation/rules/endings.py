"""The endings of ordinals and decades. The network cannot choose them: it never sees the digits."""

import re

from babel import Locale

from twinserve_models.translation.languages.locales import DOTS_ORDINALS, base_language
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.rules.dates import names_a_day
from twinserve_models.translation.sentences.spelling import WORD

_ORDINAL_ENDINGS = {"en": "st|nd|rd|th", "fr": "e|er|re|ère|è?me|nde?"}
_ENGLISH = {"one": "st", "two": "nd", "few": "rd", "other": "th"}
_DECADE = r"(?:1\d|20)?\d0"
_DECADES = {
    # Without such a word, `30s` is half a minute.
    "en": r"(?:(?:\b(?i:the|early|mid|late|my|your|his|her|our|their)|(?<=0s)(?:,| and| or))"
    rf"[ -]['’]?|\b(?=\d{{4}}))({_DECADE})s\b",
    "de": rf"\b({_DECADE})er(?=n\b|[ -]Jahr)",
    "fr": rf"\bannées ({_DECADE})\b",
    "cs": r"\b(\d0)\. l[eé]t",
}
_DECADE_ENDINGS = {"en": "s", "de": "er", "fr": "", "cs": "."}
_ARTICLE = r"\b(?i:d(?:e[mnrs]|ie|as)|[ia]m|zu[mr]|vom|beim|(?:[mds]?ein|ihr|unser)\w{0,2}) "
# Not a list's number, nor the month of `5. 3. 2024`, nor the end of a sentence.
_DOTTED_ORDINAL = rf"(?:{_ARTICLE}|(?<=[ (])(?<!\d\. )(?=\d++\. [a-zà-ž]))(\d{{1,3}})\. (?=[^\W\d])"
# A placeholder, the letters that cling to it, and up to two dots that are no ellipsis.
_ENDING = re.compile(rf"({PLACEHOLDER.pattern})([^\W\d_]{{0,4}})(?![\w'])(\.(?:\.(?!\.))?+(?!\.))?")


def find_endings(text: str, language: str) -> dict[int, tuple[str, str]]:
    """By offset: the digits of a figure, and whether they are an `ordinal` or a `decade`."""
    language = base_language(language)
    ordinal = rf"(?<![\w.,/])(\d++)(?:{_ORDINAL_ENDINGS.get(language, '(?!)')})\b"
    patterns = {
        "ordinal": _DOTTED_ORDINAL if language in DOTS_ORDINALS else ordinal,
        "decade": _DECADES.get(language, "(?!)"),
    }
    return {
        found.start(1): (found[1], unit)
        for unit, pattern in patterns.items()
        for found in re.finditer(pattern, text)
    }


def with_endings_mended(source: ProtectedSentence, output: str, language: str) -> str:
    """`3rd`, `3.` or `3e`, whatever the network wrote behind the placeholder."""
    language = base_language(language)

    def mended(match: re.Match[str]) -> str:
        mark, written, dots = match.groups("")
        hidden, rest = source.hidden.get(mark), output[match.end() :]
        if hidden is None or not hidden.text.isdecimal():
            return match[0]
        ending = None
        if hidden.unit == "decade":
            ending = written if written == "ern" else _DECADE_ENDINGS.get(language)
        elif hidden.unit in ("ordinal", "day") or re.fullmatch(_ORDINAL_ENDINGS["en"], written):
            is_day = hidden.unit == "day" or _is_day(match, language)
            ending = _ordinal_ending(hidden.text, language, written, is_day)
        if ending is None:
            return match[0]
        is_full_stop = dots and not rest.strip('")] ')
        return mark + ending + "." * bool(is_full_stop and ending != ".")

    return _ENDING.sub(mended, output) if source.hidden else output


def _is_day(figure: re.Match[str], language: str) -> bool:
    before, after = figure.string[: figure.start()], figure.string[figure.end() :]
    beside = WORD.findall(before)[-1:] + WORD.findall(after)[:1]
    return any(names_a_day(word, language) for word in beside)


def _ordinal_ending(digits: str, language: str, written: str, is_date: bool) -> str | None:
    if language in DOTS_ORDINALS:
        return "."
    if language == "fr" and digits == "1":
        return "re" if written in ("re", "ère") and not is_date else "er"
    if language == "fr":
        return "" if is_date else "e"
    if language != "en" and written != "th":
        return None
    return "" if is_date and not written else _ENGLISH[Locale("en").ordinal_form(int(digits[-2:]))]
