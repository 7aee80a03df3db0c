"""A hub's model behind the pipeline, and its scores of given translations."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from twinserve_models.seq2seq.network import Seq2SeqNetwork
from twinserve_models.seq2seq.stand_ins import StandIns
from twinserve_models.seq2seq.tasks import Reading, confidence_of
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.requests import (
    LIMITS,
    Check,
    TranslationScore,
    TranslationScoreRequest,
)
from twinserve_models.translation.scoring import (
    SentenceScore,
    check_length,
    failed_checks,
    summed_up,
)
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.splitting import Sentence


class ScoreJob:
    """By language, each sentence's reading and the checks that it fails."""

    def __init__(self, parts: Mapping[str, Sequence[tuple[Reading, Sequence[Check]]]]) -> None:
        self._parts = parts
        self.tasks = [reading for own in parts.values() for reading, _ in own]
        self.cost = 1 + sum(task.size for task in self.tasks)

    def result(self) -> dict[str, TranslationScore]:
        return {
            language: summed_up(
                [
                    SentenceScore(sum(task.logprobs), confidence_of(fmean(task.logprobs)), checks)
                    for task, checks in own
                ]
            )
            for language, own in self._parts.items()
        }


class Translator(Pipeline):
    def __init__(self, network: Seq2SeqNetwork, detector: Detector | None = None) -> None:
        super().__init__(network, detector)
        self._network = network

    def describe(self) -> dict[str, Any]:
        placement = self._network.residence.placement
        return {
            "name": self.name,
            "device": str(placement),
            "precision": placement.precision,
            "fingerprint": self.fingerprint,
            "format_version": None,
            "fast_path": True,
            "fallback": None,
            "terms": self._network.converted.licence,
            "languages": list(self.languages),
            "limits": asdict(LIMITS),
        }

    def prepare_score(self, request: TranslationScoreRequest) -> ScoreJob:
        """Its candidates are in languages that the model writes from the text's."""
        return ScoreJob(
            {
                language: [(self._reading(*pair), failed_checks(self.tools, *pair)) for pair in own]
                for language, own in self.sentence_pairs(request).items()
            }
        )

    def _reading(self, sentence: Sentence, candidate: Sentence) -> Reading:
        """The model sees stand-ins for the same strings as when it translates."""
        network, source = self._network, self.tools.protector(sentence.language).protect(sentence)
        stand_ins = StandIns(source.text, network.spells)
        translation = stand_ins.write(source.mask_exactly(candidate.text))
        reading = network.reading(stand_ins.text, source.language, translation, candidate.language)
        limit = min(LIMITS.scored_tokens, network.converted.positions - 2)
        check_length(max(len(reading.source), len(reading.target)), limit, "tokens")
        return reading
