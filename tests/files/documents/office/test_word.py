"""Word files: their runs, notes, tables and headers, and updates after people have saved them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from files.documents.office.archives import Output, converted, needs_libreoffice, packed, unpacked
from files.documents.office.word_files import (
    ITEM,
    W,
    box,
    docx,
    field,
    link,
    note,
    p,
    picture,
    r,
    read,
    table,
)
from twinserve_models.errors import DataError
from twinserve_models.files.documents.updates.record import Record

BOLD = "<w:b/>"
STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
CENTRED = '<w:jc w:val="center"/>'


def word(*blocks, **options):
    return Output("a.docx", docx(*blocks, **options))


def test_a_sentence_is_whole_however_its_runs_are_cut():
    checked = '<w:proofErr w:type="spellStart"/>' + r("tton", '<w:lang w:val="en-GB"/><w:noProof/>')
    output = word(p("Press the ", r("re", BOLD), r("d", BOLD), " bu", checked, " &amp; wait."))
    assert output.asked == ["Press the <0>red</0> button & wait."]
    assert output.values == ["PRESS THE <b>RED</b> BUTTON &amp; WAIT."]
    assert output.faults() == []


def test_looks_and_links_follow_their_words():
    runs = "A ", link("https://a.example/", "red"), " ", link("https://b.example/", "car"), "."
    output = Output("a.docx", docx(p(*runs)), lambda _: "Une <2>voiture</2> <0>rouge</0>.")
    assert read(output.content) == ["Une [https://b.example/]voiture [https://a.example/]rouge."]


def test_the_commonest_look_needs_no_tags():
    output = word(p(r("Note:", BOLD), r(" the door is open.", "<w:i/>")))
    assert output.asked == ["<0>Note:</0> the door is open."]
    assert output.values == ["<b>NOTE:</b><i> THE DOOR IS OPEN.</i>"]


def test_fields_and_code_are_no_prose():
    code = r("make all", '<w:rFonts w:ascii="Consolas"/>')
    output = word(
        p("See ", field("REF _Ref1", "Figure 1"), " and run ", code, " now."),
        p("Read ", field('HYPERLINK "https://a.example/"', "the guide"), " first."),
        p("return 0", layout='<w:pStyle w:val="SourceCode"/>'),
    )
    assert read(output.content) == [
        "SEE Figure 1 AND RUN make all NOW.",
        "READ THE GUIDE FIRST.",
        "return 0",
    ]
    assert output.part("word/document.xml").count("fldCharType") == 6


def test_tables_notes_boxes_and_headers_are_translated():
    output = word(p("Dog", note("Barks")), table(["Cat", "7"]), p(box("Owl")), header="Zoo")
    assert read(output.content) == ["DOG(BARKS)", "CAT", "7", "OWL", "OWL"]  # in its holder too
    assert ">ZOO<" in output.part("word/header.xml")
    assert '<w:lang w:val="de-DE"/>' in output.part("word/styles.xml")


def test_an_update_with_nothing_to_do_changes_no_byte():
    output = word("Dog", p("Cat", note("Purrs")), header="Zoo").edit("DOG", "Hund")
    before = output.content
    assert (output.update(output.source).content, output.asked) == (before, [])


def test_what_the_source_gains_brings_its_links_pictures_styles_lists_and_notes():
    output = word(p(link("https://a.example/", "Dog"), picture("old"))).edit("DOG", "Hund")
    style = f'<w:pStyle w:val="Quote"/>{ITEM}'
    new = p(link("https://b.example/", "Cat"), picture("new"), note("Purrs"), layout=style)
    source = docx(new, p(link("https://a.example/", "Dog"), picture("old")), header="Zoo")
    assert {kind for kind, _ in output.faults(source)} == {"missing"}
    assert read(output.update(source).content) == [
        "[https://b.example/]CAT[new](PURRS)",
        "[https://a.example/]Hund[old]",
    ]
    assert ([re.sub(r"<.*?>|{.*?}", "", each) for each in output.asked], output.faults()) == (
        ["Cat", "Purrs", "Zoo"],
        [],
    )
    assert 'w:styleId="Quote"' in output.part("word/styles.xml")
    [key] = re.findall(r'numId w:val="(\d+)"', output.part("word/document.xml"))
    assert f'<w:num w:numId="{key}">' in output.part("word/numbering.xml")
    assert ">ZOO<" in output.part("word/header.xml")


def test_a_note_keeps_its_translation_when_its_paragraph_changes():
    output = word(p("A dog runs.", note("It barks."))).edit("IT BARKS.", "Er bellt.")
    output.edit("A DOG RUNS.", "Ein Hund rennt.")
    output.update(docx(p("Cat", note("Purrs")), p("A big dog runs.", note("It barks."))))
    assert read(output.content) == ["CAT(PURRS)", "A BIG DOG RUNS.(Er bellt.)"]
    assert output.retired == ["Ein Hund rennt.<footnote/>"]


def test_a_persons_words_take_the_sources_new_layout_and_field_results():
    output = word(p("See page ", field("PAGEREF _Ref1", "3"))).edit("SEE PAGE", "Siehe Seite")
    output.update(docx(p("See page ", field("PAGEREF _Ref1", "4"), layout=CENTRED)))
    assert (read(output.content), output.asked) == (["Siehe Seite 4"], [])
    assert CENTRED in output.part("word/document.xml")


def test_a_reviewers_comment_and_layout_outlive_a_new_draft():
    sign = '<w:r><w:commentReference w:id="0"/></w:r>'
    output = word("A dog runs.").edit("</w:p>", f"{sign}</w:p>")
    output.edit("<w:pPr/>", f"<w:pPr>{CENTRED}</w:pPr>").update(docx("A dog runs fast."))
    assert read(output.content) == ["A DOG RUNS FAST."]
    assert sign in (body := output.part("word/document.xml")) and CENTRED in body


def test_a_persons_own_text_box_is_never_dropped():
    output = word("A dog runs.").edit("</w:p>", f"{box('Achtung')}</w:p>")
    with pytest.raises(DataError, match=r"line 1: .* a text box"):
        output.update(docx("A dog runs fast."))


def test_a_strict_source_is_not_mixed_into_an_ordinary_output():
    strict = unpacked(docx("Dog", "Cat"))
    strict = {k: v.replace(W.encode(), STRICT) for k, v in strict.items()}
    assert Output("a.docx", packed(strict)).values == ["DOG", "CAT"]
    with pytest.raises(DataError, match="Strict Open XML"):
        word("Dog").update(packed(strict))


def test_a_translation_with_no_record_is_paired_by_its_drafts():
    output = word("A dog runs on the beach.", table(["Old harbour", "7"]), header="Manual")
    output.edit("RUNS", "rennt").record = Record()
    blocks = "A man sings loudly.", "A dog runs on the beach.", table(["Old harbour", "7"])
    assert read(output.update(docx(*blocks, header="Manual")).content) == [
        "A MAN SINGS LOUDLY.",
        "A DOG rennt ON THE BEACH.",
        "OLD HARBOUR",
        "7",
    ]


@needs_libreoffice
def test_edits_that_libreoffice_has_saved_are_kept(tmp_path):
    def source(*items, rows=()):
        return docx(
            p("Press the ", r("red", BOLD), " button.", note("It is round.")),
            *(p(*item, layout=ITEM) for item in items),
            table(["Dog", "Cat"], *rows),
            p("Read ", link("https://a.example/", "the guide"), " first."),
            header="Manual",
        )

    output = Output("a.docx", source(["Wait."], ["Then leave."]))
    output.edit("PRESS THE", "Drücke den").edit("IT IS ROUND.", "Er ist rund.").edit("CAT", "Katze")
    output.content = converted(output.content, ".docx", "docx:MS Word 2007 XML", tmp_path)
    saved = output.content
    assert (output.faults(), output.update(output.source).content) == ([], saved)

    output.update(source(["Wait."], ["Knock.", note("Twice.")], ["Then go."], rows=[["Owl", "Ox"]]))
    assert (output.retired, output.faults()) == ([], [])
    assert read(output.content)[:4] == [
        "Drücke den RED BUTTON.(Er ist rund.)",
        "WAIT.",
        "KNOCK.(TWICE.)",
        "THEN GO.",
    ]
    shown = converted(output.content, ".docx", "txt:Text (encoded):UTF8", tmp_path).decode()
    assert " ".join(shown.split()[3:]) == (
        "BUTTON.1 1. WAIT. 2. KNOCK.2 3. THEN GO. DOG Katze OWL OX READ THE GUIDE FIRST."
    )


NAMES = ["apple", "bridge", "candle", "dolphin", "engine", "forest", "guitar", "hammer"]
SHAPES = [
    p,
    lambda name: p(name, layout=ITEM),
    lambda name: p(name, note(f"{name[::-1]}")),
    lambda name: p(link(f"https://{name}.example/", name), picture(name)),
    lambda name: table([name, "1"]),
    lambda name: table([name], [name[::-1]]) + p(),
    lambda name: p(name, box(name[::-1])),
]
VERSIONS = st.lists(
    st.lists(st.sampled_from(NAMES), min_size=1, unique=True), min_size=2, max_size=4
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    VERSIONS,
    st.lists(st.sampled_from(SHAPES), min_size=8, max_size=8),
    st.sets(st.sampled_from(NAMES)),
)
def test_an_update_is_a_first_translation_with_peoples_words(versions, shapes, edited):
    def source(names):
        return docx(*(shapes[NAMES.index(name)](name) for name in names))

    output, edited = Output("a.docx", source(versions[0])), edited & set(versions[0])
    for name in edited:
        output.edit(name.upper(), name.title())
    for names in versions[1:]:
        expected = Output("a.docx", source(names))
        for name in edited & set(names):
            expected.edit(name.upper(), name.title())
        assert read(output.update(source(names)).content) == read(expected.content)
        assert outline(output) == outline(expected)
        assert output.faults() == []


def outline(output):
    return re.findall(rb"</?w:(?:tbl|tr|tc)>", unpacked(output.content)["word/document.xml"])
