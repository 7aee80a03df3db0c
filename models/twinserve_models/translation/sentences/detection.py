"""The language of a text, and of each of its sentences."""

import math
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from twinserve_models.translation.languages.names import standard_code
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.requests import UNDETERMINED
from twinserve_models.translation.rules.phrasebook import is_set_phrase
from twinserve_models.translation.sentences.spelling import WORD, plain_spelling
from twinserve_models.translation.sentences.splitting import Document

_SAMPLE_CHARACTERS = 2000
_SAMPLE_WORDS = 300
_CACHED_WORDS = 50_000
_LONGEST_WORD = 60
# The same floor everywhere, or the smallest lexicon would claim every unknown word.
_UNSEEN = 2e-8
_KNOWN = math.log(5e-7)  # a large corpus holds scraps of every language, but less often than this
_CLEARLY_KNOWN = 0.8  # share of a text's letters that are in known words
_TO_DIFFER = 6.0  # in nats: the lead that gives a sentence another language than its text's
_identifier_lock = threading.Lock()


class Detection(NamedTuple):
    language: str  # the likeliest of those served
    probability: float  # among those; 0 if the text seems to be in none of them


class _Guess(NamedTuple):
    scores: Mapping[str, float]  # log-likelihoods
    is_foreign: bool

    @property
    def best(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


class Detector:
    """The training words tell the served languages apart, even in a sentence of two words.

    They cannot recognise any other language, so langid is asked when many words are new.
    """

    def __init__(self, lexicon: Lexicon, languages: Sequence[str]) -> None:
        self._lexicon = lexicon
        self._languages = languages
        self._cached_scores = lru_cache(_CACHED_WORDS)(self._scores_of)

    def word_scores(self, word: str) -> Mapping[str, float]:
        """By language, the log of how much of its training text this word is."""
        return self._cached_scores(word[:_LONGEST_WORD])

    def read(
        self, text: str, keep: Sequence[str] = (), is_wrapped: bool = False
    ) -> tuple[Document, Detection]:
        """`text` with each sentence in its own language, which is `und` for a foreign one."""
        opening = self._scores(WORD.findall(text[:_SAMPLE_CHARACTERS]))
        document = Document(text, _Guess(opening, False).best, keep, is_wrapped)
        words = [document.words_of(sentence) for sentence in document.sentences]
        if not words:
            return document, Detection(UNDETERMINED, 0.0)
        guesses = list(map(self._guess, words))
        letters: Counter[str] = Counter()
        for guess, own in zip(guesses, words, strict=True):
            letters[UNDETERMINED if guess.is_foreign else guess.best] += sum(map(len, own))
        total = letters.total()
        if letters[UNDETERMINED] <= total / 2:
            del letters[UNDETERMINED]
        [(main, share)] = letters.most_common(1)
        whole = guesses[0]
        if len(words) > 1:
            both = zip(guesses, words, strict=True)
            mostly = (own for guess, own in both if main in (guess.best, UNDETERMINED))
            whole = self._guess([word for own in mostly for word in own][:_SAMPLE_WORDS])
        main = whole.best
        document.sentences = [
            sentence._replace(language=_language_within(main, guess, own))
            for sentence, guess, own in zip(document.sentences, guesses, words, strict=True)
        ]
        if whole.is_foreign:
            return document, Detection(main, 0.0)
        odds = sum(math.exp(score - whole.scores[main]) for score in whole.scores.values())
        return document, Detection(main, share / total / odds)

    def _scores_of(self, word: str) -> dict[str, float]:
        lexicon, word = self._lexicon, plain_spelling(word)
        return {
            language: math.log(lexicon.count(language, word) / lexicon.totals[language] + _UNSEEN)
            for language in self._languages
        }

    def _scores(self, words: Sequence[str]) -> dict[str, float]:
        each = [self.word_scores(word).values() for word in words]
        sums = map(sum, zip(*each, [0.0] * len(self._languages), strict=True))
        return dict(zip(self._languages, sums, strict=True))

    def _guess(self, words: Sequence[str]) -> _Guess:
        guess = _Guess(self._scores(words), is_foreign=False)
        if self._known_share(guess.best, words) >= _CLEARLY_KNOWN:
            return guess
        sample = " ".join(words)[:_SAMPLE_CHARACTERS]
        if listed := [tag for tag in self._languages if is_set_phrase(sample, tag)]:
            scores = {
                tag: each + _TO_DIFFER * (tag in listed) for tag, each in guess.scores.items()
            }
            return _Guess(scores, is_foreign=False)
        with _identifier_lock:
            ranked = dict(_identifier().rank(sample))
        odds = {tag: ranked.get(standard_code(tag) or tag, 0.0) + 1e-9 for tag in self._languages}
        guess = _Guess({tag: guess.scores[tag] + math.log(odds[tag]) for tag in odds}, False)
        # The fewer words are known, the less a foreign guess must lead by.
        lead = max(ranked.values()) / odds[guess.best]
        return guess._replace(
            is_foreign=lead > 1.5 + 30 * self._known_share(guess.best, words) ** 3
        )

    def _known_share(self, language: str, words: Sequence[str]) -> float:
        """By letters. An unknown word with a capital may be a name, so it counts for little."""
        known = unknown = 0
        for word in words:
            if self.word_scores(word)[language] > _KNOWN:
                known += len(word)
            else:
                unknown += 1 if word[0].isupper() else len(word)
        return known / (known + unknown)


def _language_within(main: str, guess: _Guess, words: Sequence[str]) -> str:
    """A few words are too little to go by, so they follow the text around them."""
    if guess.is_foreign:
        is_short = len(words) < 4 and max("".join(words)) < "\u0250"  # and in Latin letters
        return main if is_short else UNDETERMINED
    return guess.best if guess.scores[guess.best] > guess.scores[main] + _TO_DIFFER else main


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
