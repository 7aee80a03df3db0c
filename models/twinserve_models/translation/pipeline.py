"""A translator's public face, whichever network stands behind it."""

import copy
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from twinserve_models.errors import InputError
from twinserve_models.options import check_text, replaced
from twinserve_models.runtime.decoding import Decoder, run_to_end
from twinserve_models.translation.job import TranslationJob
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.marked import MarkedJob, MarkedText
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.network import Network
from twinserve_models.translation.planning import Plan
from twinserve_models.translation.protection.glossary import Termbase
from twinserve_models.translation.requests import (
    LIMITS,
    Detection,
    TranslationRequest,
    TranslationResult,
    TranslationScoreRequest,
)
from twinserve_models.translation.scoring import paired
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.tools import Tools
from twinserve_models.translation.validation import (
    by_language,
    check_controls,
    check_count,
    checked_translation,
)

_REGIONAL = re.compile(r"[a-z]{2,3}[-_][A-Za-z0-9]{2,4}")


class Pipeline:
    """The `prepare_*` methods are thread-safe, and raise InputError for a bad request."""

    def __init__(self, network: Network, detector: Detector | None = None) -> None:
        self.tools = Tools(network, detector)
        self.name, self.pairs, self.languages = network.name, network.pairs, self.tools.languages
        self.fingerprint = hashlib.sha256(network.fingerprint.encode()).hexdigest()[:12]

    def without_rule(self, name: str) -> Self:
        """For measuring what that rule gains."""
        translator, tools = copy.copy(self), self.tools
        traits = replace(tools.traits, rules=tools.traits.rules - {name})
        translator.tools = Tools(tools.network, tools.detector, traits)
        return translator

    def decoder(self) -> Decoder[Any]:
        return self.tools.network.decoder()

    def detect(self, text: str) -> Detection:
        """The likeliest served language, with probability 0 if unsure; `und` without words."""
        check_text(text, LIMITS.characters, "text")
        return self.tools.detector.read(text)[1]

    def prepare_translation(
        self, request: TranslationRequest, *termbases: Termbase | None, memory: Memory | None = None
    ) -> TranslationJob:
        """`termbases` are standing glossaries. The request's terms win, then the earlier ones."""
        checked = checked_translation(request, self.languages)
        check_controls(checked, self.tools.traits.controls, self.name)
        regions = {
            resolve_language(name, self.languages, "targets"): name
            for name in request.targets or ()
            if _REGIONAL.fullmatch(name)
        }
        own = Termbase.of_request(checked.glossary) if checked.glossary else None
        glossaries = [each for each in (own, *termbases) if each]
        is_plain = checked.format in ("text", "paragraphs")
        marked = None if is_plain else MarkedText(self.tools, checked)
        plan = self._plan(marked.plain if marked else checked, glossaries, regions, memory)
        for tag, region in regions.items():
            if sum(name.startswith(tag) for name in set(request.targets or ())) > 1:
                plan.warnings.append(f"{tag} is written once, as {region}: ask for one at a time")
        return MarkedJob(marked, plan) if marked else TranslationJob(plan)

    def translate(self, requests: Sequence[TranslationRequest]) -> list[TranslationResult]:
        """Run requests as one batch, with no server."""
        return run_to_end(self.decoder(), [self.prepare_translation(each) for each in requests])

    def sentence_pairs(
        self, request: TranslationScoreRequest
    ) -> dict[str, list[tuple[Sentence, Sentence]]]:
        """By language, each sentence of the text beside its given translation."""
        check_text(request.text, LIMITS.characters, "text")
        candidates = by_language(request.translations, self.languages, "translations")
        for text in candidates.values():
            check_text(text, LIMITS.characters, "translations")
        if not candidates:
            raise InputError("translations is empty: give one for some language.", "translations")
        _, source = self._read(request.text, request.source)
        document = Document(request.text, source)
        if not document.sentences:
            raise InputError("text has no words to translate, so nothing can be scored.", "text")
        resolve_language(source, self.languages, "source")  # a detector may know more of them
        check_count(len(document.sentences), LIMITS.scored_sentences, "sentences", "text")
        return {tag: paired(document, Document(text, tag)) for tag, text in candidates.items()}

    def _plan(
        self,
        request: TranslationRequest,
        termbases: Sequence[Termbase],
        regions: Mapping[str, str],
        memory: Memory | None,
    ) -> Plan:
        is_wrapped = request.format == "paragraphs"
        document, source = self._read(request.text, request.source, request.keep, is_wrapped)
        known = {tag: text for tag, text in request.known.items() if tag != source}
        return Plan(
            self.tools,
            replaced(
                request,
                source=source,
                targets=self._targets(request.targets, source, document),
                known=known,
            ),
            document,
            {tag: Document(text, tag, request.keep, is_wrapped) for tag, text in known.items()},
            termbases,
            regions,
            memory,
        )

    def _targets(self, asked: Sequence[str] | None, source: str, text: Document) -> Sequence[str]:
        """By default, each language that some sentence is not in, and can be put into."""
        if not text.sentences:
            return asked or self.pairs.get(source) or [t for t in self.languages if t != source]
        sources = {source, *(sentence.language for sentence in text.sentences)}
        within_reach = {target for each in sources for target in self.pairs.get(each, ())}
        targets = asked or [tag for tag in self.languages if tag in within_reach]
        lacking = [tag for tag in targets if tag not in within_reach | sources]
        if lacking or not targets:
            into = ", ".join(lacking) or "any language"
            raise InputError(
                f"{self.name} does not translate from {source} into {into}.", "targets"
            )
        return targets

    def _read(
        self, text: str, source: str, keep: Sequence[str] = (), is_wrapped: bool = False
    ) -> tuple[Document, str]:
        """The text's sentences, and its main language."""
        layout = keep, is_wrapped, self.tools.traits.likeness is not None
        if source.strip().lower() != "auto":
            source = resolve_language(source, self.languages, "source")
            return Document(text, source, *layout), source
        document, (source, probability) = self.tools.detector.read(text, *layout)
        if document.sentences and not probability:
            raise InputError(
                f"The text does not seem to be in a language served here "
                f"({', '.join(self.languages)}). If it is, name it in `source`.",
                "source",
            )
        return document, source
