"""How a sentence addresses its reader: as du, tu and ty, or as Sie, vous and vy."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set

from twinserve_models.errors import InputError
from twinserve_models.translation.languages.language import NOTHING, language
from twinserve_models.translation.requests import Address, TranslationRequest

_CLEAR_MAJORITY = 2 / 3
_USUAL_IN_AN_APP: Address = "formal"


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
    formal, informal = own.formal, own.informal
    # Only the source tells Sie from sie at the start of a sentence, or ty (you) from ty (those).
    if says_you(source, source_tag) and not speaks_of_others(source, source_tag):
        formal += f"|(?-i:{own.polite_pronouns})"
        informal += f"|{own.familiar_pronouns}"
    patterns: dict[Address, str] = {"formal": formal, "informal": informal}
    copied = set(re.findall(r"\w{4,}", source.lower()))  # `delete` is no Czech verb
    return {name for name, pattern in patterns.items() if _words(pattern, text) - copied}


def wanted_addresses(
    request: TranslationRequest, targets: Sequence[str], able: Set[str], translator: str
) -> dict[str, Address]:
    """`able` has the languages in which the translator can choose."""
    if request.formality == "default":
        # An app must not change its form from one string to the next, and most apps are formal.
        usual = dict.fromkeys(able if request.is_interface else (), _USUAL_IN_AN_APP)
        return usual | {tag: each for tag, each in request.usual_addresses.items() if tag in able}
    check_formality(targets, able, translator)
    return {tag: request.formality for tag in targets if tag in able}


def check_formality(targets: Iterable[str], able: Set[str], translator: str) -> None:
    """English needs no choice."""
    if lacking := [t for t in targets if t not in able and language(t).second_person == NOTHING]:
        raise InputError(
            f"{translator} does not support formality in {', '.join(lacking)}: leave it out.",
            "formality",
        )


def has_other_address(wanted: Address, text: str, tag: str, source: str, source_tag: str) -> bool:
    return bool(addresses_in(text, tag, source, source_tag) - {wanted})


def usual_address(pairs: Iterable[tuple[str, str]], source_tag: str, tag: str) -> Address | None:
    """That of a clear majority of these translations, each after its source."""
    votes = Counter(
        each for source, text in pairs for each in addresses_in(text, tag, source, source_tag)
    )
    return next((each for each in votes if votes[each] >= _CLEAR_MAJORITY * votes.total()), None)


def _words(pattern: str, text: str) -> set[str]:
    return {found[0].lower() for found in re.finditer(rf"(?i)\b(?:{pattern})\b", text)}
