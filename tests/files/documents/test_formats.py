import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import run
from twinserve_models.errors import DataError
from twinserve_models.files.documents.batch import Batch
from twinserve_models.files.documents.formats import (
    ARCHIVE_SUFFIXES,
    MAX_DOCUMENT_BYTES,
    SUFFIXES,
    open_document,
)

LAUGHS = '<!DOCTYPE resources [\n<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><resources>&b;</resources>'
SCRAPS = (
    'msgid "|msgstr "|"|\n|\n\n| |dog|{|}|[|]|: |- |<b>|</b>|<|<!--|&|%s|*|`|\\|#|>|\t|(u)|<![|'
    "00:00:01,000 --> 00:00:02,000\n|<resources>|</resources>|{n, plural, other {"
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b\n', "a.po, line 2: a string's quotes"),
        ("a.po", 'msgid "a"\nmsgstr ""\n\nwhat\n', "line 4: this is not valid PO"),
        (
            "a.po",
            'msgid "a"\nmsgstr ""\n\nmsgid "a"\nmsgstr ""',
            "line 4: this msgid is there twice",
        ),
        ("a.json", '{\n"a": "b"\n"c": 1}', "line 3: this is not valid JSON"),
        ("a.json", "[" * 70 + "]" * 70, "nested more than 64"),
        ("a.json", "[" * 100_000, "nested more than 64"),
        ("a.yml", "a: b\n c: d\n", "line 2: this is not valid YAML"),
        ("a.yml", "[" * 100_000, "nested more than 64"),
        ("a.xml", "<resources>\n<string></resources>", "line 2: this is not valid XML"),
        ("a.xml", LAUGHS, "line 2: entities are not expanded"),
        ("a.xml", "<a>" * 100, "nested more than 64"),
        ("a.xml", "<svg/>", "Android's <resources> or as XLIFF, and this is <svg>"),
        ("a.md", "a\n\n" + ">" * 100, "line 3: this is nested more than 64"),
        ("a.html", "<p>\n" + "<a " * 6600, "line 2: this is not well-formed HTML"),
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\nHi\n\n2\nHo\n",
            "line 5: a cue needs its times",
        ),
        ("a.pdf", "%PDF", r"\.pdf files are not supported"),
        ("a.md", "a" * (MAX_DOCUMENT_BYTES + 1), "more than 8,388,608 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_line(name, text, message):
    with pytest.raises(DataError, match=message):
        open_document(text.encode(), name)


@pytest.mark.parametrize("suffix", [each for each in SUFFIXES if each not in ARCHIVE_SUFFIXES])
@given(st.lists(st.sampled_from(SCRAPS.split("|")), max_size=12).map("".join))
def test_any_text_is_refused_or_gives_a_file_that_opens(suffix, text):
    try:
        output, _ = run(f"a{suffix}", text)
    except DataError as error:
        assert ", line " in str(error)
    else:
        open_document(output.text.encode(), f"a{suffix}")


def test_a_file_is_saved_as_its_source_was_but_in_utf_8():
    saved = open_document(codecs.BOM_UTF8 + b"Dog\r\n", "a.md")
    assert saved.encode("Pes č\n") == codecs.BOM_UTF8 + "Pes č\r\n".encode()


def test_the_encoding_that_a_file_declares_is_used():
    page = '<meta charset="iso-8859-2"><p>Žluťoučký'
    assert open_document(page.encode("iso-8859-2"), "a.html").document.text == page


def test_a_translation_with_another_structure_is_not_written():
    document = open_document(b"One\nTwo\n", "a.txt").document
    document.entries[1].write = lambda target: "Zwei\nDrei"
    with pytest.raises(DataError, match=r"line 2: .* another structure"):
        Batch(document, "en", ["de"]).write("de", {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.po", 'msgid ""\nmsgstr "Content-Type: text/plain; charset={}\\n"\n# {}\n'),
        ("a.xml", '<?xml version="1.0" encoding="{}"?><resources><!-- {} --></resources>'),
    ],
)
def test_an_output_that_outgrows_ascii_is_declared_as_utf_8(name, text):
    saved = open_document(text.format("US-ASCII", "Tor").encode(), name)
    assert saved.edited(text.format("US-ASCII", "Tür")) == text.format("UTF-8", "Tür").encode()
