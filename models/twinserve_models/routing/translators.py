"""All the translators of a server or a program, with the face of a single one."""

import copy
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from twinserve_models.errors import InputError
from twinserve_models.files.documents.batch import opening_prose
from twinserve_models.files.documents.formats import open_text
from twinserve_models.options import check_text
from twinserve_models.routing.jobs import RoutedJob, RoutingDecoder
from twinserve_models.routing.members import HubMember, KermitMember, Member
from twinserve_models.routing.routes import Route, Routes
from twinserve_models.routing.sharing import SharedRequest
from twinserve_models.runtime.decoding import Decoder, Job
from twinserve_models.runtime.manifest import BUNDLED, MANIFEST
from twinserve_models.seq2seq.cache import converted_folder
from twinserve_models.seq2seq.residence import Placement, Residence, storage_for
from twinserve_models.translation.checks.address import check_formality
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.protection.glossary import Termbase
from twinserve_models.translation.protection.glossary_table import GlossaryRows
from twinserve_models.translation.requests import (
    LIMITS,
    UNDETERMINED,
    Detection,
    JointRequest,
    TranslationRequest,
    TranslationScoreRequest,
)
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.validation import by_language, checked_translation

if TYPE_CHECKING:
    from twinserve_models.kermit.translator import Translator as KermitTranslator
    from twinserve_models.seq2seq.translator import Translator as HubTranslator

BUNDLED_NAME = "bundled"
_BUNDLED_FOLDER = BUNDLED / "translator"
_log_once = cache(logging.getLogger(__name__).warning)


