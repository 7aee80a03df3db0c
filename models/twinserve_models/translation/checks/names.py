"""Whether the names that the network was left to copy came through, and mending near misses."""

import re
from difflib import get_close_matches

from twinserve_models.translation.languages.inflection import declines_names
from twinserve_models.translation.protection.lexicon import LEARNT_COUNT, RARE_COUNT, Lexicon
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import WORD, lower

_NEAR = 0.75  # difflib's ratio
# In lower case, German's polite `you` is `she` or `they`.
_POLITE = re.compile(r"Sie|Ihnen|Ihr(?:e[mnrs]?)?")
_SECOND_PERSON = re.compile(r"(?i)\b(?:your?|vous|votre|vos|vy|v[aá][msš]\w?|jste)\b")


def missing_names(source: ProtectedSentence, output: str, language: str) -> list[str]:
    """A name may gain an ending, or become an adjective: Europe's, européen."""
    absent = [n for n, kept_in in source.names.items() if language in kept_in and n not in output]
    if not absent:
        return []
    words = WORD.findall(output)

    def has_other_form(name: str) -> bool:
        stem = name[: max(3, len(name) - 2)]
        forms = (lower(stem), stem) if declines_names(language) else lower(stem)
        return any(word.startswith(forms) and word != lower(name) for word in words)

    return [name for name in absent if not has_other_form(name)]


def with_names_mended(
    source: ProtectedSentence, output: str, language: str, lexicon: Lexicon
) -> str:
    """Where the network wrote `Ahmed` or `nato`, the source's `Ahmet` or `NATO`."""
    for name in missing_names(source, output, language):
        words = {
            lower(word[0]): word
            for word in WORD.finditer(output)
            if word[0] not in source.text
            and (lower(word[0]) == lower(name) or lexicon.is_name(word[0]))
        }
        for near in get_close_matches(lower(name), words, 1, _NEAR):
            output = output[: words[near].start()] + name + output[words[near].end() :]
    return output


def with_capitals_mended(
    source: ProtectedSentence, output: str, language: str, lexicon: Lexicon
) -> str:
    """Each piece chooses its own case, which can give `imF`, or `(DARUNTER` after `(ECDC)`."""
    spellings: dict[str, str] = {lower(word): word for word in WORD.findall(source.text)}

    def mended(match: re.Match[str]) -> str:
        word = match[0]
        if lower(word[1:]) == word[1:] or word in source.text:
            return word
        if lexicon.counts[language][word] >= RARE_COUNT:
            return word
        if lexicon.count(language, word) >= LEARNT_COUNT:
            return lexicon.usual_case(language, word)
        return spellings.get(lower(word), word)

    return WORD.sub(mended, output)


def as_continuation(source: ProtectedSentence, output: str, language: str, lexicon: Lexicon) -> str:
    """With the case that its first word has inside a sentence."""
    first = WORD.match(output)
    if not first or first[0] in source.names:
        return output
    if _POLITE.fullmatch(first[0]) and _SECOND_PERSON.search(source.text):
        return output
    return lexicon.usual_case(language, first[0]) + output[first.end() :]
