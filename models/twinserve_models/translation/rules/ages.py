"""Ages: only the digits of Czech `19letý` are a figure, and each language has its own wording."""

import re

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence

_OF_YEARS = r"-?(?:let[ýáéío]|[Jj]ährig)"
AGE_DIGITS = re.compile(rf"\d+(?={_OF_YEARS})")
_AGE = re.compile(rf"({PLACEHOLDER.pattern})(?:{_OF_YEARS}| ans\b)")
_IS_OLD = re.compile(r"\b(?:years? old|Jahre? alt)\b")
# Not `il y a dix ans`, `dix ans d'expérience` or `dix ans pour payer`.
_HAS_YEARS = re.compile(
    r"(?<!\by )\b(?:ai|as?|avons|avez|ont|avai[st]|avaient) \S+ ans\b(?! (?:d|pour|à))"
)
_AVOIR = {"suis": "ai", "es": "as", "est": "a", "sommes": "avons", "êtes": "avez", "sont": "ont"}
_AVOIR |= {"étais": "avais", "était": "avait", "étions": "avions", "étiez": "aviez"}
_AVOIR |= {"étaient": "avaient", "sera": "aura", "être": "avoir"}
_ETRE = re.compile(
    rf"(?<![Cc]')\b({'|'.join(_AVOIR)}) (?:de )?"
    r"(?=(?:(?:pas|que|déjà|environ|presque|au moins|plus de|moins de) )*\S+ ans\b)"
)
_BE = {"I have": "I am", "have": "are", "has": "is", "had": "was"}
_BE |= {f"{who} had": f"{who} were" for who in ("We", "we", "You", "you", "They", "they")}
_HAVE = re.compile(rf"\b({'|'.join(_BE)})( \S+ years)\b(?: old\b)?")


def with_ages_mended(source: ProtectedSentence, output: str, language: str) -> str:
    """`19-year-old`, `is 19 years old` and `a 19 ans`, for `19-old`, `has` and `est`."""
    if base_language(language) == "fr" and _IS_OLD.search(source.text):
        return _ETRE.sub(lambda verb: f"{_AVOIR[verb[1]]} ", output)
    if base_language(language) != "en":
        return output
    for mark in _AGE.findall(source.text):
        output = re.sub(rf"{mark}-(?:years?[ -])?old\b", f"{mark}-year-old", output)
    if _HAS_YEARS.search(source.text):
        output = _HAVE.sub(lambda age: f"{_BE[age[1]]}{age[2]} old", output)
    return output
