"""KERMIT behind the pipeline, with what only it can do: joint samples and scores."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from twinserve_models.kermit.decoder import KermitDecoder
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.jobs.joint import JointJob
from twinserve_models.kermit.jobs.scoring import ScoreJob
from twinserve_models.kermit.jobs.writing import Writing, writings
from twinserve_models.kermit.network.checkpoint import BUNDLED_TRANSLATOR, Kermit
from twinserve_models.kermit.network.likeness import EmbeddingLikeness
from twinserve_models.kermit.network.precision import network_in, resolve_precision
from twinserve_models.kermit.network.tags import controls_with
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import profile, resolve_device
from twinserve_models.translation import validation
from twinserve_models.translation.network import Order, Traits
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.requests import (
    LIMITS,
    JointRequest,
    JointResult,
    TranslationScore,
    TranslationScoreRequest,
)
from twinserve_models.translation.rules.order import RULES
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.spelling import lower


class KermitNetwork:
    """The pipeline's `Network`."""

    def __init__(self, model: Kermit, precision: str) -> None:
        self._model = model
        self._likeness = EmbeddingLikeness(model)
        self._characters = {*model.vocabulary.characters, *"[]"}  # the pipeline places brackets
        self.device = model.network.piece.weight.device
        self.precision = resolve_precision(precision, self.device)
        self.inserter = Inserter(replace(model, network=network_in(self.precision, model)))
        self.name: str = model.about.get("name", "kermit")
        self.fingerprint = f"{model.fingerprint} {self.precision}"
        self.pairs = {s: [t for t in model.languages if t != s] for s in model.languages}
        self.traits = Traits(
            controls=controls_with(model.tags),
            addresses_in=set(model.tags.get("formality", ())),
            hides_figures=True,
            places_terms=True,
            reads_plain_spelling=True,
            rules=set(RULES),
            lexicon=model.lexicon,
            likeness=self._likeness,
        )

    def spells(self, text: str) -> bool:
        return set(lower(text)) <= self._characters

    def fits(self, text: str) -> bool:
        return len(self._model.vocabulary.encode(text)) <= self._model.network.shape.sentence_tokens

    def tasks(self, order: Order) -> list[Writing]:
        return list(writings(self._model, self._likeness, order))

    def decoder(self) -> KermitDecoder:
        # Scores stay in float32, so that they are the same in any batch.
        return KermitDecoder(self.inserter, self._model.network, profile(self.device).canvas_tokens)


class Translator(Pipeline):
    def __init__(
        self, model: Kermit, precision: str = "float32", detector: Detector | None = None
    ) -> None:
        self.model = model
        self._network = KermitNetwork(model, precision)
        self.precision = self._network.precision
        super().__init__(self._network, detector)

    @classmethod
    def load(
        cls,
        folder: Path | str | None = None,
        *,
        device: torch.device | None = None,
        precision: str = "auto",
        detector: Detector | None = None,
    ) -> "Translator":
        """The checkpoint in `folder`, or the bundled one."""
        model = Kermit.load(BUNDLED_TRANSLATOR if folder is None else Path(folder))
        model.network.to(device or resolve_device())
        return cls(model, precision, detector)

    def describe(self) -> dict[str, Any]:
        fallback = self._network.inserter.fallback
        return {
            "name": self.name,
            "device": str(self._network.device),
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "format_version": self.model.format_version,
            "fast_path": fallback is None,
            "fallback": fallback,
            "terms": self.model.about.get("terms"),
            "languages": list(self.languages),
            "tags": self.model.tags,
            "limits": asdict(LIMITS),
        }

    def prepare_joint(self, request: JointRequest) -> JointJob:
        request = validation.checked_joint(request, self.languages)
        return JointJob(self.model, request, validation.seed_or_random(request.seed))

    def prepare_score(self, request: TranslationScoreRequest) -> ScoreJob:
        return ScoreJob(self.model, self.tools, self.sentence_pairs(request))

    def generate(self, requests: Sequence[JointRequest]) -> list[JointResult]:
        return run_to_end(self.decoder(), [self.prepare_joint(each) for each in requests])

    def score(
        self, requests: Sequence[TranslationScoreRequest]
    ) -> list[dict[str, TranslationScore]]:
        return run_to_end(self.decoder(), [self.prepare_score(each) for each in requests])
