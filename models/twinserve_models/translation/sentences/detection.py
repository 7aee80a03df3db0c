"""The language of a text, and of each of its sentences."""

import math
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from twinserve_models.translation.languages.names import standard_code
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.requests import UNDETERMINED, Detection
from twinserve_models.translation.sentences.spelling import WORD
from twinserve_models.translation.sentences.splitting import Document

_SAMPLE_CHARACTERS = 2000
_SAMPLE_WORDS = 300
_KNOWN = math.log(5e-7)  # a large corpus holds scraps of every language, but less often than this
_CLEARLY_KNOWN = 0.8  # share of a text's letters that are in known words
_LEAD_OF_A_STRANGER = 10  # over a served language that only langid knows
_TO_DIFFER = 6.0  # in nats: the lead that gives a sentence another language than its text's
_identifier_lock = threading.Lock()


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

    def __init__(self, languages: Sequence[str], lexicon: Lexicon | None = None) -> None:
        self._lexicon = lexicon = lexicon or Lexicon({})
        self._languages = languages
        self._counted = [tag for tag in languages if tag in lexicon.counts]

    def read(
        self, text: str, keep: Sequence[str] = (), is_wrapped: bool = False, lifts_tags: bool = True
    ) -> tuple[Document, Detection]:
        """`text` with each sentence in its own language, which is `und` for a foreign one."""
        opening = WORD.findall(text[:_SAMPLE_CHARACTERS])
        is_counted = len(self._counted) == len(self._languages) or not opening
        first = _Guess(self._scores(opening), False) if is_counted else self._guess(opening)
        document = Document(text, first.best, keep, is_wrapped, lifts_tags)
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

    def _scores(self, words: Sequence[str]) -> dict[str, float]:
        """A language that the lexicon lacks stands behind its best one."""
        each = [self._lexicon.log_shares(word) for word in words]
        sums = {tag: sum(shares[tag] for shares in each) for tag in self._counted}
        behind = max(sums.values(), default=0.0) - _TO_DIFFER
        return {tag: sums.get(tag, behind) for tag in self._languages}

    def _guess(self, words: Sequence[str]) -> _Guess:
        guess = _Guess(self._scores(words), is_foreign=False)
        if self._known_share(guess.best, words) >= _CLEARLY_KNOWN:
            return guess
        sample = " ".join(words)[:_SAMPLE_CHARACTERS]
        with _identifier_lock:
            ranked = dict(_identifier().rank(sample))
        odds = {tag: ranked.get(standard_code(tag) or tag, 0.0) + 1e-9 for tag in self._languages}
        scores = {tag: guess.scores[tag] + math.log(odds[tag]) for tag in odds}
        best = max(self._counted or scores, key=scores.__getitem__)
        # The fewer words are known, the less another language must lead by.
        needed = 1.5 + 30 * self._known_share(best, words) ** 3
        is_other = max(ranked.values()) / odds[best] > (
            needed if self._counted else _LEAD_OF_A_STRANGER
        )
        uncounted = [tag for tag in self._languages if tag not in self._counted]
        other = max(uncounted, key=odds.__getitem__, default=best)
        if is_other and odds[other] > odds[best]:
            scores[other] = scores[best] + math.log(odds[other] / odds[best])
            is_other = max(ranked.values()) / odds[other] > _LEAD_OF_A_STRANGER
        return _Guess(scores, is_other)

    def _known_share(self, language: str, words: Sequence[str]) -> float:
        """By letters. An unknown word with a capital may be a name, so it counts for little."""
        known = unknown = 0
        for word in words:
            if self._lexicon.log_shares(word).get(language, _KNOWN) > _KNOWN:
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
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # slow, and seldom needed

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
