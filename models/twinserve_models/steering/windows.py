"""Scoring a text that is longer than the model's context, in windows that overlap by half."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from twinserve_models.options import check_text
from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.heads.pooling import pool
from twinserve_models.steering.jobs import JobFactory
from twinserve_models.steering.requests import MAX_CHARACTERS, Score, ScoredToken, ScoreRequest


class Windows:
    """The jobs that score one text. A text that fits the context has only one."""

    def __init__(self, factory: JobFactory, request: ScoreRequest) -> None:
        self._request = request
        self._vocabulary = factory.vocabulary
        check_text(request.text, MAX_CHARACTERS, "text")
        tokens = self._vocabulary.encode(request.text)[1:] if request.windows else []
        size = factory.context_length - 1  # each begins with the start-of-text token
        if len(tokens) <= size:
            self.jobs = [factory.score(request)]
            return
        self._ends = [*range(size, len(tokens), size // 2), len(tokens)]
        job = factory.score(replace(request, text=request.text[0], tokens=True))
        start = self._vocabulary.start
        self.jobs = [replace(job, tokens=[start, *tokens[end - size : end]]) for end in self._ends]

    def join(self, results: Iterator[Score]) -> Score:
        """Each token counts once, as scored in the first window that holds it."""
        scores = list(islice(results, len(self.jobs)))
        if len(scores) == 1:
            return scores[0]
        tokens: list[ScoredToken] = []
        weights: list[int] = []
        for score, end in zip(scores, self._ends, strict=True):
            overlap = score.token_count - (end - len(tokens))
            tokens += score.tokens[overlap:]
            # As in a short text, a token weighs as much as it has read.
            weights += range(overlap + 1, score.token_count + 1)
        logprob = math.fsum(token.logprob or 0.0 for token in tokens)
        # A window's edge may fall inside a character, so the texts are made anew.
        detokeniser = Detokeniser(self._vocabulary)
        shown = tokens if self._request.tokens else []
        return Score(
            attributes={
                name: pool(name, np.array([t.attributes[name] for t in tokens]), np.array(weights))
                for name in scores[0].attributes
            },
            logprob=logprob,
            perplexity=math.exp(-logprob / len(tokens)),
            token_count=len(tokens),
            tokens=[replace(token, text=detokeniser.push(token.id)) for token in shown],
        )
