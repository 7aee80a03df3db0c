"""The translator's public face: load a checkpoint, turn requests into jobs, and run them."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch

from twinserve_models.errors import InputError
from twinserve_models.kermit.decoder import KermitDecoder
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.jobs.joint import JointJob
from twinserve_models.kermit.jobs.scoring import ScoreJob
from twinserve_models.kermit.jobs.tools import TextTools
from twinserve_models.kermit.jobs.translation import TranslationJob
from twinserve_models.kermit.network.checkpoint import BUNDLED_TRANSLATOR, Kermit
from twinserve_models.kermit.network.precision import network_in, resolve_precision
from twinserve_models.options import check_text
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import profile, resolve_device
from twinserve_models.translation import validation
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.marked import MarkedJob, MarkedText
from twinserve_models.translation.protection.glossary import Termbase
from twinserve_models.translation.protection.glossary_table import GlossaryRows
from twinserve_models.translation.requests import (
    LIMITS,
    JointRequest,
    JointResult,
    TranslationRequest,
    TranslationResult,
    TranslationScore,
    TranslationScoreRequest,
)
from twinserve_models.translation.sentences.detection import Detection
from twinserve_models.translation.sentences.splitting import Document

__all__ = ["Translator"]


class Translator:
    """The `prepare_*` methods are thread-safe, and raise InputError for a bad request."""

    def __init__(self, model: Kermit, precision: str = "float32") -> None:
        self.model = model
        self.name: str = model.about.get("name", "kermit")
        self.languages = tuple(model.languages)
        self._device = model.network.piece.weight.device
        self.precision = resolve_precision(precision, self._device)
        self.fingerprint = self._fingerprint()
        self._termbase: Termbase | None = None
        self._inserter = Inserter(replace(model, network=network_in(self.precision, model)))
        self._tools = TextTools(model)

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

    def with_glossary(self, rows: GlossaryRows) -> "Translator":
        """The same network with another glossary for all requests. Its jobs fit the old decoder."""
        translator = copy.copy(self)
        translator._termbase = Termbase(rows)
        translator.fingerprint = self._fingerprint(*map(str, rows))
        return translator

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "device": str(self._device),
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "format_version": self.model.format_version,
            "fast_path": self._inserter.fallback is None,
            "fallback": self._inserter.fallback,
            "terms": self.model.about.get("terms"),
            "languages": list(self.languages),
            "limits": asdict(LIMITS),
        }

    def decoder(self) -> KermitDecoder:
        # Scores stay in float32, so that they are the same in any batch.
        return KermitDecoder(
            self._inserter, self.model.network, profile(self._device).canvas_tokens
        )

    def detect(self, text: str) -> Detection:
        """The likeliest served language, with probability 0 if unsure; `und` without words."""
        check_text(text, LIMITS.characters, "text")
        return self._tools.detector.read(text)[1]

    def prepare_translation(
        self, request: TranslationRequest, *termbases: Termbase | None
    ) -> TranslationJob:
        """`termbases` are standing glossaries. The request's terms win, then the earlier ones."""
        request = validation.checked_translation(request, self.languages)
        make_job: Callable[..., TranslationJob] = TranslationJob
        if request.format not in ("text", "paragraphs"):
            marked = MarkedText(self._tools, request)
            request, make_job = marked.plain, partial(MarkedJob, marked)
        is_wrapped = request.format == "paragraphs"
        document, source = self._read(request.text, request.source, request.keep, is_wrapped)
        targets = request.targets or [tag for tag in self.languages if tag != source]
        known = {tag: text for tag, text in request.known.items() if tag != source}
        return make_job(
            self._tools,
            replace(request, source=source, targets=targets, known=known),
            document,
            {tag: Document(text, tag, request.keep, is_wrapped) for tag, text in known.items()},
            [termbase for termbase in (*termbases, self._termbase) if termbase],
        )

    def prepare_joint(self, request: JointRequest) -> JointJob:
        request = validation.checked_joint(request, self.languages)
        return JointJob(self.model, request, validation.seed_or_random(request.seed))

    def prepare_score(self, request: TranslationScoreRequest) -> ScoreJob:
        check_text(request.text, LIMITS.characters, "text")
        candidates = validation.by_language(request.translations, self.languages, "translations")
        for text in candidates.values():
            check_text(text, LIMITS.characters, "translations")
        if not candidates:
            raise InputError("translations is empty: give one for some language.", "translations")
        _, source = self._read(request.text, request.source)
        document = Document(request.text, source)
        if not document.sentences:
            raise InputError("text has no words to translate, so nothing can be scored.", "text")
        validation.check_count(
            len(document.sentences), LIMITS.scored_sentences, "sentences", "text"
        )
        documents = {tag: Document(text, tag) for tag, text in candidates.items()}
        return ScoreJob(self._tools, document, documents)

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

    def _fingerprint(self, *terms: str) -> str:
        identity = " ".join([self.model.fingerprint, self.precision, *terms])
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    def _read(
        self, text: str, source: str, keep: Sequence[str] = (), is_wrapped: bool = False
    ) -> tuple[Document, str]:
        """The text's sentences, and its main language."""
        if source.strip().lower() != "auto":
            source = resolve_language(source, self.languages, "source")
            return Document(text, source, keep, is_wrapped), source
        document, (source, probability) = self._tools.detector.read(text, keep, is_wrapped)
        if document.sentences and not probability:
            raise InputError(
                f"The text does not seem to be in a language served here "
                f"({', '.join(self.languages)}). If it is, name it in `source`.",
                "source",
            )
        return document, source
