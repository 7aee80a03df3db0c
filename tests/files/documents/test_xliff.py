"""What XLIFF's specifications ask of a tool that translates."""

import json
import re
import tracemalloc

import pytest

from files.documents.stand_in import Translation, asked, each_word, run, translated
from twinserve_models.files.documents.batch import Answer, Batch, Question
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.updates.update import Earlier, Update

SEGMENTS = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
SEGMENTED = (
    '<trans-unit id="a"><source>A dog. A cat.</source>'
    f"<seg-source>{SEGMENTS.format('A dog.', 'A cat.')}</seg-source>{{}}</trans-unit>"
)
KEYED = '<trans-unit id="a"><source>door.open</source><target>{}</target></trans-unit>'


def old(body, attributes=""):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en" datatype="plaintext" original="app"{attributes}>'
        f"<body>{body}</body></file></xliff>"
    )


def new(body, attributes=""):
    return (
        '<xliff version="2.0" srcLang="en" xmlns="urn:oasis:names:tc:xliff:document:2.0">'
        f'<file id="f"{attributes}>{body}</file></xliff>'
    )


def unit(source, attributes="", id="a"):
    return f'<trans-unit id="{id}"{attributes}><source>{source}</source></trans-unit>'


def segments(*sources, attributes="", id="a"):
    body = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    return f'<unit id="{id}"{attributes}>{body}</unit>'


def targets(text):
    return re.findall(r"(?s)<target[^>]*>(.*?)</target>", text)


@pytest.mark.parametrize("attributes", [' target-language="en"', ""])
def test_where_the_sources_are_keys_the_targets_are_translated(attributes):
    text = translated("a.xlf", old(KEYED.format("The door is open, {name}."), attributes))
    assert "<source>door.open</source>" in text
    assert targets(text) == ["THE DOOR IS OPEN, {name}."]


def test_keys_with_french_targets_are_a_french_source():
    text = old(KEYED.format("La porte est ouverte."), ' target-language="fr"')
    assert open_document(text.encode(), "a.xlf").document.source == "fr"


def test_a_change_of_the_english_under_a_key_is_noticed():
    german = Translation("a.xlf", old(KEYED.format("Open")))
    assert german.update(old(KEYED.format("Ajar"))).text.count(">AJAR<") == 1
    german.edit("AJAR", "Angelehnt").update(german.source)
    assert german.faults(old(KEYED.format("Shut"))) == [("stale", "its source has changed")]
    assert '"needs-review-translation">Angelehnt<' in german.update(old(KEYED.format("Shut"))).text


def test_a_key_that_could_not_be_translated_shows_its_english():
    german = Translation("a.xlf", old(KEYED.format("Open {it}")), translate=lambda _: "Offen")
    assert '<target state="new">Open {it}</target>' in german.text
    assert german.faults() == [("missing", "it is not translated")]


@pytest.mark.parametrize("target", ["", f"<target>{SEGMENTS.format('', '')}</target>"])
def test_each_segment_is_translated_in_its_mark(target):
    text = old(SEGMENTED.format(target))
    assert asked("a.xlf", text) == ["A dog.", "A cat."]
    for german in (translated("a.xlf", text), Translation("a.xlf", text, text).text):
        assert targets(german) == [SEGMENTS.format("A DOG.", "A CAT.")]
        assert SEGMENTED.partition("{}")[0] in german


def test_the_segments_that_a_translator_has_filled_stay():
    source = old(SEGMENTED.format(""))
    begun = old(SEGMENTED.format(f"<target>{SEGMENTS.format('Ein Hund.', '')}</target>"))
    filled = [SEGMENTS.format("Ein Hund.", "A CAT.")]
    assert targets(Translation("a.xlf", source, begun).text) == filled
    assert "Ein Hund." in Translation("a.xlf", source.replace("cat", "cow"), begun).text
    assert "Ein Hund." not in translated("a.xlf", begun, language="fr")

    document = open_document(begun.encode(), "a.xlf").document
    in_place = Batch(document, "en", [Update(document, "de", Earlier(document))])
    answers = {Question(text): Answer(text.upper()) for text in ("A dog.", "A cat.")}
    assert targets(in_place.write("de", answers).text) == filled


def test_a_reused_translation_gets_its_own_units_segment_numbers():
    own = SEGMENTED.format(f"<target>{SEGMENTS.format('Hund.', 'Katze.')}</target>")
    second = SEGMENTED.format("").replace('"a"', '"b"').replace('mid="', 'mid="1')
    german = Translation("a.xlf", old(SEGMENTED.format("") + second), old(own))
    assert targets(german.text)[1] == SEGMENTS.format("Hund.", "Katze.").replace('mid="', 'mid="1')


