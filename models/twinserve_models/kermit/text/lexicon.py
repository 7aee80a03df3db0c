"""How often the translator saw each word of each language in training."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from twinserve_models.kermit.text.spelling import WORD, lower


class Lexicon:
    """Counts are by exact spelling, since capitals tell names from other words."""

    def __init__(self, counts: Mapping[str, Mapping[str, int]]) -> None:
        self.counts = {language: Counter(words) for language, words in counts.items()}
        self._capitalises_nouns: dict[str, bool] = {}

    def add(self, language: str, sentence: str) -> None:
        self.counts.setdefault(language, Counter()).update(WORD.findall(sentence))

    def count(self, language: str, word: str) -> int:
        """How often `word` was seen, in lower case or with a capital."""
        counts, lowered = self.counts[language], lower(word)
        return sum(counts.get(form, 0) for form in {word, lowered, lowered.capitalize()})

    def is_name(self, word: str) -> bool:
        """Whether a word has a capital and is hardly ever written without, in any language."""
        as_written = sum(counts[word] for counts in self.counts.values())
        in_lower_case = sum(counts[lower(word)] for counts in self.counts.values())
        return word[0].isupper() and in_lower_case <= as_written / 10

    def usual_case(self, language: str, word: str) -> str:
        """How `word` is mostly written inside a sentence."""
        counts = self.counts[language]
        lowered, *capitalised = forms = (lower(word), lower(word).capitalize(), word.upper())
        # Capitals that only open sentences can outnumber the lower-case form many times.
        if counts[lowered] * 20 > sum(counts[form] for form in capitalised):
            return lowered
        return max(forms, key=lambda form: counts[form])

    def capitalises_nouns(self, language: str) -> bool:
        """True of German, where a capital is no sign of a name."""
        if language not in self._capitalises_nouns:
            words = self.counts[language]
            capitalised = sum(word[0].isupper() and lower(word) not in words for word in words)
            self._capitalises_nouns[language] = capitalised > 0.35 * len(words)
        return self._capitalises_nouns[language]

    def to_json(self) -> dict[str, dict[str, str]]:
        """Words grouped by count, which is a third of the size of one entry a word."""
        result = {}
        for language, counts in self.counts.items():
            by_count = defaultdict(list)
            for word, count in sorted(counts.items()):
                by_count[count].append(word)
            result[language] = {str(n): " ".join(by_count[n]) for n in sorted(by_count)}
        return result

    @classmethod
    def from_json(cls, saved: Mapping[str, Mapping[str, str]]) -> "Lexicon":
        return cls(
            {
                language: {word: int(n) for n, words in groups.items() for word in words.split()}
                for language, groups in saved.items()
            }
        )
