"""Checks on a finished translation that need no network: what its confidence alone would miss."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Literal

from twinserve_models.translation.checks.losses import adds_currency, lacks_a_word
from twinserve_models.translation.checks.values import lacks_figure, lost_numbers
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.requests import Check
from twinserve_models.translation.rules.scales import lacks_scale
from twinserve_models.translation.sentences.spelling import WORD, words_of

# In nats: how much more common a word is elsewhere, if it is none of the target's own.
_UNTRANSLATED, _FOREIGN = math.log(10), math.log(200)
# Shares of a language's text.
_COMMON, _FUNCTION_WORD = math.log(2e-6), math.log(5e-4)
# In letters. Languages differ in length by far less than this, but short sentences vary more.
_SHORTEST, _LONGEST, _SLACK = 0.55, 1.7, 12
_WIDE = 2.4
_PERHAPS_WIDE = re.compile("[^\0-\u10ff]")
_CACHED_WORDS = 50_000


class Inspector:
    """Of translations into one language."""

    def __init__(self, lexicon: Lexicon | None, language: str) -> None:
        self._language = language
        self._lexicon = lexicon
        self._strangeness = lru_cache(_CACHED_WORDS)(partial(_strangeness, lexicon, language))

    def inspect(self, source: ProtectedSentence, output: str, given: int) -> list[Check]:
        """`output` still has placeholders, also for the `given` letters that a user chose."""
        ours, theirs = source.words, words_of(output)
        checks = self._wording(ours, theirs, tolerated=0.0)
        if not (checks or self._lexicon) and _copies_runs(source.text, output):
            checks.append("copy")
        expected, letters = _length(ours), _length(theirs)
        if (
            letters + given < _SHORTEST * (expected - _SLACK)
            or not (letters or given or source.hidden)
            or (not given and lacks_a_word(source, output, self._language))
        ):
            checks.append("dropped")
        has_twice = len(set(theirs)) < len(theirs)
        if letters > _LONGEST * (expected + _SLACK) or (
            has_twice and _repeats(theirs, 4) and not _repeats(ours, 2)
        ):
            checks.append("doubled")
        elif has_twice and self._repeats_a_word(source, theirs):
            checks.append("repeated")
        pair = source.text, source.language, output, self._language
        if (
            (source.has_digits and (lacks_figure(*pair) or lacks_scale(*pair)))
            or (not given and lost_numbers(*pair))
            or (source.hidden and adds_currency(source, output, self._language))
        ):
            checks.append("figures")
        return checks

    def inspect_given(self, source: str, translation: str) -> list[Check]:
        """For a person's translation, which may well quote a few words of another language."""
        return self._wording(words_of(source), words_of(translation), tolerated=0.5)

    def _wording(self, ours: Sequence[str], theirs: Sequence[str], tolerated: float) -> list[Check]:
        """Taxi may stay Taxi, so a copied word counts only if the target hardly uses it."""
        copied = strange = foreign = 0
        for word in filter(self._strangeness, theirs):
            if word in ours:
                copied += len(word)
            else:
                strange += len(word)
                foreign += len(word) * (self._strangeness(word) == "foreign")
        letters = len("".join(theirs))
        if copied > letters / 2 or (ours == theirs and len(ours) > 3):
            return ["copy"]
        is_mostly_strange = len(theirs) > 2 and strange > letters / 2
        return ["language"] if is_mostly_strange or foreign > letters * tolerated else []

    def _repeats_a_word(self, source: ProtectedSentence, theirs: Sequence[str]) -> bool:
        if (lexicon := self._lexicon) is None:
            return False

        def count_doubles(words: Sequence[str], language: str, stem: slice) -> int:
            scores = lexicon.log_shares
            full = [w[stem] for w in words if len(w) > 3 and scores(w)[language] < _FUNCTION_WORD]
            return len(full) - len(set(full))

        # The source is read leniently: its bank and banks may both be Bank.
        doubles = count_doubles([word for word in theirs if word[4:]], self._language, slice(None))
        return doubles > 0 and doubles > count_doubles(source.words, source.language, slice(4))


def _strangeness(
    lexicon: Lexicon | None, language: str, word: str
) -> Literal["strange", "foreign"] | None:
    """Another language uses a strange word far more, and a foreign one is also common there."""
    scores = lexicon.log_shares(word) if lexicon else {language: 0.0}
    best = max(scores.values())
    if best - scores[language] > _FOREIGN and best > _COMMON and len(word) > 2:
        return "foreign"
    return "strange" if best - scores[language] > _UNTRANSLATED else None


def _copies_runs(source: str, output: str) -> bool:
    """Whether over a third of its runs of three words are the source's. Names are no sign."""
    known, runs = set(_runs(WORD.findall(source), 3)), _runs(WORD.findall(output), 3)
    copied = sum(run in known and sum(map(str.islower, run)) >= 2 for run in runs)
    return copied >= 3 and copied > len(runs) / 3


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))


def _repeats(words: Sequence[str], length: int) -> bool:
    """Whether a run of `length` words comes twice."""
    runs = _runs(words, length)
    return len(set(runs)) < len(runs)


def _length(words: Sequence[str]) -> float:
    """In letters. A Chinese, Japanese or Korean character says as much as several."""
    text = "".join(words)
    if not _PERHAPS_WIDE.search(text):
        return len(text)
    return sum(_WIDE if unicodedata.east_asian_width(each) == "W" else 1 for each in text)
