"""A whole file as translation jobs, and the translated files from their results."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from twinserve_models.errors import DataError, InputError, TwinserveError
from twinserve_models.files.documents.batch import Answer, Batch, Question, opening_prose
from twinserve_models.files.documents.formats import Saved, translated_name
from twinserve_models.files.documents.results import Finding, TranslatedFile
from twinserve_models.files.documents.updates import Earlier
from twinserve_models.kermit.translator import Translator
from twinserve_models.options import options_of
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.protection.glossary import Termbase
from twinserve_models.translation.protection.glossary_table import GlossaryRows
from twinserve_models.translation.requests import FAILURES, TranslationRequest, TranslationResult
from twinserve_models.translation.validation import checked_translation

_ONLY_FOR_A_TEXT = ("known", "partial", "format", "n", "trace")
_REGIONAL = re.compile(r"[a-z]{2}[-_][A-Za-z0-9]{2,4}")
_NAMED_TERMS = 20


class FileTranslation:
    """`request` has the options, and no text. Run `jobs`, and give their results to `finish`.

    `find_earlier` gives the output that exists in a language, if it is to be kept and used.
    """

    def __init__(
        self,
        translator: Translator,
        saved: Saved,
        request: TranslationRequest,
        glossary: GlossaryRows = (),
        find_earlier: Callable[[str, bool], Earlier | None] = lambda language, is_target: None,
    ) -> None:
        for name in _ONLY_FOR_A_TEXT:
            if getattr(request, name) != options_of(TranslationRequest)[name].default:
                raise InputError(f"{name} goes with a text, and not with a document.", name)
        self._translator, self._saved = translator, saved
        checked = checked_translation(request, translator.languages)
        self.source = source = self._source(request.source)
        self._request = replace(checked, source=source, glossary={})
        names = [request.targets] if isinstance(request.targets, str) else request.targets
        others = [tag for tag in translator.languages if tag != source]
        # A file in de_AT is named and labelled so, though it is written in plain German.
        self.targets = list(
            dict.fromkeys(n if _REGIONAL.fullmatch(n) else self._served(n) for n in names or others)
        )
        self._glossary = [*glossary] + [
            {source: term, language: words}
            for language, terms in checked.glossary.items()
            for term, words in terms.items()
        ]
        self._termbase = Termbase(self._glossary) if self._glossary else None
        earlier = {
            language: found
            for language in dict.fromkeys([*self.targets, *others])
            if (
                found := find_earlier(language, language in self.targets)
                or self._own_translations(language)
            )
        }
        self._batch = Batch(saved.document, source, self.targets, earlier)

    def __len__(self) -> int:
        return len(self._batch.questions)

    def jobs(self) -> Iterator[Job | TwinserveError]:
        """One for each distinct text, with all the targets that need it."""
        for (text, known), targets in self._batch.questions.items():
            sources = {self._served(language): words for language, words in known}
            request = replace(self._request, text=text, targets=targets, known=sources)
            try:
                yield self._translator.prepare_translation(request, self._termbase)
            except InputError as error:
                yield error

    def finish(self, results: Iterable[TranslationResult | TwinserveError]) -> list[TranslatedFile]:
        answers: dict[str, dict[Question, Answer | Exception]] = defaultdict(dict)
        applied: dict[str, set[str]] = defaultdict(set)
        for (question, targets), result in zip(self._batch.questions.items(), results, strict=True):
            for language in targets:
                if isinstance(result, TwinserveError):
                    answers[language][question] = result
                else:
                    translation = result.translations[self._served(language)]
                    doubts = [FAILURES[problem.check] for problem in translation.problems]
                    answer = Answer(translation.text, translation.confidence, doubts)
                    answers[language][question] = answer
                    applied[language].update(map(str.casefold, translation.glossary_applied))
        return [self._file(tag, answers[tag], applied[tag]) for tag in self.targets]

    def _file(
        self, language: str, answers: dict[Question, Answer | Exception], applied: set[str]
    ) -> TranslatedFile:
        output = self._batch.write(language, answers)
        return TranslatedFile(
            name=translated_name(PurePath(self._saved.document.name).name, language),
            language=language,
            source=self.source,
            content=self._saved.encode(output.text),
            translated=output.translated,
            kept=output.kept,
            findings=[
                *output.findings,
                *(self._unused_terms(language, applied) if answers else ()),
            ],
            record=output.record,
        )

    def _unused_terms(self, language: str, applied: set[str]) -> Sequence[Finding]:
        pair = {self.source, self._served(language)}
        terms = dict.fromkeys(row[self.source] for row in self._glossary if pair <= row.keys())
        if not (unused := [term for term in terms if term.casefold() not in applied]):
            return []
        more = f" and {len(unused) - _NAMED_TERMS:,} more" * (len(unused) > _NAMED_TERMS)
        message = (
            f"no newly translated entry has the terms {', '.join(unused[:_NAMED_TERMS])}{more}"
        )
        return [Finding("glossary", message)]

    def _source(self, name: str) -> str:
        document, translator = self._saved.document, self._translator
        if name.strip().lower() != "auto" or document.source:
            declared = document.source if name.strip().lower() == "auto" else None
            return resolve_language(declared or name, translator.languages, "source")
        if not (prose := opening_prose(document)):
            return translator.languages[0]
        language, probability = translator.detect(prose)
        if not probability:
            raise DataError(
                f"{document.name} does not seem to be in a language served here "
                f"({', '.join(translator.languages)}). If it is, name it as the source."
            )
        return language

    def _own_translations(self, language: str) -> Earlier | None:
        """A catalogue that is already partly in this language."""
        document = self._saved.document
        try:
            is_own = document.target and self._served(document.target) == self._served(language)
        except InputError:
            return None
        return Earlier(document, document) if is_own else None

    def _served(self, language: str) -> str:
        return resolve_language(language, self._translator.languages, "targets")
