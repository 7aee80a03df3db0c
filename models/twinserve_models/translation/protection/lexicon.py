"""How often the translator saw each word of each language in training."""

import base64
import lzma
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from babel import Locale

from twinserve_models.runtime.cache import Arrays, cached_arrays
from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.sentences.spelling import lower, plain_spelling

RARE_COUNT = 3  # a word seen less often than this is one that the model hardly knows
LEARNT_COUNT = 20  # from here on, the network can be trusted to translate a name
_FAMILIAR_SHARE = 1e-4  # of all words: from here on, it copies a name, and inflects it as well
# The least ratio of two languages' counts of a name that they spell alike. A name that is also a
# word needs more, since translators leave some titles as they are: the Royal Society.
_ALIKE, _ALIKE_THOUGH_A_WORD = 0.3, 0.6
_ALIKE_THOUGH_DECLINED = 0.2  # Czech spreads a name's count over its cases
_PART_OF_NAMES = 0.14
# The same floor everywhere, or the smallest lexicon would claim every unknown word.
_UNSEEN = 2e-8
_CACHED_WORDS, _LONGEST_WORD = 50_000, 60


class Counts(Mapping[str, int]):
    """Like a Counter, but on sorted lists, which load far sooner than a dictionary would."""

    def __init__(self, words: Sequence[str], numbers: Sequence[int]) -> None:
        self.words, self.numbers = words, numbers

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Counts":
        return cls(words := sorted(counts), [counts[word] for word in words])

    def __getitem__(self, word: str) -> int:
        at = bisect_left(self.words, word)
        return self.numbers[at] if at < len(self.words) and self.words[at] == word else 0

    def __contains__(self, word: Any) -> bool:
        return self[word] > 0

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __or__(self, other: "Counts") -> "Counts":
        return Counts.of(Counter(self) | Counter(other))

    def most_common(self, count: int) -> list[tuple[str, int]]:
        places = np.argsort(np.negative(self.numbers), kind="stable")[:count]
        return [(self.words[at], self.numbers[at]) for at in places]


