"""A whole file as translation jobs, and the translated files from their results."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Protocol

from twinserve_models.errors import DataError, InputError, TwinserveError
from twinserve_models.files.documents.batch import Answer, Batch, Output, Question, opening_prose
from twinserve_models.files.documents.catalogues.string_catalog import StringCatalog
from twinserve_models.files.documents.document import Catalogue
from twinserve_models.files.documents.formats import Saved
from twinserve_models.files.documents.naming import translated_name
from twinserve_models.files.documents.results import Finding, TranslatedFile
from twinserve_models.files.documents.updates.record import Record
from twinserve_models.files.documents.updates.report import faults_of
from twinserve_models.files.documents.updates.update import Earlier, Update
from twinserve_models.files.locales import base_language
from twinserve_models.options import options_of
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.checks.address import has_forms_of_address
from twinserve_models.translation.file_addresses import RelatedFiles, address_of, in_other_form
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.languages.regions import region_warning
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.requests import (
    FAILURES,
    UNDETERMINED,
    Address,
    Detection,
    TranslationRequest,
    TranslationResult,
)

if TYPE_CHECKING:
    from twinserve_models.translation.protection.glossary import Termbase
    from twinserve_models.translation.protection.glossary_table import GlossaryRows

_ONLY_FOR_A_TEXT = ("known", "partial", "format", "n", "trace")
_TAG = re.compile(r"[a-z]{2}([a-z])?(?:[-_][A-Za-z0-9]{2,4}){0,2}")
_NAMED_TERMS = 20


class Translator(Protocol):
    @property
    def languages(self) -> Sequence[str]: ...

    def default_targets(self, source: str) -> list[str]: ...

    def known_languages(self, source: str, target: str) -> Sequence[str]: ...

    def warning_for(self, source: str, target: str) -> str | None: ...

    def detect(self, text: str) -> Detection: ...

    def prepare_translation(self, request: TranslationRequest, *more: "Termbase | None") -> Job: ...


# Gives the output that exists in a language, which is a target or else only a further source.
FindOutput = Callable[[str, bool], tuple[Saved, Record] | None]


class FileTranslation:
    """`request` has the options, and no text. Run `jobs`, and give their results to `finish`.

    The translator is loaded only if something is left to translate.
    """

    def __init__(
        self,
        load: Callable[[], Translator],
        saved: Saved,
        request: TranslationRequest,
        glossary: "GlossaryRows" = (),
        memory: Memory | None = None,
        find_output: FindOutput = lambda language, is_target: None,
        is_check: bool = False,
        related: RelatedFiles | None = None,
    ) -> None:
        for name in _ONLY_FOR_A_TEXT:
            if getattr(request, name) != options_of(TranslationRequest)[name].default:
                raise InputError(f"{name} goes with a text, and not with a document.", name)
        self._load, self._saved, self._request = load, saved, request
        self._terms, self._memory, self._find_output = glossary, memory, find_output
        self._related = related
        self._earlier: dict[str, Saved] = {}
        self._updates: dict[str, Update] = {}
        self.records: dict[str, Record] = {}  # once it has finished
        names = [request.targets] if isinstance(request.targets, str) else request.targets
        tags = (name if _is_tag(name, is_check) else self._served(name) for name in names or ())
        self.targets = list(dict.fromkeys(tags)) or self._translator.default_targets(self.source)
        self._updates = {language: self._update(language) for language in self.targets}

    def plan(self) -> int:
        """The number of jobs. Raises now for an option or a language that would fail them all."""
        if self._batch.questions:
            _ = self._usable
            if self._request.formality != "default" or self._request.interface:
                trial = replace(self._checked, text="", targets=self.targets, glossary={})
                self._translator.prepare_translation(trial)
        return len(self._orders)

    @cached_property
    def source(self) -> str:
        """As it is named, declared, recorded or detected. With no work, it may stay unknown."""
        document, name = self._saved.document, self._request.source.strip()
        earlier = [update.earlier for update in self._updates.values() if update.earlier]
        recorded = (each.record.source for each in earlier if each.record.source != UNDETERMINED)
        if name.lower() == "auto":
            name = document.source or next(filter(None, recorded), "")
        if self._updates and not any(update.wanted() for update in self._updates.values()):
            return name or UNDETERMINED
        if name:
            return name if re.fullmatch("[a-z]{2}", name) else self._served(name, "source")
        if not (prose := opening_prose(document)):
            return self._translator.languages[0]
        language, probability = self._translator.detect(prose)
        if not probability:
            raise DataError(
                f"{document.name} does not seem to be in a language served here. If it is, name it "
                "as the source."
            )
        return language

    def check(self) -> list[TranslatedFile]:
        """Each output as it stands, with what is missing, stale or broken in it."""
        files = []
        for language, update in self._updates.items():
            is_there = update.earlier is not None
            findings = list(faults_of(update)) if is_there else [Finding("missing", "no such file")]
            content = self._earlier[language].content if language in self._earlier else b""
            output = Output(kept=len(update.kept), findings=findings)
            files.append(self._file(language, UNDETERMINED, content, output))
        return files

    def jobs(self) -> Iterator[Job | TwinserveError]:
        """One for each distinct text, with all the targets that need it."""
        if not self.plan():
            return
        from twinserve_models.translation.protection.glossary import Termbase

        translator, termbase = (
            self._translator,
            Termbase(self._glossary) if self._glossary else None,
        )
        usual = {target: self._usual_address(target) for target in self.targets}
        for (text, known), targets in self._orders:
            sources = {
                tag: words
                for tag, words in ((self._served(language), words) for language, words in known)
                if all(
                    tag in self._usable[target] and tag != self._served(target)
                    for target in targets
                )
            }
            request = replace(
                self._checked,
                text=text,
                targets=targets,
                known=sources,
                glossary={},
                usual_addresses={self._served(t): each for t in targets if (each := usual[t])},
            )
            try:
                yield translator.prepare_translation(request, termbase)
            except InputError as error:
                yield error

    def finish(self, results: Iterable[TranslationResult | TwinserveError]) -> list[TranslatedFile]:
        answers: dict[str, dict[Question, Answer | Exception]] = defaultdict(dict)
        applied: dict[str, set[str]] = defaultdict(set)
        for (question, targets), result in zip(self._orders, results, strict=True):
            for language in targets:
                if isinstance(result, TwinserveError):
                    answers[language][question] = result
                else:
                    translation = result.translations[self._served(language)]
                    doubts = [FAILURES[problem.check] for problem in translation.problems]
                    # A sentence that a model has added lowers the confidence.
                    is_recalled = translation.from_memory > 0 and translation.confidence == 1
                    answer = Answer(translation.text, translation.confidence, doubts, is_recalled)
                    answers[language][question] = answer
                    applied[language].update(map(str.casefold, translation.glossary_applied))
        outputs = {tag: self._batch.write(tag, answers[tag]) for tag in self.targets}
        for language, output in outputs.items():
            if answers[language]:
                output.findings += self._unused_terms(language, applied[language])
                of_route = self._translator.warning_for(self.source, language)
                warnings = filter(None, [region_warning(language), of_route])
                output.findings += [Finding("check", warning) for warning in warnings]
            if (wanted := self._request.formality) != "default":
                output.findings += in_other_form(self._updates[language], self.source, wanted)
            self.records[language] = output.record
        contents = self._contents({language: each.text for language, each in outputs.items()})
        return [self._file(tag, self.source, contents[tag], outputs[tag]) for tag in self.targets]

    def _contents(self, texts: dict[str, str]) -> dict[str, bytes]:
        saved, earlier = self._saved, self._earlier
        if isinstance(saved.document, StringCatalog):  # one file has all the languages
            return dict.fromkeys(texts, saved.edited(saved.document.merged(texts)))
        return {
            tag: earlier[tag].edited(text) if tag in earlier else saved.encode(text)
            for tag, text in texts.items()
        }

    def _file(self, language: str, source: str, content: bytes, output: Output) -> TranslatedFile:
        return TranslatedFile(
            name=translated_name(PurePath(self._saved.document.name).name, language),
            language=language,
            source=source,
            content=content,
            translated=output.translated,
            kept=output.kept,
            from_memory=output.from_memory,
            findings=output.findings,
        )

    @cached_property
    def _batch(self) -> Batch:
        recall = self._memory.find if self._memory else None
        updates = self._updates.values()
        return Batch(self._saved.document, self.source, updates, self._others, recall)

    @cached_property
    def _orders(self) -> list[tuple[Question, list[str]]]:
        """A job has one wording of a language, so de-CH beside de needs one of its own."""
        orders: dict[tuple[Question, int], list[str]] = defaultdict(list)
        for question, targets in self._batch.questions.items():
            bases = list(map(base_language, targets))
            for place, target in enumerate(targets):
                orders[question, bases[:place].count(bases[place])].append(target)
        return [(question, targets) for (question, _), targets in orders.items()]

    def _others(self) -> list[Update]:
        """The outputs whose reviewed translations can help the model with the targets."""
        usable = {
            t for each in self.targets for t in self._translator.known_languages(self.source, each)
        }
        updates = list(self._updates.values()) if usable else []
        for language in usable - {self.source, *self.targets}:
            try:
                updates.append(self._update(language))
            except DataError:
                continue  # it would only have been a further source
        return sorted(updates, key=lambda update: update.language)

    def _update(self, language: str) -> Update:
        document = self._saved.document
        found = self._find_output(language, language in self.targets)
        if isinstance(document, StringCatalog):
            self._earlier[language] = self._saved
            record = found[1] if found else Record()
            return Update(document, language, Earlier(document.part(language), record))
        if found:
            self._earlier[language], record = found
            return Update(document, language, Earlier(found[0].document, record))
        # A catalogue may already be partly in this language.
        is_own = document.target and base_language(document.target) == base_language(language)
        return Update(document, language, Earlier(document) if is_own else None)

    @cached_property
    def _usable(self) -> dict[str, Sequence[str]]:
        """By target, the languages that can be further sources."""
        source = self._checked.source
        return {tag: self._translator.known_languages(source, tag) for tag in self.targets}

    @cached_property
    def _translator(self) -> Translator:
        return self._load()

    @cached_property
    def _checked(self) -> TranslationRequest:
        from twinserve_models.translation.validation import checked_translation

        checked = checked_translation(self._request, self._translator.languages)
        return replace(
            checked,
            source=self._served(self.source, "source"),
            is_message=isinstance(self._saved.document, Catalogue),
        )

    def _usual_address(self, target: str) -> Address | None:
        if self._request.formality != "default" or not has_forms_of_address(target):
            return None
        own = address_of([self._updates[target]], self.source, target)
        return own or (self._related.address(self.source, target) if self._related else None)

    @cached_property
    def _glossary(self) -> "GlossaryRows":
        return [*self._terms] + [
            {self._checked.source: term, language: words}
            for language, terms in self._checked.glossary.items()
            for term, words in terms.items()
        ]

    def _unused_terms(self, language: str, applied: set[str]) -> Sequence[Finding]:
        source = self._checked.source
        pair = {source, self._served(language)}
        terms = dict.fromkeys(row[source] for row in self._glossary if pair <= row.keys())
        if not (unused := [term for term in terms if term.casefold() not in applied]):
            return []
        more = f" and {len(unused) - _NAMED_TERMS:,} more" * (len(unused) > _NAMED_TERMS)
        message = (
            f"no newly translated entry has the terms {', '.join(unused[:_NAMED_TERMS])}{more}"
        )
        return [Finding("glossary", message)]

    def _served(self, language: str, param: str = "targets") -> str:
        return resolve_language(language, self._translator.languages, param)


def _is_tag(name: str, is_check: bool) -> bool:
    """A check needs no translator, so it takes `fil` as it is. For a translation, `deu` is `de`."""
    found = _TAG.fullmatch(name)
    return bool(found and (is_check or not found[1]))
