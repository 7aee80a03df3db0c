"""How a sentence addresses its reader: as du, tu and ty, or as Sie, vous and vy."""

import re
from typing import Literal

from twinserve_models.translation.languages.language import NOTHING, language

Address = Literal["formal", "informal"]


def has_forms_of_address(tag: str) -> bool:
    return language(tag).formal != NOTHING


def says_you(text: str, tag: str) -> bool:
    own = language(tag)
    return bool(_words(f"{own.second_person}|{own.formal}|{own.informal}", text))


def speaks_of_others(text: str, tag: str) -> bool:
    return bool(_words(language(tag).third_person, text))


def addresses_in(text: str, tag: str, source: str, source_tag: str) -> set[Address]:
    """Those that a translation's words show. An informal order shows none."""
    own = language(tag)
    formal = own.formal
    # At the start of a sentence, only the source tells Sie from sie.
    if says_you(source, source_tag) and not speaks_of_others(source, source_tag):
        formal += f"|(?-i:{own.polite_pronouns})"
    patterns: dict[Address, str] = {"formal": formal, "informal": own.informal}
    copied = set(re.findall(r"\w+", source.lower()))  # `site` is no Czech verb
    return {name for name, pattern in patterns.items() if _words(pattern, text) - copied}


def _words(pattern: str, text: str) -> set[str]:
    return {found[0].lower() for found in re.finditer(rf"(?i)\b(?:{pattern})\b", text)}
