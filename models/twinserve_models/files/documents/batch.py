"""All that a document needs translated, asked once, and its files written from the answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from twinserve_models.files.documents.document import Document
from twinserve_models.files.documents.nodes import Entry, Unit, Written
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.documents.updates.assembly import Assembly, notes_of
from twinserve_models.files.documents.updates.record import Record
from twinserve_models.files.documents.updates.report import findings_of, require_sure_pairs
from twinserve_models.files.documents.updates.update import Update
from twinserve_models.files.inline.arguments import check_parts
from twinserve_models.files.inline.lines import Line
from twinserve_models.files.inline.parts import Part, UnusableError
from twinserve_models.files.inline.plurals import Form
from twinserve_models.files.inline.target import Target, unchanged
from twinserve_models.files.messages.calendar import calendar_names

LOW_CONFIDENCE = 0.35  # below it, an entry is marked for review
_SAMPLE_CHARACTERS = 3_000

# From a text, its language, the target's, its context and its plural form to a reviewed wording.
Recall = Callable[[str, str, str, str, Form | None], str | None]


class Question(NamedTuple):
    text: str
    known: tuple[tuple[str, str], ...] = ()  # people's translations of it, by language


@dataclass(frozen=True)
class Answer:
    text: str
    confidence: float = 1.0
    doubts: Sequence[str] = ()
    is_recalled: bool = False  # it comes from a translation memory


Answers = Mapping[Question, Answer | Exception]


@dataclass
class Output:
    text: str = ""
    translated: int = 0
    kept: int = 0
    from_memory: int = 0
    findings: list[Finding] = field(default_factory=list)
    record: Record = field(default_factory=Record)


class Batch:
    """A target is a language, or the update of its output.

    `others` gives outputs whose reviewed translations the model may read as further sources.
    """

    def __init__(
        self,
        document: Document,
        source: str,
        targets: Iterable[str | Update],
        others: Callable[[], Sequence[Update]] = tuple,
        recall: Recall | None = None,
    ) -> None:
        self._document, self._source, self._recall = document, source, recall
        updates = [Update(document, each) if isinstance(each, str) else each for each in targets]
        self._updates, self._others = {each.language: each for each in updates}, cache(others)
        self._known: dict[Entry, tuple[tuple[str, str], ...]] = {}
        self._calendars: dict[str, dict[Entry, str]] = {}
        self.questions: dict[Question, list[str]] = defaultdict(list)  # with their targets
        for language, update in self._updates.items():
            if not update.wants_drafts:
                require_sure_pairs(update)
            for entry in update.wanted():
                for question in self._questions_of(entry, language):
                    if language not in self.questions[question]:
                        self.questions[question].append(language)

    def write(self, language: str, answers: Answers) -> Output:
        update, document = self._updates[language], self._document
        if update.wants_drafts:
            drafts = {}
            for entry in update.wanted():
                with suppress(UnusableError):
                    drafts[entry] = self._translate(entry, language, answers)[0]
            update = Update(document, language, update.earlier, drafts)
            require_sure_pairs(update)
        output, written = Output(kept=len(update.kept), from_memory=update.reused), {}
        for link, entry in update.gaps:
            try:
                value, used = self._translate(entry, language, answers)
            except UnusableError as error:
                output.findings.append(entry.finding("untranslated", f"left untranslated: {error}"))
                link.new = Written("" if isinstance(entry, Unit) else entry.value)
                link.by = "nobody"
                continue
            is_recalled = bool(used) and all(answer.is_recalled for answer in used)
            output.from_memory += is_recalled
            output.translated += bool(used) and not is_recalled
            doubt = _doubt(entry, used)
            output.findings += filter(None, [doubt])
            link.new = Written(value, needs_review=bool(doubt))
            link.by = "memory" if is_recalled else "twinserve"
            written[entry] = value
        output.findings += document.remarks(written)
        output.findings += findings_of(update)
        output.text = Assembly(update).text()
        output.record = Record(
            self._source, None, update.retired(), notes_of(update.root), language
        )
        return output

    def _questions_of(self, entry: Entry, language: str) -> list[Question]:
        if entry in self._calendar(language):
            return []
        target = self._target(entry, language, [])
        lines = [line for line in entry.lines(target) if not self._recalled(line, entry, language)]
        return [question for line in lines for question in self._questions(entry, line, language)]

    def _translate(self, entry: Entry, language: str, answers: Answers) -> tuple[str, list[Answer]]:
        used: list[Answer] = []

        def translate_line(line: Line) -> Sequence[Part]:
            name = self._calendar(language).get(entry)
            if given := self._recalled(line, entry, language) or name:
                used.append(Answer(given, is_recalled=given != name))
                return line.read(given, language)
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

        assert entry.write
        target = replace(self._target(entry, language, used), translate_line=translate_line)
        return entry.write(target), used

    def _target(self, entry: Entry, language: str, used: list[Answer]) -> Target:
        """One that takes whole messages from the memory, unless their placeholders are wrong."""

        def recall(message: str, form: Form | None) -> str | None:
            if (found := self._look_up(message, entry, language, form)) is None:
                return None
            try:
                check_parts(message, found, is_plural=bool(form))
            except UnusableError:
                return None
            used.append(Answer(found, is_recalled=True))
            return found

        return replace(unchanged(self._source, language), recall=recall)

    def _recalled(self, line: Line, entry: Entry, language: str) -> str | None:
        is_plain = all(isinstance(part, str) for part in line.parts)
        found = self._look_up(line.text, entry, language, None) if is_plain else None
        return found and " ".join(found.splitlines())

    def _look_up(self, text: str, entry: Entry, language: str, form: Form | None) -> str | None:
        context = entry.context if isinstance(entry, Unit) else ""
        return self._recall(text, self._source, language, context, form) if self._recall else None

    def _calendar(self, language: str) -> dict[Entry, str]:
        """Only its neighbours tell whether `May` is a month."""
        if language not in self._calendars:
            root = self._updates[language].tree
            entries = [entry for entry in root.entries() if entry.write]
            names = calendar_names([entry.value for entry in entries], self._source, language)
            self._calendars[language] = {entries[index]: name for index, name in names.items()}
        return self._calendars[language]

    def _questions(self, entry: Entry, line: Line, language: str) -> list[Question]:
        if entry not in self._known:
            self._known[entry] = tuple(self._known_translations(entry))
        return [Question(text, self._known[entry]) for text in line.texts(self._source, language)]

    def _known_translations(self, entry: Entry) -> Iterable[tuple[str, str]]:
        """Only of an entry that is one line, where there is no doubt what answers what."""
        for other in self._others():
            if held := other.reviewed_entry(entry):
                own = entry.lines(unchanged(self._source, self._source))
                theirs = held.as_translation().lines(unchanged(other.language, other.language))
                if len(own) == len(theirs) == 1 and (text := own[0].spell(theirs[0])):
                    yield other.language, text


def opening_prose(document: Document) -> str:
    """Enough of its words to tell its language by."""
    prose = ""
    for entry in document.entries:
        for line in entry.lines(unchanged("en", "en")):
            prose += " ".join(part for part in line.parts if isinstance(part, str)) + " "
        if len(prose) > _SAMPLE_CHARACTERS:
            break
    return prose[:_SAMPLE_CHARACTERS].encode(errors="replace").decode().strip()


def _doubt(entry: Entry, used: Sequence[Answer]) -> Finding | None:
    if doubts := dict.fromkeys(doubt for answer in used for doubt in answer.doubts):
        return entry.finding("check", "; ".join(doubts))
    if (least := min((answer.confidence for answer in used), default=1)) < LOW_CONFIDENCE:
        return entry.finding("confidence", f"low confidence ({least:.2f})")
    return None
