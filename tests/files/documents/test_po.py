import io
import shutil
import subprocess

import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import (
    PROSE,
    SYNTAX,
    Translation,
    asked,
    each_word,
    given_back,
    run,
    translated,
)
from twinserve_models.files.documents.batch import Answer

POT = r"""# An app.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: app 1.0\n"
"POT-Creation-Date: 2024-01-02 03:04+0000\n"
"Content-Type: text/plain; charset=CHARSET\n"

#. A button
#: app.py:3
msgctxt "menu"
msgid "Open"
msgstr ""

#, c-format
msgid "Gave %d books to %s (100%%).\n"
msgstr ""

#, python-format
msgid "One file in %(folder)s"
msgid_plural "%(count)d files in %(folder)s"
msgstr[0] ""
msgstr[1] ""
"""


def messages(text):
    return [message for message in read_po(io.StringIO(text), abort_invalid=True) if message.id]


def test_context_comments_flags_and_order_stay():
    button, gave, files = messages(translated("app.pot", POT))
    assert (button.context, button.string, button.auto_comments) == ("menu", "OPEN", ["A button"])
    assert button.locations == [("app.py", 3)]
    assert "c-format" in gave.flags
    assert gave.string == "GAVE %d BOOKS TO %s (100%%).\n"
    assert files.string == ("ONE FILE IN %(folder)s", "%(count)d FILES IN %(folder)s")


def test_each_plural_form_is_written_from_a_number_of_its_own():
    czech = {"three files in {1}": "tři soubory v {1}", "five files in {1}": "5 souborů v {1}"}
    text = translated("app.pot", POT, lambda text: czech.get(text, text), "cs")
    assert read_po(io.StringIO(text)).num_plurals == 3
    assert messages(text)[2].string == (
        "One file in %(folder)s",
        "%(count)d soubory v %(folder)s",
        "%(count)d souborů v %(folder)s",
    )


def test_a_singular_that_other_numbers_take_shows_its_count():
    singular, *_ = messages(translated("app.pot", POT, language="fr"))[2].string
    assert singular.startswith("%(count)d ")


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
@pytest.mark.parametrize("language", ["de", "fr", "cs"])
def test_msgfmt_accepts_the_catalogue(language):
    text = translated("app.pot", POT, each_word(lambda word: f'{word}% "\\'), language)
    checked = subprocess.run(
        ["msgfmt", "--check", "-o", "-", "-"], input=text.encode(), capture_output=True
    )
    assert (checked.returncode, checked.stderr) == (0, b"")


def test_a_doubtful_entry_is_fuzzy_and_a_broken_one_is_left_empty():
    def translate(text):
        return Answer("Auf", 0.1) if text == "Open" else text.replace("%d", "")

    output, _ = run("app.pot", POT, translate)
    button, gave, files = messages(output.text)
    assert (button.string, button.fuzzy, gave.string, files.fuzzy) == ("Auf", True, "", False)
    assert [(f.kind, f.line) for f in output.findings] == [("confidence", 9), ("untranslated", 15)]


def test_unnumbered_arguments_may_not_change_places():
    output, _ = run("app.pot", POT, lambda text: text.replace("%d books to %s", "%s %d"))
    assert messages(output.text)[1].string == ""


def test_a_repeated_text_is_asked_once():
    twice = POT + '\nmsgctxt "door"\nmsgid "Open"\nmsgstr ""\n'
    assert asked("app.pot", twice).count("Open") == 1


@given(st.lists(PROSE | st.tuples(PROSE, SYNTAX).map("\n".join), unique=True, min_size=1))
def test_the_identity_gives_every_message_back(texts):
    catalogue, saved = Catalog(), io.BytesIO()
    for text in texts:
        catalogue.add(text, context="c", auto_comments=["note"])
    write_po(saved, catalogue)
    found = messages(given_back("app.po", saved.getvalue().decode()))
    assert [(m.id, m.string, m.context, m.auto_comments) for m in found] == [
        (text, text, "c", ["note"]) for text in texts
    ]


def test_a_region_that_cldr_lacks_has_its_languages_plural_forms():
    assert "nplurals=3" in translated("a.po", 'msgid "dog"\nmsgstr ""\n', language="cs_SK")


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\x85"])
def test_a_unicode_line_separator_stays_inside_its_string(separator):
    *_, last = messages(translated("app.pot", f'{POT}\nmsgid "Up{separator}down"\nmsgstr ""\n'))
    assert (last.id, last.string) == (f"Up{separator}down", f"UP{separator}DOWN")


@pytest.mark.parametrize("escaped", [r"\303\251", r"\xc3\xa9", r"\351"])
def test_escaped_bytes_are_one_letter(escaped):
    assert 'msgstr "THE CAFÉ"' in translated(
        "a.pot", f'{POT}\nmsgid "The caf{escaped}"\nmsgstr ""\n'
    )


def test_one_update_settles_a_singular_that_becomes_a_plural():
    own = Translation("a.po", 'msgid "dog"\nmsgstr ""\n', 'msgid "dog"\nmsgstr "Hund"\n')
    own.update('msgid "dog"\nmsgid_plural "dogs"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    first = own.text, own.record
    assert 'msgstr[0] "Hund"\nmsgstr[1] "Hund"' in own.text
    assert (own.update(own.source).text, own.record) == first