@pytest.mark.parametrize(
    ("source", "questions"),
    [
        ('A dog.<x id="1" ctype="lb"/>A cat.', ["A dog.", "A cat."]),
        ('A dog<ph id="1">&lt;br/&gt;</ph>A cat', ["A dog", "A cat"]),
        ('A <ph id="1">&lt;u&gt;</ph>big<ph id="2">&lt;/u&gt;</ph> dog', ["A <0>big</0> dog"]),
        ('A <bpt id="1">[</bpt>big<ept id="1">]</ept> dog', ["A <0>big</0> dog"]),
        ('Ask <mrk mtype="protected">Old Tom</mrk> now', ["Ask {0} now"]),
    ],
)
def test_a_code_plays_the_part_of_what_it_stands_for(source, questions):
    assert asked("a.xlf", old(unit(source))) == questions


def test_a_marker_protects_up_to_its_end_in_a_later_segment():
    sources = 'Ask <sm id="m" translate="no"/>Old', "Tom", 'Cat<em startRef="m"/> now'
    assert targets(translated("a.xlf", new(segments(*sources)))) == [
        'ASK <sm id="m" translate="no"/>Old',
        "Tom",
        'Cat<em startRef="m"/> NOW',
    ]


@pytest.mark.parametrize(
    "text",
    [
        old(
            '<group translate="no">'
            + unit("no")
            + unit("yes", ' translate="yes"', "b")
            + "</group>"
        ),
        new(
            segments("no") + segments("yes", attributes=' translate="yes"', id="b"),
            ' translate="no"',
        ),
        new(segments('no <mrk id="m" translate="yes">yes</mrk>', attributes=' translate="no"')),
        new(segments('<mrk id="m" translate="no">no <mrk id="n" translate="yes">yes</mrk></mrk>')),
    ],
)
def test_the_nearest_translate_attribute_decides(text):
    written = translated("a.xlf", text)
    assert ">YES<" in written
    assert "NO" not in written


def test_line_breaks_are_layout_unless_space_is_preserved():
    source, kept = "A dog\n    runs", ' xml:space="preserve"'
    assert targets(translated("a.xlf", old(unit(source)))) == ["A DOG RUNS"]
    inherited = old(f"<group{kept}>{unit(source)}</group>")
    assert targets(translated("a.xlf", inherited)) == [source.upper()]
    own = new(segments(source)).replace("<source>", f"<source{kept}>")
    assert f"<target{kept}>{source.upper()}<" in translated("a.xlf", own)


@pytest.mark.parametrize(
    ("own", "faults"),
    [(['Ein <ph id="1"/><ph id="2"/>'], 0), (["Ein"], 1), (["Ein", 'Zwei <ph id="1"/>'], 0)],
)
def test_version_2_may_gain_codes_or_move_them_within_a_unit(own, faults):
    source = new(segments(*['One <ph id="1"/>', "Two"][: len(own)]))
    german = re.sub("</source>", lambda end: f"{end[0]}<target>{own.pop(0)}</target>", source)
    assert len(Translation("a.xlf", source, german).faults()) == faults


@pytest.mark.parametrize(
    "write", [lambda id: old(unit("dog", id=id)), lambda id: new(segments("dog", id=id))]
)
def test_an_approved_target_stays_so_under_a_new_id(write):
    german = Translation("a.xlf", write("a")).edit("translated", "final").edit("DOG", "Hund")
    text = german.update(write("b")).text
    assert (targets(text), re.findall('state="(.*?)"', text)) == (["Hund"], ["final"])


def test_a_new_target_keeps_its_order_but_not_another_language():
    text = new(segments("dog")).replace("</source>", '</source><target order="1" xml:lang="fr"/>')
    assert '<target order="1">DOG</target>' in translated("a.xlf", text)


@pytest.mark.parametrize(
    ("group", "own", "findings"),
    [
        ("", ' maxwidth="7" size-unit="char"', ["it has 8 chars, and maxwidth is 7"]),
        (' maxwidth="7" size-unit="char"', ' maxwidth="8"', []),
        (' maxbytes="8"', "", ["it has 9 bytes, and maxbytes is 8"]),
        ("", ' maxwidth="7"', []),  # pixels
    ],
)
def test_a_translation_that_is_too_long_is_reported(group, own, findings):
    text = old(f"<group{group}>{unit('Go &amp; go', own)}</group>")
    output, _ = run("a.xlf", text, each_word({"Go": "Ü", "go": "gehe"}.get))
    assert [finding.message for finding in output.findings] == findings


def test_a_long_key_is_not_copied_for_each_entry_under_it():
    key, ids = "k" * 200_000, [f"a{n}" for n in range(200)]
    units = "".join(unit("dog", id=each) for each in ids)
    files = {
        "a.xlf": old(f'<group id="{key}">{units}</group>'),
        "a.json": json.dumps({key: dict.fromkeys(ids, "dog")}),
    }
    for name, text in files.items():
        translated(name, text)  # so that no import is counted
        tracemalloc.start()
        record = Translation(name, text).update(text).record.spell()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(record) < 2 * len(text)
        assert peak < len(key) * len(ids) / 4
