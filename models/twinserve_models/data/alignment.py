"""Which word of a translation stands for a given source word, from co-occurrence alone."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from twinserve_models.data.corpus import Row
from twinserve_models.translation.sentences.spelling import WORD, lower

_MIN_DICE = 0.25
_MIN_ROWS = 3
_MAX_SHARE_OF_ROWS = 0.03  # commoner words are grammar, not terms
_SMALL_CORPUS_ROWS = 3000


class Aligner:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows_with_word: dict[tuple[str, str], set[int]] = defaultdict(set)
        self._rows_with_language: dict[str, set[int]] = defaultdict(set)
        for number, row in enumerate(rows):
            for language, sentences in row.items():
                self._rows_with_language[language].add(number)
                for word in WORD.findall(lower(sentences[0])):
                    self._rows_with_word[language, word].add(number)
        self._rows = lru_cache(maxsize=None)(self._find_rows)

    def is_term(self, language: str, word: str) -> bool:
        rows = len(self._rows_with_word.get((language, lower(word)), ()))
        total = max(len(self._rows_with_language[language]), _SMALL_CORPUS_ROWS)
        return len(word) > 2 and _MIN_ROWS <= rows <= _MAX_SHARE_OF_ROWS * total

    def find(self, word: str, source: str, sentence: str, target: str) -> re.Match[str] | None:
        """The word of `sentence` that most often occurs with `word`, if it clearly does."""
        rows = self._rows(source, lower(word), target)
        best, best_dice = None, _MIN_DICE
        for match in WORD.finditer(sentence):
            other_rows = self._rows(target, lower(match[0]), source)
            dice = 2 * len(rows & other_rows) / max(1, len(rows) + len(other_rows))
            if dice > best_dice:
                best, best_dice = match, dice
        return best

    def _find_rows(self, language: str, word: str, other_language: str) -> set[int]:
        rows = self._rows_with_word.get((language, word), set())
        return rows & self._rows_with_language[other_language]
