from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, asked, given_back, run, translated
from twinserve_models.files.documents.batch import Answer

ANDROID = """\
<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- A greeting -->
    <string name="hi">Don\\'t <b>wait</b>, <xliff:g id="who">%1$s</xliff:g> &amp; co</string>
    <string-array name="days"><item>Monday</item><item>@string/app</item></string-array>
    <plurals name="dogs">
        <item quantity="one">%d dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
</resources>
"""
OLD_XLIFF = """\
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
  <file source-language="en" original="app"><body>
    <trans-unit id="a">
      <source>{}</source>
      <note>A note</note>
    </trans-unit>
    <trans-unit id="b" translate="no"><source>Walkies</source></trans-unit>
  </body></file>
</xliff>"""
NEW_XLIFF = """\
<xliff version="2.0" srcLang="en" xmlns="urn:oasis:names:tc:xliff:document:2.0">
  <file id="f"><unit id="a"><segment><source>{}</source></segment></unit></file>
</xliff>"""
INLINE = st.lists(
    PROSE.map(escape)
    | PROSE.map(lambda text: f'<g id="1">{escape(text)}</g>')
    | st.just('<x id="2"/>'),
    min_size=1,
    max_size=4,
).map(" ".join)


def test_android_keeps_its_escapes_tags_and_references():
    text = translated("strings.xml", ANDROID)
    for word in ("Don\\'t", "wait", " co<", "Monday", " dogs<", " dog<"):
        text = text.replace(word.upper(), word, 1) if word.upper() in text else ""
    assert text == ANDROID


def test_android_gets_the_targets_quantities():
    root = ElementTree.fromstring(translated("strings.xml", ANDROID, language="cs"))
    assert [(item.get("quantity"), item.text) for item in root.find("plurals")] == [
        ("one", "%d DOG"),
        *((quantity, "%d DOGS") for quantity in ("few", "many", "other")),
    ]


def test_android_escapes_what_aapt_would_refuse():
    text = '<resources><string name="a">dog</string></resources>'
    written = translated("strings.xml", text, lambda _: '@l\'ami "x" & <')
    assert written == text.replace("dog", '\\@l\\\'ami \\"x\\" &amp; &lt;')


def test_old_xliff_gets_a_target_with_its_state():
    text = OLD_XLIFF.format('Walk <g id="1">the dog</g> with <x id="2"/>')
    target = '<target state="translated">WALK <g id="1">THE DOG</g> WITH <x id="2"/></target>'
    assert translated("app.xlf", text) == text.replace(
        'original="app"', 'original="app" target-language="de"'
    ).replace("      <note>", f"      {target}\n      <note>")


@pytest.mark.parametrize(
    ("frame", "state"), [(OLD_XLIFF, "needs-review-translation"), (NEW_XLIFF, "initial")]
)
def test_a_doubtful_xliff_unit_is_marked(frame, state):
    output, _ = run("app.xliff", frame.format("dog"), lambda _: Answer("Hund", 0.1))
    root = ElementTree.fromstring(output.text)
    assert root.findtext(".//{*}target") == "Hund"
    assert [each.get("state") for each in root.iterfind(".//*[@state]")] == [state]


def test_halves_of_a_pair_are_one_tag():
    source = 'A <x id="START_BOLD_TEXT"/>big<x id="CLOSE_BOLD_TEXT"/> dog'
    assert asked("app.xlf", OLD_XLIFF.format(source)) == ["A <0>big</0> dog"]


@given(INLINE)
def test_the_identity_gives_android_back(content):
    text = ANDROID.replace("Monday", content)
    assert given_back("strings.xml", text) == text


@given(INLINE, st.sampled_from([OLD_XLIFF, NEW_XLIFF]))
def test_the_identity_gives_xliff_its_source_as_target(content, frame):
    text = given_back("app.xlf", frame.format(content))
    assert f"<source>{content}</source>" in text
    assert f">{content}</target>" in text


@given(st.text("\"'\\<>&]", max_size=4))
def test_any_translation_reads_back_from_xliff(syntax):
    text = translated("app.xlf", NEW_XLIFF.format("dog"), lambda _: f"a{syntax} 1")
    assert ElementTree.fromstring(text).findtext(".//{*}target") == f"a{syntax} 1"


def test_a_new_xliff_target_does_not_inherit_an_approval():
    unit = (
        '<trans-unit id="a" approved="yes"><source>dog</source><target>chien</target></trans-unit>'
    )
    text = f'<xliff version="1.2"><file target-language="fr">{unit}</file></xliff>'
    assert 'approved="no"' in translated("a.xlf", text)
    assert unit in translated("a.xlf", text, language="fr", earlier={"fr": text})


@pytest.mark.parametrize(
    "frame",
    [
        '<xliff version="1.2"><file><trans-unit id="a">{pair}{notes}</trans-unit></file></xliff>',
        '<xliff version="2.0"><file><unit id="a"><notes>{notes}</notes>'
        "<segment>{pair}</segment></unit></file></xliff>",
    ],
)
def test_an_update_keeps_translators_notes_and_renews_a_tools(frame):
    source, own = "<source>dog</source>", "<note>Not Köter!</note>"
    first, _ = run("a.xlf", frame.format(pair=source, notes='<note id="at">1</note>'))
    old, records = first.text.replace("1</note>", f"1</note>{own}"), {"de": first.record}
    new = frame.format(pair=source, notes='<note id="at">2</note>')
    updated = translated("a.xlf", new, earlier={"de": old}, records=records)
    assert ('<note id="at">2</note>' in updated, own in updated) == (True, True)
    assert updated.count("<note") == old.count("<note")
    assert translated("a.xlf", new, earlier={"de": updated}) == updated
