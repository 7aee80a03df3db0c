"""Translating documents with a plain function in the translator's place."""

import re

from hypothesis import strategies as st

from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.updates import Earlier

_WORD = re.compile(r"%(?:\(\d+\))?[ds]|([^\W\d_]+)")

WORDS = st.sampled_from(["dog", "Two", "naïve", "it's", "50%", "a&b", "end.", "7", "č", "😊"])
PROSE = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
# What a translator might write that means something in one format or another.
SYNTAX = st.text("\"'\\<>&*_`[]|#:@?~$!-= ", min_size=1, max_size=4)


def each_word(change):
    """A translator that changes the words, and keeps the stand-ins."""
    return lambda text: _WORD.sub(lambda match: change(match[0]) if match[1] else match[0], text)


shout = each_word(str.upper)


def run(name, text, translate=shout, language="de", earlier=None, records=None):
    """The output and what was asked. `earlier` has texts of outputs, by language."""
    document = open_document(text.encode(), name).document
    outputs = {
        tag: Earlier(document, open_document(old.encode(), name).document, (records or {}).get(tag))
        for tag, old in (earlier or {}).items()
    }
    batch = Batch(document, "en", [language], outputs)
    answers = {question: translate(question.text) for question in batch.questions}
    answers = {q: Answer(a) if isinstance(a, str) else a for q, a in answers.items()}
    return batch.write(language, answers), list(batch.questions)


def translated(*arguments, **options):
    output, _ = run(*arguments, **options)
    assert [finding for finding in output.findings if finding.kind == "untranslated"] == []
    return output.text


def asked(name, text, **options):
    return [question.text for question in run(name, text, **options)[1]]


def given_back(name, text):
    return translated(name, text, str, "en")
