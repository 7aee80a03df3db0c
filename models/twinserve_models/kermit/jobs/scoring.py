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

from twinserve_models.errors import InputError
from twinserve_models.kermit.jobs.confidence import Features, confidence, describe
from twinserve_models.kermit.network.canvas import Segment, Token, pack, size
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kermit.network.tree import gaps, roll_out, tree_weights
from twinserve_models.translation.attempts import FAILED_CHECK
from twinserve_models.translation.protection.figures import FIGURE, figures_differ
from twinserve_models.translation.protection.full_forms import spelt_out
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.requests import FAILURES, LIMITS, Check, TranslationScore
from twinserve_models.translation.sentences.punctuation import peel
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.tools import Tools

_MAX_CHARACTERS = 5000  # of a passage: far more than its tokens can spell, but for addresses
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
    failed_checks: Sequence[Check]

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
        self, model: Kermit, tools: Tools, text: Document, candidates: Mapping[str, Document]
    ) -> None:
        self._model, self._tools = model, tools
        self.pairs = {
            language: [self._pair(*pair) for pair in _sentence_pairs(text, candidate)]
            for language, candidate in candidates.items()
        }
        self.tasks = [r for pairs in self.pairs.values() for pair in pairs for r in pair.readings]
        self.cost = 1 + sum(pair.readings[-1].size for p in self.pairs.values() for pair in p)

    def result(self) -> dict[str, TranslationScore]:
        return {language: self._score(pairs) for language, pairs in self.pairs.items()}

    def _score(self, pairs: Sequence[ScoredPair]) -> TranslationScore:
        weights = self._model.confidence_weights.get("score")
        lowest = min(confidence(pair.features(), weights) for pair in pairs)
        checks = list(dict.fromkeys(check for pair in pairs for check in pair.failed_checks))
        return TranslationScore(
            logprob=sum(pair.logprob() for pair in pairs),
            confidence=lowest * FAILED_CHECK if checks else lowest,
            failed_checks=checks,
            warnings=[FAILURES[check] for check in checks],
        )

    def _pair(self, sentence: Sentence, candidate: Sentence) -> ScoredPair:
        tools, model, language = self._tools, self._model, candidate.language
        _check_length(max(len(sentence.text), len(candidate.text)), _MAX_CHARACTERS, "characters")
        in_digits = self._in_digits(sentence), self._in_digits(candidate)
        # A word whose match stays a word, as in `achtzigjährig`, must not become a placeholder.
        sentence, candidate = max((sentence, candidate), in_digits, key=_figures_on_both_sides)
        source = tools.protector(sentence.language).protect(sentence)
        _, text, _ = peel(source.mask(candidate.text, language))
        if source.is_shouted:
            text = tools.protector(language).ordinary_case(text, recase=True)
        source_tokens, tokens = model.vocabulary.encode(source.text), model.vocabulary.encode(text)
        _check_length(max(len(source_tokens), len(tokens)), LIMITS.scored_tokens, "tokens")
        checks = tools.inspector(language).inspect_given(source.text, text)
        ours, theirs = (blank_out(each.text, each.verbatim) for each in in_digits)
        if figures_differ(ours, sentence.language, theirs, language):
            checks.append("figures")
        first = Segment(model.languages.index(sentence.language), source_tokens, is_open=False)
        return ScoredPair(source, _readings(first, model.languages.index(language), tokens), checks)

    def _in_digits(self, sentence: Sentence) -> Sentence:
        lexicon = self._model.lexicon
        return spelt_out(sentence, (), sentence.language, lexicon, with_numbers=True)[0]


def _figures_on_both_sides(pair: tuple[Sentence, Sentence]) -> int:
    return min(len(FIGURE.findall(sentence.text)) for sentence in pair)


def _check_length(length: int, limit: int, unit: str) -> None:
    if length > limit:
        raise InputError(
            f"A passage of {length} {unit} is over the limit of {limit}. Long texts are scored "
            "sentence by sentence, so both sides need as many sentences.",
            "translations",
        )


def _sentence_pairs(text: Document, candidate: Document) -> list[tuple[Sentence, Sentence]]:
    if len(text.sentences) == len(candidate.sentences) > 1:
        return list(zip(text.sentences, candidate.sentences, strict=True))
    return [(text.as_one_sentence(), candidate.as_one_sentence())]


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