class Lexicon:
    """Counts are by exact spelling, since capitals tell names from other words.

    What follows from the counts is worked out once.
    """

    def __init__(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        self.counts = {language: Counts.of(words) for language, words in counts.items()}
        # Capitalised neighbours that translators leave, whatever each means alone: Scotland Yard.
        self.name_pairs: set[str] = set()

    @cached_property
    def totals(self) -> dict[str, int]:
        return {tag: max(1, sum(counts.numbers)) for tag, counts in self.counts.items()}

    def count(self, language: str, word: str) -> int:
        """How often `word` was seen, in lower case or with a capital."""
        counts, lowered = self.counts[language], lower(word)
        return sum(counts[form] for form in {word, lowered, lowered.capitalize()})

    def log_shares(self, word: str) -> Mapping[str, float]:
        """By language, the log of how much of its training text this word is."""
        return self._log_shares(word[:_LONGEST_WORD])

    @cached_property
    def _log_shares(self) -> Callable[[str], Mapping[str, float]]:
        @lru_cache(_CACHED_WORDS)
        def shares(word: str) -> Mapping[str, float]:
            plain, totals = plain_spelling(word), self.totals
            return {tag: math.log(self.count(tag, plain) / totals[tag] + _UNSEEN) for tag in totals}

        return shares

    def is_name(self, word: str) -> bool:
        """Whether a word has a capital and is hardly ever written without, in any language."""
        as_written = sum(counts[word] for counts in self.counts.values())
        in_lower_case = sum(counts[lower(word)] for counts in self.counts.values())
        return word[0].isupper() and in_lower_case <= as_written / 10

    def is_carried_over(self, language: str, word: str, capital_tells: bool = False) -> bool:
        """Whether a placeholder carries `word`: true of Sarkozy, and not of Germany or Monday.

        Unless its `capital_tells`, as it does inside a sentence, Brown may be just a colour.
        """
        counts = self.counts[language]
        seen, in_lower_case = counts[word], counts[lower(word)]
        if len(word) < 2 or word.islower() or (in_lower_case > seen / 2 and not capital_tells):
            return False
        if self.is_spelt_alike(language, word):
            return seen < max(LEARNT_COUNT, _FAMILIAR_SHARE * self.totals[language])
        return seen + in_lower_case < LEARNT_COUNT and not language_of(language).capitalises_nouns

    def is_spelt_alike(self, language: str, word: str) -> bool:
        """The corpus is parallel, so each language has such a name about as often."""
        everywhere = [self.counts[other] for other in self.well_covered]
        seen = [counts[word] for counts in everywhere]
        own = self.counts[language]
        most = max(*seen, own[word])
        stands_out = sum(count * 1.5 > most for count in seen) == 1 and own[word] == most
        if language_of(language).capitalises_nouns and stands_out:
            most *= 2  # a German noun that is a surname elsewhere: Koch
        is_a_word = own[lower(word)] > most / 2
        return (
            min(seen) >= most * (_ALIKE_THOUGH_A_WORD if is_a_word else _ALIKE) > 0
            and any(counts[lower(word)] * 20 <= counts[word] for counts in everywhere)
            and not (most >= LEARNT_COUNT and word in self._translated_places)
        )

    def keeping(self, language: str, word: str) -> frozenset[str]:
        """The other languages that write this name as `language` does: German EU, French Paris."""
        seen, in_lower_case = (self.counts[language][form] for form in (word, lower(word)))
        if in_lower_case >= seen / 2:
            return frozenset()

        def keeps(other: str) -> bool:
            there, counts = self.counts[other][word], self.counts[other]
            expected = seen * min(1, self.totals[other] / self.totals[language])
            ratio = (
                _ALIKE_THOUGH_DECLINED
                if language_of(other).declines_names
                else _ALIKE_THOUGH_A_WORD
            )
            return there >= ratio * expected and there > 2 * counts[lower(word)]

        surely = self.well_covered if self.is_spelt_alike(language, word) else ()
        return frozenset([*surely, *filter(keeps, self.counts)]) - {language}

    def is_part_of_names(self, language: str, word: str) -> bool:
        """Whether translators often leave it: true of Bank and East, and not of President."""
        least = min(self.counts[other][word] for other in self.well_covered)
        is_left = least >= max(RARE_COUNT, _PART_OF_NAMES * self.counts[language][word])
        return is_left and word not in self._translated_places

    def begins_a_word(self, language: str, stem: str) -> bool:
        """Whether some word in lower case, and not a rare one, begins with `stem`."""
        counts = self.counts[language]
        places = range(bisect_left(counts.words, stem), len(counts))
        begun = takewhile(lambda at: counts.words[at].startswith(stem), places)
        return any(counts.numbers[at] >= RARE_COUNT for at in begun)

    def usual_case(self, language: str, word: str) -> str:
        """How `word` is mostly written inside a sentence."""
        counts = self.counts[language]
        lowered, *capitalised = forms = (lower(word), lower(word).capitalize(), word.upper())
        # Capitals that only open sentences can outnumber the lower-case form many times.
        if counts[lowered] * 20 > sum(counts[form] for form in capitalised):
            return lowered
        return max(forms, key=lambda form: counts[form])

    @cached_property
    def well_covered(self) -> list[str]:
        """A language that most rows lack says nothing by lacking a name."""
        largest = max(self.totals.values())
        return [language for language, total in self.totals.items() if total > largest / 2]

    @cached_property
    def _translated_places(self) -> set[str]:
        """Countries and large cities whose names differ between the languages: Paris, Paříž."""
        by_language = [
            _places(locale) for tag in self.counts if (locale := language_of(tag).locale)
        ]
        codes = {code for places in by_language for code in places}
        # CLDR lists a city only where its name is not that of its time zone.
        spellings = ({p.get(code, code.rpartition("/")[2]) for p in by_language} for code in codes)
        return {name for names in spellings if len(names) > 1 for name in names}

    def to_json(self) -> dict[str, str]:
        """By language: a line of sorted words and a line of their counts, in xz and base64."""
        result = {}
        for language, counts in self.counts.items():
            lines = f"{' '.join(counts)}\n{' '.join(map(str, counts.numbers))}"
            result[language] = base64.b64encode(lzma.compress(lines.encode())).decode()
        return result

    @classmethod
    def from_json(cls, saved: Mapping[str, str | Mapping[str, str]]) -> "Lexicon":
        """Format 1 has, for each language, a string of words for each count."""
        lexicon = cls({})
        for language, entry in saved.items():
            if isinstance(entry, str):
                kept = cached_arrays("words", [entry, Path(__file__)], partial(_unpacked, entry))
                counts = Counts(kept["words"].tobytes().decode().split(), kept["numbers"].tolist())
            else:
                counts = Counts.of({word: int(n) for n in entry for word in entry[n].split()})
            lexicon.counts[language] = counts
        return lexicon


def _unpacked(entry: str) -> Arrays:
    words, numbers = lzma.decompress(base64.b64decode(entry)).split(b"\n")
    return {"words": np.frombuffer(words, np.uint8), "numbers": np.array(numbers.split(), int)}


def _places(locale: Locale) -> dict[str, str]:
    zones = ((code, zone) for code, zone in locale.time_zones.items() if "Antarctica" not in code)
    return {**locale.territories, **{code: zone["city"] for code, zone in zones if "city" in zone}}
