"""Whether a denial came through. It is one short word, so a translation reads well without it."""

import re
from functools import cache
from importlib.resources import files

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.placeholders import ProtectedSentence


def lacks_negation(source: ProtectedSentence, output: str, language: str) -> bool:
    """The source plainly denies something, and no word of the output may do so."""
    ours, theirs = _patterns(source.language), _patterns(language)
    return bool(ours and theirs and ours[0].search(source.text) and not theirs[1].search(output))


@cache
def _patterns(language: str) -> tuple[re.Pattern[str], ...]:
    """Of the words that deny, and of those with all that may stand for them."""
    table = (files(__package__) / "phrases" / "negations.tsv").read_text("utf-8")
    for tag, plain, loose in (line.split("\t") for line in table.splitlines()):
        if tag == base_language(language):
            return tuple(re.compile(rf"(?i)\b(?:{each})\b") for each in (plain, f"{plain}|{loose}"))
    return ()
