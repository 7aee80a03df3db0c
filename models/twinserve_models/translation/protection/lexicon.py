"""How often the translator saw each word of each language in training."""

import base64
import lzma
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

from babel import Locale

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


class Lexicon:
    """Counts are by exact spelling, since capitals tell names from other words.

    What follows from the counts is worked out once.
    """

    def __init__(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        self.counts = {language: Counter(words) for language, words in counts.items()}
        # Capitalised neighbours that translators leave, whatever each means alone: Scotland Yard.
        self.name_pairs: set[str] = set()

    @cached_property
    def totals(self) -> dict[str, int]:
        return {language: max(1, counts.total()) for language, counts in self.counts.items()}

    def count(self, language: str, word: str) -> int:
        """How often `word` was seen, in lower case or with a capital."""
        counts, lowered = self.counts[language], lower(word)
        return sum(counts.get(form, 0) for form in {word, lowered, lowered.capitalize()})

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
        seen, in_lower_case = counts.get(word, 0), counts.get(lower(word), 0)
        if len(word) < 2 or word.islower() or (in_lower_case > seen / 2 and not capital_tells):
            return False
        if self.is_spelt_alike(language, word):
            return seen < max(LEARNT_COUNT, _FAMILIAR_SHARE * self.totals[language])
        return seen + in_lower_case < LEARNT_COUNT and not language_of(language).capitalises_nouns

    def is_spelt_alike(self, language: str, word: str) -> bool:
        """The corpus is parallel, so each language has such a name about as often."""
        everywhere = [self.counts[other] for other in self.well_covered]
        seen = [counts.get(word, 0) for counts in everywhere]
        own = self.counts[language]
        most = max(*seen, own.get(word, 0))
        stands_out = sum(count * 1.5 > most for count in seen) == 1 and own.get(word) == most
        if language_of(language).capitalises_nouns and stands_out:
            most *= 2  # a German noun that is a surname elsewhere: Koch
        is_a_word = own.get(lower(word), 0) > most / 2
        return (
            min(seen) >= most * (_ALIKE_THOUGH_A_WORD if is_a_word else _ALIKE) > 0
            and any(counts.get(lower(word), 0) * 20 <= counts[word] for counts in everywhere)
            and not (most >= LEARNT_COUNT and word in self._translated_places)
        )

    def keeping(self, language: str, word: str) -> frozenset[str]:
        """The other languages that write this name as `language` does: German EU, French Paris."""
        seen, in_lower_case = (self.counts[language].get(form, 0) for form in (word, lower(word)))
        if in_lower_case >= seen / 2:
            return frozenset()

        def keeps(other: str) -> bool:
            there, counts = self.counts[other].get(word, 0), self.counts[other]
            expected = seen * min(1, self.totals[other] / self.totals[language])
            ratio = (
                _ALIKE_THOUGH_DECLINED
                if language_of(other).declines_names
                else _ALIKE_THOUGH_A_WORD
            )
            return there >= ratio * expected and there > 2 * counts.get(lower(word), 0)

        surely = self.well_covered if self.is_spelt_alike(language, word) else ()
        return frozenset([*surely, *filter(keeps, self.counts)]) - {language}

    def is_part_of_names(self, language: str, word: str) -> bool:
        """Whether translators often leave it: true of Bank and East, and not of President."""
        least = min(self.counts[other].get(word, 0) for other in self.well_covered)
        is_left = least >= max(RARE_COUNT, _PART_OF_NAMES * self.counts[language].get(word, 0))
        return is_left and word not in self._translated_places

    def begins_a_word(self, language: str, stem: str) -> bool:
        """Whether some word in lower case, and not a rare one, begins with `stem`."""
        words = self._sorted_words[language]
        at = bisect_left(words, stem)
        return at < len(words) and words[at].startswith(stem)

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
    def _sorted_words(self) -> dict[str, list[str]]:
        return {
            language: sorted(word for word, count in counts.items() if count >= RARE_COUNT)
            for language, counts in self.counts.items()
        }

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
            words = sorted(counts)
            lines = f"{' '.join(words)}\n{' '.join(str(counts[word]) for word in words)}"
            result[language] = base64.b64encode(lzma.compress(lines.encode())).decode()
        return result

    @classmethod
    def from_json(cls, saved: Mapping[str, str | Mapping[str, str]]) -> "Lexicon":
        """Format 1 has, for each language, a string of words for each count."""
        lexicon = cls({})
        for language, entry in saved.items():
            counts = lexicon.counts[language] = Counter()
            if isinstance(entry, str):
                words, numbers = lzma.decompress(base64.b64decode(entry)).decode().split("\n")
                dict.update(counts, zip(words.split(), map(int, numbers.split()), strict=True))
            else:
                for number, words in entry.items():
                    dict.update(counts, dict.fromkeys(words.split(), int(number)))
        return lexicon


def _places(locale: Locale) -> dict[str, str]:
    zones = ((code, zone) for code, zone in locale.time_zones.items() if "Antarctica" not in code)
    return {**locale.territories, **{code: zone["city"] for code, zone in zones if "city" in zone}}
