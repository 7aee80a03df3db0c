"""Which words the network reads, and which a placeholder carries past it."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.protection.lexicon import LEARNT_COUNT, RARE_COUNT, Lexicon
from twinserve_models.translation.sentences.spelling import WORD, Kind, lower, plain_spelling

_LONGEST_WORD = 60
_LONGEST_ENDING = 3
_CACHED_WORDS = 50_000
# By length: a word that is rarer than this is mostly an acronym when it stands in capitals.
_ACRONYM_SHARES = {2: 3e-5, 3: 3e-5, 4: 1e-5}
_OPENERS = frozenset('.:!?"“„«([–—')
_CAPITALS = re.compile(r"[A-ZÀ-Ž]{2}")


class Place(IntEnum):
    """What a word's place says of its capital."""

    OPENING = auto()  # of a sentence, or in a heading: nothing
    INSIDE = auto()
    NO_CASE = auto()  # the sentence is all in capitals, or has none


class Treatment(NamedTuple):
    kind: Kind | None  # of its placeholder; None if the network reads the word
    is_rare: bool = False
    ending: int = 0  # letters that stay in sight behind the placeholder
    base: str | None = None  # what the placeholder carries, if not the word as it stands
    kept_in: frozenset[str] = frozenset()  # the languages whose translations must hold it


PLAIN = Treatment(None)
_UNKNOWN = Treatment(Kind.NAME, is_rare=True)


