"""Small words whose form depends on the next one, which the network often inserts later."""

import re
from collections.abc import Callable

from twinserve_models.translation.languages.language import language
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, WORD, lower
from twinserve_models.translation.traits import Traits

_NEXT = rf"(?=(?P<next>{WORD.pattern}|[{PLACEHOLDERS}]))"
_ARTICLE = re.compile(rf"(?<!\S)(?P<word>an?|^An?) {_NEXT}")
_ELIDABLE = re.compile(rf"(?<![\w'-])(?P<word>(?i:[djlmnst]e|la|que)) {_NEXT}")
_ELIDED = re.compile(rf"(?<![\w'-])(?P<word>(?i:[djn]|qu))'{_NEXT}")
_CONTRACTIBLE = re.compile(rf"(?<![\w'-])(?P<word>(?:[Dd]e|[Àà]) les?) {_NEXT}")

# Only where the spelling tells the sound: not of h, x, y, an English u or an abbreviation.
_ENGLISH_VOWEL = re.compile(r"(?!eu|ew|one|once)[aeio]")
_FRENCH_VOWEL = re.compile(r"(?!onz|(?:oui|ou|et|à)$)[aeiouàâéèêîôœ]")
_CONSONANT = re.compile(r"[b-df-gj-np-tvwzç].*[aeiouyàâéèêîôû]")
_AFTER_LETTER = re.compile(r"a[st]|and|are|equals|i[fns]|into|o[fnr]")  # if a is 1
_AFTER_PRONOUN = re.compile(r".*(?:er|ir|re)|lui|leur|y|en|bien|mieux")  # de le faire
_CONTRACTIONS = {"de le": "du", "de les": "des", "à le": "au", "à les": "aux"}

Rule = Callable[[str, str], str | None]  # from a small word and the next: its form, with its space


def with_small_words_fitted(
    source: ProtectedSentence, output: str, target: str, traits: Traits
) -> str:
    """`an area`, `l'accord` and `du gaz`, where the network wrote `a`, `le` and `de le`."""
    for pattern, rule in _RULES.get(language(target).code, ()):

        def mended(match: re.Match[str], rule: Rule = rule) -> str:
            word, following = match["word"], match["next"]
            if match[0] + following in source.text:  # a name: N'Djamena, Mário de Andrade
                return match[0]
            if hidden := source.hidden.get(following):
                following = hidden.text.partition(" ")[0]
            is_plain = following.isalpha() and lower(following[1:]) == following[1:]
            is_plain |= rule is _contract and following.isdecimal()  # du 5 mars
            form = rule(lower(word), lower(following)) if is_plain else None
            return match[0] if form is None else form.capitalize() if word[0].isupper() else form

        output = pattern.sub(mended, output)
    return output


def _article(_: str, following: str) -> str | None:
    if _ENGLISH_VOWEL.match(following) and not _AFTER_LETTER.fullmatch(following):
        return "an "
    return "a " if _CONSONANT.match(following) else None


def _elide(word: str, following: str) -> str | None:
    return f"{word[:-1]}'" if _FRENCH_VOWEL.match(following) else None


def _restore(word: str, following: str) -> str | None:
    return f"{word}e " if _CONSONANT.match(following) else None


def _contract(words: str, following: str) -> str | None:
    return None if _AFTER_PRONOUN.fullmatch(following) else f"{_CONTRACTIONS[words]} "


_RULES: dict[str, list[tuple[re.Pattern[str], Rule]]] = {
    "en": [(_ARTICLE, _article)],
    "fr": [(_ELIDED, _restore), (_ELIDABLE, _elide), (_CONTRACTIBLE, _contract)],
}
