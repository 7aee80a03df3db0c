"""Checks on a finished translation that need no network: what its confidence alone would miss."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from twinserve_models.kermit.requests import Check
from twinserve_models.kermit.text.detection import Detector
from twinserve_models.kermit.text.placeholders import ProtectedSentence
from twinserve_models.kermit.text.spelling import WORD, lower

# In nats: how much more common a word is elsewhere, if it is none of the target's own.
_UNTRANSLATED, _FOREIGN = math.log(10), math.log(200)
_COMMON = math.log(2e-6)
# In letters. Languages differ in length by far less than this, but short sentences vary more.
_SHORTEST, _LONGEST, _SLACK = 0.55, 1.7, 12


class Findings(NamedTuple):
    checks: Sequence[Check]
    stray_words: Sequence[str]  # those that are not the target's own


class Inspector:
    def __init__(self, detector: Detector) -> None:
        self._word_scores = detector.word_scores

    def inspect(
        self, source: ProtectedSentence, output: str, language: str, given: int
    ) -> Findings:
        """`output` still has placeholders, also for the `given` letters that a user chose."""
        ours, theirs = WORD.findall(lower(source.text)), WORD.findall(lower(output))
        checks, stray = self._wording(ours, theirs, language, tolerated=0.0)
        expected, letters = sum(map(len, ours)), sum(map(len, theirs))
        lacks_name = any(
            lower(name[: max(3, len(name) - 2)]) not in lower(output) for name in source.names
        )
        is_short = letters + given < _SHORTEST * (expected - _SLACK)
        if is_short or (lacks_name and not given) or not (letters or given or source.hidden):
            checks.append("dropped")
        if letters > _LONGEST * (expected + _SLACK) or (
            _repeats(theirs, 3) and not _repeats(ours, 2)
        ):
            checks.append("doubled")
        return Findings(checks, stray)

    def inspect_given(self, source: str, translation: str, language: str) -> list[Check]:
        """For a person's translation, which may well quote a few words of another language."""
        ours, theirs = WORD.findall(lower(source)), WORD.findall(lower(translation))
        return self._wording(ours, theirs, language, tolerated=0.5)[0]

    def _wording(
        self, ours: Sequence[str], theirs: Sequence[str], language: str, tolerated: float
    ) -> tuple[list[Check], list[str]]:
        """Taxi may stay Taxi, so a copied word counts only if the target hardly uses it."""
        copied, foreign, in_source = [], [], set(ours)
        for word in theirs:
            scores = self._word_scores(word)
            best = max(scores.values())
            if word in in_source:
                copied += [word] * (best - scores[language] > _UNTRANSLATED)
            elif best - scores[language] > _FOREIGN and best > _COMMON and len(word) > 1:
                foreign.append(word)
        letters = sum(map(len, theirs))
        if sum(map(len, copied)) > letters / 2 or (ours == theirs and len(ours) > 3):
            return ["copy"], copied
        if sum(map(len, foreign)) > letters * tolerated:
            return ["language"], foreign
        return [], []


def _repeats(words: Sequence[str], length: int) -> bool:
    """Whether a run of `length` words comes twice."""
    runs = list(zip(*(words[start:] for start in range(length)), strict=False))
    return len(set(runs)) < len(runs)