class WordRules:
    def __init__(self, lexicon: Lexicon, spells: Callable[[str], bool], language: str) -> None:
        self._lexicon = lexicon
        self._spells = spells
        self._language = language
        self._counts = lexicon.counts[language]
        self._own = language_of(language)
        self._treat_short = lru_cache(_CACHED_WORDS)(self._treat)

    def treat(self, words: Sequence[str], has_no_case: bool) -> list[Treatment]:
        """For each of a sentence's words and marks, in any spelling."""
        is_heading = not any(len(word) > 3 and word.islower() for word in words)
        treatments, usual = [], Place.NO_CASE if has_no_case else Place.INSIDE
        for earlier, before, word in zip(["", ".", *words], [".", *words], words, strict=False):
            title = earlier if before == "." else before
            if title in self._own.titles and word.istitle() and word not in self._own.offices:
                treatments.append(Treatment(Kind.NAME))  # Mrs May
                continue
            opens = not (has_no_case or word.islower()) and (is_heading or before in _OPENERS)
            place = Place.OPENING if opens else usual
            is_short = len(word) <= _LONGEST_WORD
            treatments.append(self._treat_short(word, place) if is_short else _UNKNOWN)
        names = [
            n for n, how in enumerate(treatments) if words[n].istitle() and how.kind is Kind.NAME
        ]
        for n in () if has_no_case else (n + step for n in names for step in (-1, 1)):
            is_open = 0 < n < len(words) and words[n].istitle() and treatments[n].kind is None
            if (
                is_open
                and not is_heading
                and self._lexicon.is_part_of_names(self._language, words[n])
            ):
                treatments[n] = Treatment(Kind.NAME)  # Morgan Stanley Bank
        pairs = self._lexicon.name_pairs
        for first, pair in enumerate(pairwise(words)):
            if pair[0].istitle() and " ".join(pair) in pairs:  # Scotland Yard
                both = treatments[first : first + 2]
                # A name that is safe already stays in sight, where a language can decline it.
                if not all(each.kept_in and each.kind is None for each in both):
                    treatments[first : first + 2] = (Treatment(Kind.NAME, t.is_rare) for t in both)
        return treatments

    def ordinary_case(self, text: str, recase: bool) -> str:
        """Give words in capitals their usual case, but for US and IT; with `recase`, all words."""

        def usual(match: re.Match[str]) -> str:
            word = match[0]
            is_stressed = word.isupper() and len(word) > 1 and self._counts[word] < LEARNT_COUNT
            if not (recase or is_stressed):
                return word
            is_clitic = text[match.start() - 1 : match.start()] == "'" and len(word) < 3
            return lower(word) if is_clitic else self._lexicon.usual_case(self._language, word)

        if recase or _CAPITALS.search(text):
            text = WORD.sub(usual, text)
        return text[:1].upper() + text[1:]

    def _treat(self, chunk: str, place: Place) -> Treatment:
        word = plain_spelling(chunk)
        is_writable = self._spells(word)
        if not word.isalpha():
            is_wordlike = any(character.isalnum() for character in word)
            return Treatment(Kind.NAME if is_wordlike else None if is_writable else Kind.MARKUP)
        is_rare = self._count(word) < RARE_COUNT
        if not is_writable or len(word) == 1:
            return Treatment(None if is_writable else Kind.NAME, is_rare)
        if place is Place.NO_CASE:
            word, place = self._lexicon.usual_case(self._language, word), Place.OPENING
        if not word.islower():
            kept_in = self._lexicon.keeping(self._language, word)
            return self._treat_capitalised(word, place)._replace(is_rare=is_rare, kept_in=kept_in)
        # A word that the network cannot even guess at is more use copied than garbled.
        is_guessable = not is_rare or self._has_known_stem(word) or self._has_known_part(word)
        return Treatment(None if is_guessable else Kind.NAME, is_rare)

    def _treat_capitalised(self, word: str, place: Place) -> Treatment:
        lexicon, language = self._lexicon, self._language
        capital_tells = place is not Place.OPENING or word.isupper()
        is_carried = lexicon.is_carried_over(language, word, capital_tells)
        if lexicon.is_spelt_alike(language, word):
            return Treatment(Kind.NAME if is_carried else None)
        if self._count(word) >= LEARNT_COUNT:
            return Treatment(Kind.NAME if self._is_unlearnt_acronym(word) else None)
        if not (word[1:].islower() or self._counts[lower(word)]):  # ECDC, TransCanada
            return Treatment(Kind.NAME)
        if inflected := self._treat_inflected(word):
            return inflected
        if self._own.capitalises_nouns:
            is_name_elsewhere = any(
                counts[word] > max(self._count(word), counts[lower(word)])
                for counts in lexicon.counts.values()
            )
            is_carried = is_name_elsewhere or not (self._count(word) or self._is_noun_like(word))
        elif place is Place.OPENING:
            is_carried = is_carried and not self._has_known_stem(word, in_lower_case=True)
        return Treatment(Kind.NAME if is_carried else None)

    def _is_unlearnt_acronym(self, word: str) -> bool:
        """True of BID, which the network would read as a word, and not of a stressed NOT."""
        if word in self._own.acronyms:
            return True
        most = _ACRONYM_SHARES.get(len(word), 0) * self._lexicon.totals[self._language]
        is_unlearnt = word.isupper() and word.isascii() and self._counts[word] < LEARNT_COUNT
        return is_unlearnt and self._count(word) < most

    def _treat_inflected(self, word: str) -> Treatment | None:
        """Czech `Sarkozyho` and German `Sarkozys` hold a name, and `Moskvou` one to translate."""
        base = max(self._own.base_forms(word), key=self._counts.__getitem__, default="")
        if not self._lexicon.is_spelt_alike(self._language, base):
            return Treatment(None) if self._counts[base] >= LEARNT_COUNT else None
        if self._own.declines_names:
            return Treatment(Kind.NAME, base=base)
        is_genitive = self._own.capitalises_nouns and word == f"{base}s"
        return Treatment(Kind.NAME, ending=int(is_genitive and self._count(base) >= LEARNT_COUNT))

    def _count(self, word: str) -> int:
        return self._lexicon.count(self._language, word)

    def _has_known_stem(self, word: str, in_lower_case: bool = False) -> bool:
        count = self._counts.__getitem__ if in_lower_case else self._count
        word = lower(word)
        stems = [word[:-cut] for cut in (1, 2, 3) if len(word) - cut > 4]
        stems += self._own.base_forms(word)
        return count(word) > 0 or any(count(stem) >= RARE_COUNT for stem in stems)

    def _has_known_part(self, word: str) -> bool:
        """A stem counts also behind a prefix, as in Czech `ne-zavázali`."""
        end = len(word) - _LONGEST_ENDING
        stems = (word[start : max(start + 5, end)] for start in range(min(5, len(word) - 4)))
        parts = (part for cut in range(3, len(word) - 2) for part in (word[:cut], word[cut:]))
        return any(self._lexicon.begins_a_word(self._language, stem) for stem in stems) or any(
            self._is_word(part, 4) for part in parts
        )

    def _is_noun_like(self, word: str) -> bool:
        forms = self._own.base_forms(word)
        return any(self._is_word(form, 4) for form in forms) or self._is_compound(word)

    def _is_compound(self, word: str) -> bool:
        """A long word at either end shows that. Short ones turn up in names, so it takes two."""
        for cut in range(3, len(word) - 2):
            first, last = word[:cut], word[cut:]
            if self._is_word(first, 7) or self._is_word(last, 6):
                return True
            modifiers = (first, f"{first}e", f"{first}en", *self._own.base_forms(first))
            if self._is_word(last, 3) and any(self._is_word(each, 4) for each in modifiers):
                return True
        return False

    def _is_word(self, part: str, shortest: int) -> bool:
        return (
            len(part) >= shortest
            and self._count(part) >= RARE_COUNT
            and not self._lexicon.is_spelt_alike(self._language, part.capitalize())
        )
