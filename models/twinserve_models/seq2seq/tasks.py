"""One sentence's work for a model, and the calls that do a batch of it."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from twinserve_models.seq2seq.capitals import with_capitals
from twinserve_models.seq2seq.pieces import GAP, Pieces
from twinserve_models.seq2seq.stand_ins import StandIns
from twinserve_models.translation.network import Output
from twinserve_models.translation.requests import Check

# An output that is longer than this has gone into a loop. Scripts differ that much in tokens.
_LONGEST_RATIO, _SLACK = 3, 10
_STEP_COST = 5  # in tokens, on a CPU
_STEEPNESS = 1.7  # with it, t5-base's confidence is near its chrF on interface strings
_UNSURE = math.log(0.45)  # a token's mean log-probability


def confidence_of(mean_logprob: float) -> float:
    return min(1.0, math.exp(_STEEPNESS * mean_logprob))


@dataclass(eq=False)
class Writing:
    """A sentence to write in one language."""

    language: str
    source: list[str]
    opening: Sequence[str]  # the tokens that its output has to begin with
    beams: int
    positions: int
    stand_ins: StandIns
    pieces: Pieces  # of the target's side
    tokens: Sequence[str] = ()
    mean_logprob: float = 0.0
    text: str = ""
    checks: list[Check] = field(default_factory=list)

    @property
    def kind(self) -> Hashable:
        """Only tasks of one kind share a batch."""
        return self.beams

    @property
    def size(self) -> int:
        return len(self.source) * self.beams

    @property
    def cost(self) -> int:
        return len(self.source) + self.size

    @property
    def rounds(self) -> int:
        return len(self.tokens) + 1

    @property
    def max_tokens(self) -> int:
        return min(self.positions - 1, _LONGEST_RATIO * len(self.source) + _SLACK)

    def outputs(self) -> list[Output]:
        confidence = confidence_of(self.mean_logprob)
        return [Output(self.language, self.stand_ins.read(self.text), confidence, self.checks)]

    @staticmethod
    def run(tasks: Sequence["Writing"], model: Any) -> None:
        pending = [
            (task, result)
            for part in _shared_out(tasks, model.num_translators)
            for task, result in zip(part, Writing._submit(part, model), strict=True)
        ]
        for task, result in [(task, result.result()) for task, result in pending]:
            task.tokens, task.mean_logprob = result.hypotheses[0], result.scores[0]
            task._spell(model)

    @staticmethod
    def _submit(tasks: Sequence["Writing"], model: Any) -> Any:
        return model.translate_batch(
            [task.source for task in tasks],
            [list(task.opening) for task in tasks] if tasks[0].opening else None,
            beam_size=tasks[0].beams,
            max_decoding_length=max(task.max_tokens for task in tasks),
            return_scores=True,
            asynchronous=True,
        )

    def _spell(self, model: Any) -> None:
        def score(openings: Sequence[str]) -> list[float]:
            targets = (self.pieces.encode(opening)[: self.max_tokens - 1] for opening in openings)
            readings = [Reading(self.source, self.opening, target) for target in targets]
            Reading.run(readings, model)
            return [sum(reading.logprobs[:-1]) for reading in readings]

        # Its batch may have let it go on for longer, which must not change the result.
        text = self.pieces.decode(self.tokens[len(self.opening) : self.max_tokens])
        self.text, is_clear = with_capitals(text, self.language, self.pieces, score)
        if len(self.tokens) >= self.max_tokens:
            self.checks.append("doubled")
        if GAP in self.text or not is_clear or self.mean_logprob < _UNSURE:
            self.checks.append("unsure")


def _shared_out(tasks: Sequence[Writing], workers: int) -> list[list[Writing]]:
    """Parts that take about as long: each of the longest sentence's steps has a fixed cost too."""
    longest_first = sorted(tasks, key=lambda task: -task.size)
    if workers == 1 or len(tasks) == 1:
        return [longest_first]

    def work(part: Sequence[Writing]) -> int:
        return _STEP_COST * part[0].size + sum(task.size for task in part)

    splits = ([longest_first[:cut], longest_first[cut:]] for cut in range(1, len(tasks)))
    return min(splits, key=lambda parts: max(map(work, parts)))


@dataclass(eq=False)
class Reading:
    """A given translation, whose tokens get their log-probabilities."""

    source: list[str]
    opening: Sequence[str]
    target: list[str]
    logprobs: Sequence[float] = field(default_factory=list)  # with that of the end

    @property
    def kind(self) -> Hashable:
        return Reading

    @property
    def size(self) -> int:
        return len(self.source) + len(self.target)

    @staticmethod
    def run(tasks: Sequence["Reading"], model: Any) -> None:
        targets = [[*task.opening, *task.target] for task in tasks]
        results = model.score_batch(
            [task.source for task in tasks],
            targets,
            max_batch_size=math.ceil(len(tasks) / model.num_translators),
        )
        for task, result in zip(tasks, results, strict=True):
            task.logprobs = result.log_probs[len(task.opening) :]
