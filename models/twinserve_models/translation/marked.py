"""A text in Markdown, HTML or ICU: its prose as plain lines, and the markup around the results."""

from dataclasses import replace

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.batch import Answer, Batch, opening_prose
from twinserve_models.files.documents.formats import open_text
from twinserve_models.files.inline.slots import without_slots
from twinserve_models.translation.job import TranslationJob
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.planning import Plan
from twinserve_models.translation.requests import TranslationRequest, TranslationResult
from twinserve_models.translation.tools import Tools

_MAX_WARNED = 20  # paragraphs of one target


class MarkedText:
    """`request` has been checked. `plain` is the same for the text's lines."""

    def __init__(self, tools: Tools, request: TranslationRequest) -> None:
        if request.known:
            raise InputError(f"known does not go with the format {request.format}.", "known")
        self._saved = open_text(request.text, request.format)
        document, source = self._saved.document, request.source
        if source.strip().lower() == "auto":
            source = tools.detector.read(opening_prose(document))[1].language
        else:
            source = resolve_language(source, tools.languages, "source")
        self._batch = Batch(document, source, request.targets or tools.languages)
        lines = "\n".join(question.text for question in self._batch.questions)
        self.plain = replace(request, text=lines, format="text", is_message=request.format == "icu")

    def rebuild(self, language: str, translation: str) -> tuple[str, list[str]]:
        """The marked text, and a warning for each part of it that is left untranslated."""
        lines = zip(self._batch.questions, translation.split("\n"), strict=False)
        try:
            output = self._batch.write(
                language, {question: Answer(line) for question, line in lines}
            )
        except DataError as error:
            source = self._saved.document.text.replace("\n", self._saved.newline)
            return source, [f"{language}: left untranslated: {error}"]
        warnings = [f"{language}: line {each.line}: {each.message}" for each in output.findings]
        return output.text.replace("\n", self._saved.newline), warnings[:_MAX_WARNED]


class MarkedJob(TranslationJob):
    def __init__(self, marked: MarkedText, plan: Plan) -> None:
        super().__init__(plan)
        self._marked = marked

    def result(self) -> TranslationResult:
        result, rebuild = super().result(), self._marked.rebuild
        translations, warnings = {}, list(result.warnings)
        for language, lines in result.translations.items():
            text, own = rebuild(language, lines.text)
            others = [rebuild(language, other)[0] for other in lines.alternatives]
            problems = [replace(p, sentence=without_slots(p.sentence)) for p in lines.problems]
            translations[language] = replace(
                lines, text=text, alternatives=others, problems=problems
            )
            warnings += own
        trace = result.trace and [
            {language: without_slots(lines) for language, lines in step.items()}
            for step in result.trace
        ]
        warnings = list(map(without_slots, warnings))
        return replace(result, translations=translations, warnings=warnings, trace=trace)
