"""All the jobs that one scoring request takes, and its result from theirs."""

from collections.abc import Iterator
from dataclasses import replace

from twinserve_models.steering.jobs import JobFactory
from twinserve_models.steering.passages import PASSAGE_CHARACTERS, Passages
from twinserve_models.steering.requests import TOXIC, Score, ScoreRequest
from twinserve_models.steering.windows import Windows
from twinserve_models.steering.words import WordEffects


class Scoring:
    def __init__(self, factory: JobFactory, request: ScoreRequest) -> None:
        self._windows = Windows(factory, request)
        self._words = WordEffects(factory, request) if request.words else None
        self.jobs = self._windows.jobs + (self._words.jobs if self._words else [])
        # Passages are left out, so that asking for `toxic` never lowers the longest text allowed.
        self.cost = sum(job.cost for job in self.jobs)
        self._passages = None
        if len(request.text) > PASSAGE_CHARACTERS and TOXIC in self.jobs[0].attributes:
            self._passages = Passages(factory, request)
            self.jobs += self._passages.jobs

    def join(self, scores: Iterator[Score]) -> Score:
        """Takes as many `scores` as it has jobs."""
        score = self._windows.join(scores)
        if self._words:
            score = replace(score, words=list(self._words.join(scores)))
        if self._passages:
            toxic = self._passages.join(scores)
            score = replace(score, attributes={**score.attributes, TOXIC: toxic})
        return score
