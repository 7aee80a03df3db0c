"""How likely a given translation is: a lower bound over a few fixed insertion orders.

For an order z drawn from the balanced-tree prior q, log p(y, z) - log q(z) bounds log p(y) from
below on average. Taking q out matters: a perfect model then scores 0 at any length.
"""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F

from twinserve_models.kermit.jobs.confidence import Features, confidence, describe
from twinserve_models.kermit.network.canvas import Segment, Token, pack, size
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kermit.network.tree import gaps, roll_out, tree_weights
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.requests import LIMITS, Check, TranslationScore
from twinserve_models.translation.scoring import (
    SentenceScore,
    check_length,
    failed_checks,
    summed_up,
)
from twinserve_models.translation.sentences.punctuation import peel
from twinserve_models.translation.sentences.splitting import Sentence
from twinserve_models.translation.tools import Tools

_ORDERS = 2
_TREE_TEMPERATURE = 1.0


@dataclass(eq=False)
class Reading:
    """One round of one order: a canvas, and what is inserted into each of its slots."""

    canvas: list[Segment]
    inserted: list[Token | None]
    prior_logprobs: list[float]  # of choosing each of those tokens from its gap
    token_logprobs: list[float] = field(default_factory=list)  # with the prior taken out
    empty_logprobs: list[float] = field(default_factory=list)
    is_done: bool = False

    @property
    def size(self) -> int:
        return size(self.canvas)


@torch.inference_mode()
def read(network: Network, readings: Sequence[Reading]) -> None:
    device = network.piece.weight.device
    slots = network(pack([reading.canvas for reading in readings], device))
    inserted = [token for reading in readings for token in reading.inserted]
    is_filled = torch.tensor([token is not None for token in inserted], device=device)
    empty, _ = network.gap_logits(slots)
    logprobs = F.logsigmoid(torch.where(is_filled, -empty, empty))
    if tokens := [token[:2] for token in inserted if token]:
        piece, case = torch.tensor(tokens, device=device).unbind(-1)
        slots = slots[is_filled]
        logprobs[is_filled] -= F.cross_entropy(network.piece_logits(slots), piece, reduction="none")
        logprobs[is_filled] -= F.cross_entropy(
            network.case_logits(slots, piece), case, reduction="none"
        )
    by_reading = logprobs.cpu().split([len(reading.inserted) for reading in readings])
    for reading, values in zip(readings, by_reading, strict=True):
        each = list(zip(reading.inserted, values.tolist(), reading.prior_logprobs, strict=True))
        reading.token_logprobs = [logprob - prior for token, logprob, prior in each if token]
        reading.empty_logprobs = [logprob for token, logprob, _ in each if not token]
        reading.is_done = True


@dataclass(frozen=True)
class ScoredPair:
    source: ProtectedSentence
    readings: list[Reading]  # the last is of the finished sentence, which ends every order
    checks: Sequence[Check]

    def logprob(self) -> float:
        *rounds, finished = self.readings
        total = sum(sum(r.token_logprobs) + sum(r.empty_logprobs) for r in rounds)
        # Only the bound's mean is sure to be below 0, not that of a few orders.
        return min(0.0, total / _ORDERS + sum(finished.empty_logprobs))

    def features(self) -> Features:
        finished = self.readings[-1]
        tokens = [logprob for reading in self.readings for logprob in reading.token_logprobs]
        return describe(
            self.source, len(finished.canvas[0].tokens), tokens, finished.empty_logprobs
        )


class ScoreJob:
    def __init__(
        self, model: Kermit, tools: Tools, pairs: Mapping[str, Sequence[tuple[Sentence, Sentence]]]
    ) -> None:
        self._model, self._tools = model, tools
        self.pairs = {tag: [self._pair(*pair) for pair in own] for tag, own in pairs.items()}
        self.tasks = [r for pairs in self.pairs.values() for pair in pairs for r in pair.readings]
        self.cost = 1 + sum(pair.readings[-1].size for p in self.pairs.values() for pair in p)

    def result(self) -> dict[str, TranslationScore]:
        weights = self._model.confidence_weights.get("score")

        def score(pair: ScoredPair) -> SentenceScore:
            return SentenceScore(pair.logprob(), confidence(pair.features(), weights), pair.checks)

        return {tag: summed_up(list(map(score, pairs))) for tag, pairs in self.pairs.items()}

    def _pair(self, sentence: Sentence, candidate: Sentence) -> ScoredPair:
        tools, model, language = self._tools, self._model, candidate.language
        checks = failed_checks(tools, sentence, candidate)
        source = tools.protector(sentence.language).protect(sentence)
        _, text, _ = peel(source.mask(candidate.text, language))
        if source.is_shouted:
            text = tools.protector(language).ordinary_case(text, recase=True)
        source_tokens, tokens = model.vocabulary.encode(source.text), model.vocabulary.encode(text)
        check_length(max(len(source_tokens), len(tokens)), LIMITS.scored_tokens, "tokens")
        first = Segment(model.languages.index(sentence.language), source_tokens, is_open=False)
        return ScoredPair(source, _readings(first, model.languages.index(language), tokens), checks)


def _readings(source: Segment, language: int, tokens: Sequence[Token]) -> list[Reading]:
    def reading(present: Sequence[int], following: Sequence[int]) -> Reading:
        canvas = [source, Segment(language, [tokens[i] for i in present], is_open=True)]
        inserted: list[Token | None] = []
        priors = []
        for gap in gaps(present, len(tokens)):
            position = next((i for i in following if i in gap), None)
            inserted.append(None if position is None else tokens[position])
            weights = tree_weights(len(gap), _TREE_TEMPERATURE)
            priors.append(0.0 if position is None else math.log(weights[position - gap.start]))
        return Reading(canvas, inserted, priors)

    readings: list[Reading] = []
    for seed in range(_ORDERS):
        stages = roll_out(len(tokens), (), _TREE_TEMPERATURE, random.Random(seed))
        readings += map(reading, stages, stages[1:])
    return [*readings, reading(range(len(tokens)), ())]
