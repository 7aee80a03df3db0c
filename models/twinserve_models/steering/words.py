"""Which words gave a text its scores: each is left out of its neighbourhood in turn.

Left out of a whole text, the second of two complaints would seem to do nothing, and the cost would
grow with the square of the length.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from twinserve_models.errors import InputError
from twinserve_models.steering.heads.pooling import logit
from twinserve_models.steering.jobs import JobFactory
from twinserve_models.steering.requests import MAX_SCORED_WORDS, Score, ScoredWord, ScoreRequest

_WORD = re.compile(r"\w{1,20}(?:['’-]?\w{1,20})?")
_WITHIN_SENTENCE = re.compile(r"[^.!?\n]{0,4}|\.")  # what may stand between two of its words
# At one of these a head forgets what came before, so it counts as the start of a sentence.
_CONTRASTS = ("but", "although", "though", "however", "whereas")
_REACH = 3  # words on either side
_LEAD_IN = "Well,"  # a head rates the first word of a text erratically


class WordEffects:
    """The jobs that rate a text's words: for each its neighbourhood, then that without it."""

    def __init__(self, factory: JobFactory, request: ScoreRequest) -> None:
        text = request.text
        self._words = list(_WORD.finditer(text))
        if len(self._words) > MAX_SCORED_WORDS:
            raise InputError(
                f"The text has {len(self._words)} words, and `words` rates up to "
                f"{MAX_SCORED_WORDS}. Score it in parts.",
                "text",
            )
        self.jobs = [
            factory.score(replace(request, text=variant, tokens=False, rated=False))
            for sentence in _sentences(self._words, text)
            for place in range(len(sentence))
            for variant in _with_and_without(sentence, place, text)
        ]

    def join(self, scores: Iterator[Score]) -> Iterator[ScoredWord]:
        for word in self._words:
            whole, rest = next(scores), next(scores)
            effects = {
                name: float(logit(score) - logit(rest.attributes[name]))
                for name, score in whole.attributes.items()
            }
            yield ScoredWord(word[0], word.start(), word.end(), effects)


def _sentences(words: Sequence[re.Match[str]], text: str) -> list[list[re.Match[str]]]:
    sentences: list[list[re.Match[str]]] = []
    for word in words:
        goes_on = sentences and word[0].casefold() not in _CONTRASTS
        if goes_on and _WITHIN_SENTENCE.fullmatch(text, sentences[-1][-1].end(), word.start()):
            sentences[-1].append(word)
        else:
            sentences.append([word])
    return sentences


def _with_and_without(sentence: Sequence[re.Match[str]], place: int, text: str) -> tuple[str, str]:
    word, near = sentence[place], sentence[max(0, place - _REACH) : place + _REACH + 1]
    start, end = near[0].start(), near[-1].end()
    end += near[-1] is sentence[-1] and text.startswith((".", "!", "?"), end)
    rest = text[start : word.start()].removesuffix(" ") + text[word.end() : end]
    return f"{_LEAD_IN} {text[start:end]}", f"{_LEAD_IN} {rest.strip()}".rstrip()
