"""All that a document needs translated, asked once, and its files written from the answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from twinserve_models.files.documents.document import Document, Entry, Target, Written, unchanged
from twinserve_models.files.documents.results import Finding, Kind
from twinserve_models.files.documents.updates import Earlier, record_of
from twinserve_models.files.inline.lines import Line
from twinserve_models.files.inline.parts import Part, UnusableError

LOW_CONFIDENCE = 0.35  # below it, an entry is marked for review
_EXCERPT_CHARACTERS = 60
_SAMPLE_CHARACTERS = 3_000


class Question(NamedTuple):
    text: str
    known: tuple[tuple[str, str], ...] = ()  # people's translations of it, by language


@dataclass(frozen=True)
class Answer:
    text: str
    confidence: float = 1.0
    doubts: Sequence[str] = ()


@dataclass
class Output:
    text: str = ""
    translated: int = 0
    kept: int = 0
    findings: list[Finding] = field(default_factory=list)
    record: dict[str, str] = field(default_factory=dict)


class Batch:
    """`earlier` has the outputs that exist, by language, whether or not it is a target."""

    def __init__(
        self,
        document: Document,
        source: str,
        targets: Iterable[str],
        earlier: Mapping[str, Earlier] | None = None,
    ) -> None:
        self._document, self._source, self._earlier = document, source, earlier or {}
        self._known: dict[str, tuple[tuple[str, str], ...]] = {}
        self.questions: dict[Question, list[str]] = defaultdict(list)  # with their targets
        for language in targets:
            for entry in document.entries:
                if self._kept(entry, language):
                    continue
                for line in self._lines(entry, language):
                    for question in self._questions(entry, line, language):
                        if language not in self.questions[question]:
                            self.questions[question].append(language)

    def write(self, language: str, answers: Mapping[Question, Answer | Exception]) -> Output:
        output, document = Output(), self._document

        def report(entry: Entry, kind: Kind, message: str) -> None:
            output.findings.append(Finding(kind, message, entry.line, _excerpt(entry)))

        written: list[Written | None] = []
        for entry in document.entries:
            if kept := self._kept(entry, language):
                output.kept += 1
                written.append(Written(kept.text, kept.needs_review, is_kept=True))
                if kept.needs_review:
                    report(entry, "update", "kept, and still marked for review")
                continue
            try:
                text, used = self._translate(entry, language, answers)
            except UnusableError as error:
                written.append(None)
                report(entry, "untranslated", f"left untranslated: {error}")
                continue
            reported = len(output.findings)
            if doubts := dict.fromkeys(doubt for answer in used for doubt in answer.doubts):
                report(entry, "check", "; ".join(doubts))
            elif (least := min((a.confidence for a in used), default=1)) < LOW_CONFIDENCE:
                report(entry, "confidence", f"low confidence ({least:.2f})")
            output.translated += bool(used)
            written.append(Written(text, needs_review=len(output.findings) > reported))
        target = self._target(language)
        for remark in document.remarks(written, target):
            report(*remark)
        for old in self._earlier[language].outdated if language in self._earlier else ():
            message = "its source has changed or gone, so this translation was not kept"
            output.findings.append(Finding("update", message, None, _excerpt(old)))
        output.text = document.assemble(written, target)
        output.record = record_of(document, written)
        return output

    def _translate(
        self, entry: Entry, language: str, answers: Mapping[Question, Answer | Exception]
    ) -> tuple[str, list[Answer]]:
        used: list[Answer] = []

        def translate_line(line: Line) -> Sequence[Part]:
            for question in self._questions(entry, line, language):
                answer = answers.get(question, UnusableError("no translation came"))
                if isinstance(answer, Answer):
                    try:
                        parts = line.read(answer.text, language)
                    except UnusableError as error:
                        answer = error
                    else:
                        used.append(answer)
                        return parts
            raise UnusableError(str(answer).rstrip("."))

        return entry.write(replace(self._target(language), translate_line=translate_line)), used

    def _questions(self, entry: Entry, line: Line, language: str) -> list[Question]:
        if entry.key not in self._known:
            self._known[entry.key] = tuple(self._known_translations(entry))
        return [Question(t, self._known[entry.key]) for t in line.texts(self._source, language)]

    def _known_translations(self, entry: Entry) -> Iterable[tuple[str, str]]:
        """Only of an entry that is one line, where there is no doubt what answers what."""
        for language in self._earlier:
            if (kept := self._kept(entry, language)) and not kept.needs_review:
                own, theirs = self._lines(entry, self._source), self._lines(kept, language)
                if len(own) == len(theirs) == 1 and (text := own[0].spell(theirs[0])):
                    yield language, text

    def _lines(self, entry: Entry, language: str) -> list[Line]:
        return _lines_of(entry, self._target(language))

    def _target(self, language: str) -> Target:
        earlier = self._earlier[language].document if language in self._earlier else None
        return replace(unchanged(self._source, language), earlier=earlier)

    def _kept(self, entry: Entry, language: str) -> Entry | None:
        return self._earlier[language].kept.get(entry.key) if language in self._earlier else None


def opening_prose(document: Document) -> str:
    """Enough of its words to tell its language by."""
    prose = ""
    for entry in document.entries:
        for line in _lines_of(entry, unchanged("en", "en")):
            prose += " ".join(part for part in line.parts if isinstance(part, str)) + " "
        if len(prose) > _SAMPLE_CHARACTERS:
            break
    return prose[:_SAMPLE_CHARACTERS].encode(errors="replace").decode().strip()


def _lines_of(entry: Entry, target: Target) -> list[Line]:
    lines: list[Line] = []

    def note(line: Line) -> Sequence[Part]:
        lines.append(line)
        return line.parts

    with suppress(UnusableError):  # it is reported once the entry is written
        entry.write(replace(target, translate_line=note))
    return lines


def _excerpt(entry: Entry) -> str:
    text = "".join(c for c in " ".join(entry.text.split()) if c.isprintable())
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[: _EXCERPT_CHARACTERS - 1]}…"
