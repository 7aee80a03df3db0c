"""Scoring `toxic` in short passages, each read afresh.

Its head has learnt from short texts, and overlooks many an insult that follows a long one.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from twinserve_models.options import check_text
from twinserve_models.steering.heads.pooling import pool_passages
from twinserve_models.steering.jobs import JobFactory
from twinserve_models.steering.requests import MAX_CHARACTERS, TOXIC, Score, ScoreRequest
from twinserve_models.steering.windows import Windows

PASSAGE_CHARACTERS = 280
# The shortest is a quarter of that, which bounds their number. They end, by preference, with the
# text, with a sentence or line, or with a word.
_BODY = rf".{{{PASSAGE_CHARACTERS // 4},{PASSAGE_CHARACTERS}}}"
_PASSAGE = re.compile(
    rf".{{1,{PASSAGE_CHARACTERS}}}\Z|{_BODY}(?:(?<=[.!?])|(?<=[.!?][\"”’')])|(?=\n))(?=\s)"
    rf"|{_BODY}(?=\s)|{_BODY}",
    re.DOTALL,
)


def split_passages(text: str) -> list[str]:
    if len(text) <= PASSAGE_CHARACTERS:
        return [text]
    return [passage for each in _PASSAGE.findall(text) if (passage := each.strip())] or [" "]


class Passages:
    def __init__(self, factory: JobFactory, request: ScoreRequest) -> None:
        check_text(request.text, MAX_CHARACTERS, "text")
        own = ScoreRequest("", attributes=[TOXIC], windows=True, rated=False, caller=request.caller)
        self._parts = [Windows(factory, replace(own, text=t)) for t in split_passages(request.text)]
        self.jobs = [job for part in self._parts for job in part.jobs]
        self.cost = sum(job.cost for job in self.jobs)

    def join(self, scores: Iterator[Score]) -> float:
        parts = [part.join(scores) for part in self._parts]
        return pool_passages([p.attributes[TOXIC] for p in parts], [p.token_count for p in parts])
