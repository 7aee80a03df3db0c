"""All the jobs that one scoring request takes, and its result from theirs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from twinserve_models.steering.requests import Score, ScoreRequest
from twinserve_models.steering.windows import Windows
from twinserve_models.steering.words import WordEffects

if TYPE_CHECKING:
    from twinserve_models.steering.model import SteeredModel


class Scoring:
    def __init__(self, model: "SteeredModel", request: ScoreRequest) -> None:
        self._windows = Windows(model, request)
        self._words = WordEffects(model, request) if request.words else None
        self.jobs = self._windows.jobs + (self._words.jobs if self._words else [])

    @property
    def cost(self) -> int:
        return sum(job.cost for job in self.jobs)

    def join(self, scores: Sequence[Score]) -> Score:
        count = len(self._windows.jobs)
        score = self._windows.join(scores[:count])
        if self._words is None:
            return score
        return replace(score, words=list(self._words.join(scores[count:])))
