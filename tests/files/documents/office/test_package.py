"""Archives that are damaged, or would cost too much."""

import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from files.documents.office.archives import Output, packed, unpacked
from files.documents.office.word_files import docx, link, note, p, table
from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import limited
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.documents.office.package import MAX_PARTS, MAX_TAGS

SAMPLE = docx(p(link("https://a.example/", "Dog"), note("Barks")), table(["Cat"]), header="Zoo")
FIELD = b'<w:fldChar w:fldCharType="begin"/>'
MAIN = "word/document.xml"


def changed(old, new):
    parts = unpacked(SAMPLE)
    return packed(parts | {MAIN: parts[MAIN].replace(old, new, 1)})


def claiming(size):
    """The last part's size, in the archive's directory."""
    at = SAMPLE.rindex(b"PK\x01\x02") + 24
    return SAMPLE[:at] + struct.pack("<I", size) + SAMPLE[at + 4 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: SAMPLE[:-40], "cannot be unpacked"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "a password or an old format"),
        (lambda: packed({"a.txt": ""}), "no main part"),
        (lambda: changed(b"</w:body>", b""), f"{MAIN} is not valid XML"),
        (lambda: changed(b"<w:doc", b'<!DOCTYPE a [<!ENTITY a "b">]><w:doc'), "has a DOCTYPE"),
        (lambda: changed(b'w:id="1"', b'w:id="9"'), "a footnote is missing"),
        (lambda: changed(b"Dog", b"a" * 100_001), "over 100,000 characters"),
        (lambda: changed(b"<w:p>", b"<w:p/>" * MAX_TAGS), "2,000,000 tags"),
        (lambda: changed(b"<w:t ", FIELD * 65 + b"<w:t "), "line 1: fields are nested"),
        (lambda: changed(b"<w:rPr>", b"<w:rPr>" + b"<w:b/>" * 2000), "formatting has over 10,000"),
        (lambda: claiming(2**30), "unpacks to more than 268,435,456 bytes"),
        (lambda: claiming(5), "cannot be unpacked"),
        (lambda: packed(dict.fromkeys(map(str, range(MAX_PARTS + 1)), "")), "10,000 parts"),
    ],
)
def test_a_bad_archive_is_refused(content, message):
    with pytest.raises(DataError, match=message):
        open_document(content(), "a.docx")


def test_each_format_refuses_the_others_archive():
    with pytest.raises(DataError, match="is no workbook"):
        open_document(SAMPLE, "a.xlsx")


def test_a_servers_limit_is_checked_before_the_xml_is_parsed():
    with limited(10), pytest.raises(DataError, match="300,000 values and tags"):
        open_document(changed(b"<w:p>", b"<w:p>" * 300_000), "a.docx")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_an_archive_that_lacks_any_element_or_attribute_is_refused_or_translated(data):
    parts = unpacked(SAMPLE)
    name = data.draw(st.sampled_from(sorted(parts)))
    root = etree.fromstring(parts[name])
    element = data.draw(st.sampled_from(list(root.iterdescendants())))
    if key := data.draw(st.sampled_from([None, *element.attrib])):
        del element.attrib[key]
    else:
        element.getparent().remove(element)
    with suppress(DataError):
        output = Output("a.docx", packed(parts | {name: etree.tostring(root)}))
        assert output.faults() == []
