"""The translator's public face: load a checkpoint, turn requests into jobs, and run them."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import torch

from twinserve_models.errors import InputError
from twinserve_models.kermit import checks
from twinserve_models.kermit.decoder import KermitDecoder
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.jobs.joint import JointJob
from twinserve_models.kermit.jobs.scoring import ScoreJob
from twinserve_models.kermit.jobs.translation import TranslationJob
from twinserve_models.kermit.network.checkpoint import BUNDLED_TRANSLATOR, Kermit
from twinserve_models.kermit.network.precision import network_in, resolve_precision
from twinserve_models.kermit.requests import (
    LIMITS,
    UNDETERMINED,
    JointRequest,
    JointResult,
    TranslationRequest,
    TranslationResult,
    TranslationScore,
    TranslationScoreRequest,
)
from twinserve_models.kermit.text.languages import Detector, resolve_language
from twinserve_models.kermit.text.protection import Protector
from twinserve_models.kermit.text.sentences import Document, Sentence
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import profile, resolve_device

__all__ = ["Translator"]

_SENTENCE_TOKENS = 48  # longer ones are cut at a clause: training shows few


class Translator:
    """The `prepare_*` methods are thread-safe, and raise InputError for a bad request."""

    def __init__(self, model: Kermit, precision: str = "float32") -> None:
        self.model = model
        self.name: str = model.about.get("name", "kermit")
        self.languages = tuple(model.languages)
        self._device = model.network.piece.weight.device
        self.precision = resolve_precision(precision, self._device)
        identity = f"{model.fingerprint} {self.precision}"
        self.fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:12]
        self._inserter = Inserter(replace(model, network=network_in(self.precision, model)))
        self._detector = Detector(model.lexicon, model.languages)

    @classmethod
    def load(
        cls,
        folder: Path | str | None = None,
        *,
        device: torch.device | None = None,
        precision: str = "auto",
    ) -> "Translator":
        """The checkpoint in `folder`, or the bundled one."""
        model = Kermit.load(BUNDLED_TRANSLATOR if folder is None else Path(folder))
        model.network.to(device or resolve_device())
        return cls(model, precision)

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "device": str(self._device),
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "format_version": self.model.format_version,
            "fast_path": self._inserter.fallback is None,
            "terms": self.model.about.get("terms"),
            "languages": list(self.languages),
            "limits": asdict(LIMITS),
        }

    def decoder(self) -> KermitDecoder:
        # Scores stay in float32, so that they are the same in any batch.
        return KermitDecoder(
            self._inserter, self.model.network, profile(self._device).canvas_tokens
        )

    def detect(self, text: str) -> tuple[str, float]:
        """The language of `text` and its probability; `und` if it has no words."""
        checks.check_text(text, "text")
        return self._detector.detect(text)

    def prepare_translation(self, request: TranslationRequest) -> TranslationJob:
        request = checks.checked_translation(request, self.languages)
        source = self._source(request.source, request.text, request.keep)
        targets = request.targets or [tag for tag in self.languages if tag != source]
        known = {tag: text for tag, text in request.known.items() if tag != source}
        document = self._document(request.text, source, request.keep)
        written = [tag for tag in targets if tag != source and tag not in known]
        checks.check_partial_is_used(request.partial, written if document.sentences else [])
        sentences = len(document.sentences) * request.n
        checks.check_count(sentences, LIMITS.sentences, "sentences to write", "text")
        return TranslationJob(
            self.model,
            replace(request, source=source, targets=targets, known=known),
            document,
            {tag: Document(text, tag, request.keep) for tag, text in known.items()},
        )

    def prepare_joint(self, request: JointRequest) -> JointJob:
        request = checks.checked_joint(request, self.languages)
        return JointJob(self.model, request, checks.seed_or_random(request.seed))

    def prepare_score(self, request: TranslationScoreRequest) -> ScoreJob:
        checks.check_text(request.text, "text")
        candidates = checks.by_language(request.translations, self.languages, "translations")
        for text in candidates.values():
            checks.check_text(text, "translations")
        if not candidates:
            raise InputError("translations is empty: give one for some language.", "translations")
        source = self._source(request.source, request.text)
        document = Document(request.text, source)
        if not document.sentences:
            raise InputError("text has no words to translate, so nothing can be scored.", "text")
        checks.check_count(len(document.sentences), LIMITS.scored_sentences, "sentences", "text")
        documents = {tag: Document(text, tag) for tag, text in candidates.items()}
        return ScoreJob(self.model, source, document, documents)

    def translate(self, requests: Sequence[TranslationRequest]) -> list[TranslationResult]:
        """Run requests as one batch, with no server."""
        jobs = [self.prepare_translation(request) for request in requests]
        return cast(list[TranslationResult], run_to_end(self.decoder(), jobs))

    def generate(self, requests: Sequence[JointRequest]) -> list[JointResult]:
        jobs = [self.prepare_joint(request) for request in requests]
        return cast(list[JointResult], run_to_end(self.decoder(), jobs))

    def score(
        self, requests: Sequence[TranslationScoreRequest]
    ) -> list[dict[str, TranslationScore]]:
        jobs = [self.prepare_score(request) for request in requests]
        return cast(list[dict[str, TranslationScore]], run_to_end(self.decoder(), jobs))

    def _source(self, name: str, text: str, keep: Sequence[str] = ()) -> str:
        if name.strip().lower() == "auto":
            return self._detector.detect(text, keep)[0]
        return resolve_language(name, self.languages, "source")

    def _document(self, text: str, language: str, keep: Sequence[str]) -> Document:
        if language == UNDETERMINED:
            return Document(text, language, keep, fits=lambda _: False)
        protector = Protector(self.model.lexicon, self.model.vocabulary.characters, language)

        def fits(sentence: Sentence) -> bool:
            protected = protector.protect(sentence)
            tokens = self.model.vocabulary.encode(protected.text)
            return not protected.overflows and len(tokens) <= _SENTENCE_TOKENS

        return Document(text, language, keep, fits)
