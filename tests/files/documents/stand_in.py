"""Translating documents with a plain function in the translator's place."""

import re
from dataclasses import replace

from hypothesis import strategies as st

from twinserve_models.files.documents.batch import Answer, Batch, Question
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.updates.record import Record, parse_record
from twinserve_models.files.documents.updates.report import faults_of
from twinserve_models.files.documents.updates.update import Earlier, Update
from twinserve_models.files.inline.parts import Role
from twinserve_models.files.inline.slots import SLOT, code_in

_SPELLINGS = {
    Role.NAME: "{0}",
    Role.NUMBER: "%(0)d",
    Role.MARK: "<0/>",
    Role.OPEN: "<0>",
    Role.CLOSE: "</0>",
}
_WORD = re.compile(r"%(?:\(\d+\))?[ds]|([^\W\d_]+)")

WORDS = st.sampled_from(["dog", "Two", "naïve", "it's", "50%", "a&b", "end.", "7", "č", "😊"])
PROSE = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
# What a translator might write that means something in one format or another.
SYNTAX = st.text("\"'\\<>&*_`[]|#:@?~$!-= ", min_size=1, max_size=4)


def each_word(change):
    """A translator that changes the words, and keeps the stand-ins."""
    return lambda text: _WORD.sub(lambda match: change(match[0]) if match[1] else match[0], text)


shout = each_word(str.upper)


def spelt(text):
    """With each slot as a test can write it: {0}, %(0)d, %s, %d, <0>, </0> or <0/>."""

    def spell(slot):
        code = code_in(slot[0])
        if code.is_ordered and code.role is not Role.MARK:
            return "%d" if code.role is Role.NUMBER else "%s"
        return _SPELLINGS[code.role].replace("0", code.tag)

    return SLOT.sub(spell, text)


def slotted(answer, question):
    """An answer in that spelling, with the slots of its question."""
    slots = SLOT.findall(question)
    for slot in slots:
        answer = answer.replace(spelt(slot), slot, 1)
    for slot in slots:  # those that it has doubled
        answer = answer.replace(spelt(slot), slot)
    return answer


def run(name, text, translate=shout, language="de", earlier=None, records=None, memory=None):
    """The output and what was asked. `earlier` has texts of outputs, by language."""
    document = open_document(text.encode(), name).document
    updates = {language: Update(document, language)}
    for tag, old in (earlier or {}).items():
        output = open_document(old.encode(), name, like=document).document
        updates[tag] = Update(document, tag, Earlier(output, (records or {}).get(tag, Record())))
    others = [update for tag, update in updates.items() if tag != language]
    batch = Batch(document, "en", [updates[language]], lambda: others, memory and memory.find)
    answers = {question: translate(spelt(question.text)) for question in batch.questions}
    answers = {q: Answer(a) if isinstance(a, str) else a for q, a in answers.items()}
    answers = {
        q: replace(a, text=slotted(a.text, q.text)) if isinstance(a, Answer) else a
        for q, a in answers.items()
    }
    questions = [
        (Question(spelt(text), tuple((tag, spelt(words)) for tag, words in known)))
        for text, known in batch.questions
    ]
    return batch.write(language, answers), questions


class Translation:
    """An output over time. It starts as `text` with no record, or else as a first translation."""

    def __init__(self, name, source, text=None, language="de", record=None, translate=shout):
        self.name, self.text, self.language = name, text, language
        self.record, self.translate = record or Record(), translate
        self.update(source)

    def edit(self, old, new):
        assert old in self.text
        self.text = self.text.replace(old, new)
        return self

    def update(self, source):
        earlier = {} if self.text is None else {self.language: self.text}
        records = {self.language: self.record}
        output, questions = run(self.name, source, self.translate, self.language, earlier, records)
        self.source, self.text, self.asked = source, output.text, [q.text for q in questions]
        self.record = parse_record(output.record.spell().decode(), "record")
        self.findings = [(finding.kind, finding.text) for finding in output.findings]
        self.retired = [(each.source, each.translation) for each in self.record.retired]
        return self

    def faults(self, source=None):
        document = open_document((source or self.source).encode(), self.name).document
        output = open_document(self.text.encode(), self.name, like=document).document
        update = Update(document, self.language, Earlier(output, self.record))
        return [(fault.kind, fault.message) for fault in faults_of(update)]


def translated(*arguments, **options):
    output, _ = run(*arguments, **options)
    assert [finding for finding in output.findings if finding.kind == "untranslated"] == []
    return output.text


def asked(name, text, **options):
    return [question.text for question in run(name, text, **options)[1]]


def given_back(name, text):
    return translated(name, text, str, "en")