class Translators:
    """Each is loaded when it is first needed. The `prepare_*` methods are thread-safe."""

    def __init__(self, routes: Routes) -> None:
        self.routes, self.members, self.languages = routes, routes.members, routes.languages
        self.name = self.members[0].name
        self._is_alone = len(self.members) == 1  # and so needs no routing
        self._kermits = [member for member in self.members if isinstance(member, KermitMember)]
        self._detector = cache(self._make_detector)  # which copies share
        self.memory = Memory()
        self._termbase: Termbase | None = None
        self._terms = ""  # the glossary's digest

    @classmethod
    def load(
        cls,
        names: Sequence[str],
        *,
        device: str,
        precision: str,
        budget: int,
    ) -> "Translators":
        """A name is a KERMIT checkpoint's folder, `bundled`, or a hub's model or its folder."""
        named: list[Member] = []
        residence = None
        for name in dict.fromkeys(names or [BUNDLED_NAME]):
            if folder := _kermit_folder(name):
                named.append(KermitMember(folder, device, precision))
            else:
                residence = residence or Residence(Placement.choose(device, precision), budget)
                named.append(HubMember(name, residence))
        if not names:
            return cls(Routes(named))
        fallback = KermitMember(_BUNDLED_FOLDER, device, precision)
        kermits = [each for each in named if isinstance(each, KermitMember)]
        for member in kermits:
            member.leave_forgotten_to(fallback)
        is_outdone = any(each.pairs.keys() >= fallback.pairs.keys() for each in kermits)
        return cls(Routes(named, [] if is_outdone else [fallback]))

    @property
    def fingerprint(self) -> str:
        first, *others = self.members
        models = self._open(first).fingerprint, *(each.identity for each in others)
        return _digest([*models, self._terms, self.memory.fingerprint])

    def with_glossary(self, rows: GlossaryRows) -> Self:
        """The same models with another glossary for all requests. Its jobs fit the old decoder."""
        translators = copy.copy(self)
        translators._termbase, translators._terms = Termbase(rows), _digest(list(map(str, rows)))
        return translators

    def with_memory(self, memory: Memory) -> Self:
        """The same models with other reviewed translations. Its jobs fit the old decoder."""
        translators = copy.copy(self)
        translators.memory = memory
        return translators

    def warm_up(self, with_kermits: bool) -> None:
        """Load the named KERMITs now, or all: on a GPU, before a KV cache takes their room."""
        for member in self.members if with_kermits else self.routes.named:
            self._open(member)

    def describe(self) -> dict[str, Any]:
        """The first translator, and under `translators` each one."""
        return self._open(self.members[0]).describe() | {
            "fingerprint": self.fingerprint,
            "languages": list(self.languages),
            "default_targets": self.routes.usual_targets(self.languages),
            "translators": [member.describe() for member in self.members],
        }

    def decoder(self) -> Decoder[Any]:
        return self._open(self.members[0]).decoder() if self._is_alone else RoutingDecoder()

    def default_targets(self, source: str) -> list[str]:
        return self.routes.default_targets([source])

    def known_languages(self, source: str, target: str) -> Sequence[str]:
        """Those in which `known` can help this pair. It raises if no translator has the pair."""
        source, target = self._source(source), resolve_language(target, self.languages, "targets")
        if source == target:
            return ()
        first, second = self.routes.require(source, target)
        return first.languages if "known" in first.controls and second is None else ()

    def warning_for(self, source: str, target: str) -> str | None:
        target = resolve_language(target, self.languages, "targets")
        route = self.routes.find(self._source(source), target)
        return self.routes.warning(target, route) if route else None

    def detect(self, text: str) -> Detection:
        """The likeliest served language, with probability 0 if unsure; `und` without words."""
        check_text(text, LIMITS.characters, "text")
        return self._detector().read(text)[1]

    def prepare_translation(self, request: TranslationRequest, *termbases: Termbase | None) -> Job:
        """`termbases` are standing glossaries. The request's terms win, then the earlier ones."""
        glossaries = [each for each in (*termbases, self._termbase) if each]
        if self._is_alone:
            return self._open(self.members[0]).prepare_translation(
                request, *glossaries, memory=self.memory
            )
        checked = checked_translation(request, self.languages)
        sources = self._sources(checked)
        if checked.source.strip().lower() != "auto":
            checked = replace(checked, source=sources[0])
        given = [request.targets] if isinstance(request.targets, str) else request.targets
        if not given:  # an empty text only tries the other options out
            ask = self.routes.default_targets if request.text else self.routes.usual_targets
            given = ask(sources or self.languages)
        names = {resolve_language(name, self.languages, "targets"): name for name in given}
        if checked.formality != "default" and not sources:  # so no route would refuse it
            able = {tag for member in self.members for tag in member.formality}
            check_formality(names, able, self.name)
        routes = {target: route for target in names if (route := self._route(sources, target))}
        warnings = list(filter(None, starmap(self.routes.warning, routes.items())))
        for warning in warnings:
            _log_once(warning)
        shared = SharedRequest(checked, names, glossaries, self.memory, self._open)
        return shared.job(sources[0] if sources else UNDETERMINED, routes, warnings)

    def prepare_joint(self, request: JointRequest) -> Job:
        """For the first KERMIT that has all its languages."""
        names = [request.languages] if isinstance(request.languages, str) else request.languages
        asked = {resolve_language(name, self.languages, "languages") for name in names or ()}
        member = next(
            (each for each in self._kermits if each.pairs.keys() >= (asked or set(each.languages))),
            None,
        )
        if member is None:
            raise InputError(
                f"Joint samples need a KERMIT, and none here has {', '.join(sorted(asked))}.",
                "languages",
            )
        job = member.open(self._shared_detector).prepare_joint(request)
        return job if self._is_alone else RoutedJob.of(member, job)

    def prepare_score(self, request: TranslationScoreRequest) -> Job:
        """Each candidate is scored by the first translator that has its pair."""
        candidates = by_language(request.translations, self.languages, "translations")
        check_text(request.text, LIMITS.characters, "text")
        if self._is_alone:
            return self._open(self.members[0]).prepare_score(request)
        if not candidates:
            raise InputError("translations is empty: give one for some language.", "translations")
        if not (sources := self._sources(TranslationRequest(request.text, source=request.source))):
            raise InputError("text has no words to translate, so nothing can be scored.", "text")
        jobs = []
        for target, text in candidates.items():
            if (member := self.routes.direct(sources[0], target)) is None:
                raise InputError(
                    f"No translator here scores {target} against {sources[0]}.", "translations"
                )
            own = replace(request, source=sources[0], translations={target: text})
            jobs.append((member, self._open(member).prepare_score(own)))
        return RoutedJob.merging(jobs)

    def _source(self, name: str) -> str:
        """A text in pt-BR is read by a translator of pt."""
        tag = resolve_language(name, self.languages, "source")
        base = tag.partition("-")[0]
        return base if not self.routes.targets(tag) and base in self.languages else tag

    def _sources(self, request: TranslationRequest) -> list[str]:
        """The languages of its sentences, the main one first. None, if it has no words."""
        if request.source.strip().lower() != "auto":
            return [self._source(request.source)]
        text, is_wrapped = request.text, request.format == "paragraphs"
        if request.format not in ("text", "paragraphs"):
            text = opening_prose(open_text(text, request.format).document)
        document, (main, probability) = self._detector().read(text, request.keep, is_wrapped)
        if document.sentences and not probability:
            raise InputError(
                "The text does not seem to be in a language served here. If it is, name it in "
                "`source`.",
                "source",
            )
        found = dict.fromkeys([main, *(sentence.language for sentence in document.sentences)])
        return [tag for tag in found if tag != UNDETERMINED]

    def _route(self, sources: Sequence[str], target: str) -> Route | None:
        """That of the main language, unless this is the target and other sentences are not."""
        if sources and sources[0] != target:
            return self.routes.require(sources[0], target)
        direct = (self.routes.direct(source, target) for source in sources[1:])
        return next((Route(member) for member in direct if member), None)

    def _open(self, member: Member) -> "KermitTranslator | HubTranslator":
        return member.open(self._shared_detector)

    @property
    def _shared_detector(self) -> Detector | None:
        return None if self._is_alone else self._detector()

    def _make_detector(self) -> Detector:
        if self._is_alone:
            return self._open(self.members[0]).tools.detector
        return Detector(self.languages, self._kermits[0].lexicon())


def download(names: Sequence[str], device: str, precision: str) -> list[str]:
    """Convert those of a hub ahead of time, for a device that need not be here."""
    hub_names = [name for name in names if not _kermit_folder(name)]
    for name in hub_names:
        converted_folder(name, storage_for(device, precision))
    return hub_names


def _kermit_folder(name: str) -> Path | None:
    folder = _BUNDLED_FOLDER if name == BUNDLED_NAME else Path(name).expanduser()
    return folder if (folder / MANIFEST).exists() else None


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]
