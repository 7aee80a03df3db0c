"""The dictionary forms that an inflected noun, adjective or name may come from."""

import re

from twinserve_models.translation.languages.locales import base_language

_SHORTEST_STEM = 3


def _rules(table: str) -> list[tuple[str, str]]:
    """`ies>y` replaces an ending, and `s` drops it."""
    return [(ending, base) for rule in table.split() for ending, _, base in [rule.partition(">")]]


_CZECH_CASES = "a e ě i í o u y ou em ěm ím ám ovi ové ů ům ech ích ách ami emi mi m ho mu"
_CZECH_ADJECTIVES = "á é ého ému ém ým ých ými ího ímu ími ová ovou ův ova ovo ovy ovu ových"
_ENDINGS = {
    "en": _rules("s ses>s xes>x zes>z ches>ch shes>sh oes>o ies>y ves>f ves>fe men>man dren>d"),
    "de": _rules("e en er es em n s ern nen ens se sen ses"),
    "fr": _rules("s x aux>al aux>ail"),
    "cs": [
        (ending, base)
        for ending in f"{_CZECH_CASES} {_CZECH_ADJECTIVES}".split()
        for base in ("", *"aeěoáéíý")
        if base != "e" or ending not in ("o", "y", "ou")  # Anno is Anna, and never Anne
    ],
}
_LAST_UMLAUT = re.compile("[äöü](?=u?[^aeiouäöü]*(?:e[lnr])?$)")
_PLAIN_VOWELS = {"ä": "a", "ö": "o", "ü": "u"}


def declines_names(language: str) -> bool:
    return base_language(language) == "cs"


def base_forms(language: str, word: str) -> list[str]:
    """Guesses, most of them no words: look them up. A language with no rules here has none."""
    language = base_language(language)
    forms = [
        word.removesuffix(ending) + base
        for ending, base in _ENDINGS.get(language, ())
        if word.endswith(ending)
    ]
    if language == "de":  # Häuser, Äpfel
        forms += [_LAST_UMLAUT.sub(lambda m: _PLAIN_VOWELS[m[0]], form) for form in (word, *forms)]
    elif language == "cs":  # psa from pes
        forms += [f"{form[:-1]}e{form[-1]}" for form in forms if form and word.startswith(form)]
    return [form for form in forms if len(form) >= _SHORTEST_STEM and form != word]
