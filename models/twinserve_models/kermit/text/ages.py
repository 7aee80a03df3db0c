"""Ages: only the digits of Czech `19letý` are a figure, and English needs `-year-old`."""

import re

from twinserve_models.kermit.text.locales import base_language
from twinserve_models.kermit.text.placeholders import PLACEHOLDER, ProtectedSentence

_OF_YEARS = r"-?(?:let[ýáéío]|[Jj]ährig)"
AGE_DIGITS = re.compile(rf"\d+(?={_OF_YEARS})")
_AGE = re.compile(rf"({PLACEHOLDER.pattern})(?:{_OF_YEARS}| ans\b)")


def with_ages_mended(source: ProtectedSentence, output: str, language: str) -> str:
    """`19-year-old`, where the network wrote `19-old` or `19-year old`."""
    if source.hidden and base_language(language) == "en":
        for mark in _AGE.findall(source.text):
            output = re.sub(rf"{mark}-(?:years?[ -])?old\b", f"{mark}-year-old", output)
    return output
