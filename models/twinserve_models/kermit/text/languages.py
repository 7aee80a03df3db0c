"""Language names as people write them, and the language of a text."""

import math
import re
import threading
from collections.abc import Sequence
from functools import cache

import iso639
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from twinserve_models.errors import InputError
from twinserve_models.kermit.requests import UNDETERMINED
from twinserve_models.kermit.text.lexicon import Lexicon
from twinserve_models.kermit.text.spelling import WORD, plain_spelling
from twinserve_models.kermit.text.verbatim import blank_out, find_verbatim

_DETECTION_CHARACTERS = 2000
_NO_LETTERS = re.compile(r"(?<!\S)[\W\d_]+(?!\S)")
_CLEARLY_KNOWN = 0.8  # share of a text's letters that are in words seen in training
_identifier_lock = threading.Lock()


def standard_code(name: str) -> str | None:
    """The ISO 639 code for `de`, `de-DE`, `de_DE`, `deu` or `German`, in any case."""
    for candidate in (name.strip(), re.split(r"[-_]", name.strip())[0]):
        try:
            language = iso639.Language.match(candidate.lower(), strict_case=False)
        except iso639.LanguageNotFoundError:
            continue
        return str(language.part1 or language.part3)
    return None


def language_name(tag: str) -> str:
    """The English name, or the tag itself if it is no standard one."""
    code = standard_code(tag)
    return str(iso639.Language.match(code).name) if code else tag


def resolve_language(name: str, served: Sequence[str], param: str) -> str:
    """The served tag that `name` means. An exact tag wins."""
    exact = name.strip().lower().replace("_", "-")
    for tag in served:
        if tag.lower().replace("_", "-") == exact:
            return tag
    if code := standard_code(name[:40]):
        for tag in sorted(served, key=len):
            if standard_code(tag) == code:
                return tag
    raise InputError(f"Unknown language {name[:40]!r}: use one of {', '.join(served)}.", param)


class Detector:
    """The training words tell the served languages apart, even in a sentence of two words.

    They cannot recognise any other language, so langid is asked when many words are new.
    """

    def __init__(self, lexicon: Lexicon, languages: Sequence[str]) -> None:
        self._lexicon = lexicon
        self._totals = {language: lexicon.counts[language].total() for language in languages}

    def detect(self, text: str, keep: Sequence[str] = ()) -> tuple[str, float]:
        """The language and its probability among those served."""
        text = blank_out(text, find_verbatim(text, keep))
        text = plain_spelling(_NO_LETTERS.sub(" ", text))[:_DETECTION_CHARACTERS]
        words = WORD.findall(text)
        if not words:
            return UNDETERMINED, 0.0
        scores = {language: self._log_likelihood(language, words) for language in self._totals}
        best = max(scores, key=lambda language: scores[language])
        known = self._known_share(best, words)
        if known < _CLEARLY_KNOWN:
            guesses = dict(_rank(text))
            odds = {tag: guesses.get(standard_code(tag) or tag, 0.0) + 1e-9 for tag in scores}
            scores = {tag: score + math.log(odds[tag]) for tag, score in scores.items()}
            best = max(scores, key=lambda language: scores[language])
            # The fewer words are known, the less a foreign guess must lead by.
            lead = max(guesses.values()) / odds[best]
            if lead > 1.5 + 30 * self._known_share(best, words) ** 3:
                raise InputError(
                    f"The text does not seem to be in a language served here "
                    f"({', '.join(self._totals)}). If it is, name it in `source`.",
                    "source",
                )
        return best, 1 / sum(math.exp(score - scores[best]) for score in scores.values())

    def _log_likelihood(self, language: str, words: Sequence[str]) -> float:
        # The same floor everywhere, or the smallest lexicon would claim every unknown word.
        total = max(1, self._totals[language])
        return sum(math.log(self._lexicon.count(language, word) / total + 2e-8) for word in words)

    def _known_share(self, language: str, words: Sequence[str]) -> float:
        """By letters. An unknown word with a capital may be a name, so it counts for little."""
        known = sum(len(word) for word in words if self._lexicon.count(language, word))
        unknown = sum(
            1 if word[0].isupper() else len(word)
            for word in words
            if not self._lexicon.count(language, word)
        )
        return known / (known + unknown)


def _rank(text: str) -> list[tuple[str, float]]:
    with _identifier_lock:
        return list(_identifier().rank(text))


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
