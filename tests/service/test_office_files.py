"""Word files and workbooks through the command and the server, with the bundled weights."""

import base64
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

from files.documents.office.word_files import docx, read

DOG = "A dog runs on the beach."


@pytest.fixture
def german(library):
    return library.translate(DOG, targets=["de"]).translations["de"].text


def save_workbook(name, *rows):
    book = Workbook()
    book.active.title, book.active["A1"], sheet = "Notes", "=1+1", book.create_sheet("Goods")
    for row in rows:
        sheet.append(row)
    book.save(name)


def test_a_word_file_is_written_beside_its_source_and_checked(run, german):
    Path("a.docx").write_bytes(docx(DOG))
    assert run("translate", "a.docx", "-t", "de").stdout == ""
    assert read(Path("a.de.docx").read_bytes()) == [german]
    run("translate", "a.docx", "--check")
    Path("a.docx").write_bytes(docx(DOG, "A man sings."))
    assert "a.docx:2: " in run("translate", "a.docx", "--check", fails_with="needs work").stderr


def test_the_server_gives_an_archive_back(client, german):
    fields = {"files": {"file": ("a.docx", docx(DOG))}, "data": {"target": "de"}}
    content = client.post("/translate/file", **fields).content
    assert read(content) == [german]
    address = client.post("/libretranslate/translate_file", **fields).json()["translatedFileUrl"]
    assert client.get(address).content == content
    fields["data"]["report"] = "true"
    assert base64.b64decode(client.post("/translate/file", **fields).json()["base64"]) == content


def test_a_workbook_is_a_table_unless_its_output_is_a_workbook(run, german):
    save_workbook("a.xlsx", ["id", "text"], [7, DOG])
    assert run("translate", "a.xlsx", "-t", "de").stdout.startswith("id,text,de,")
    run("translate", "a.xlsx", "-t", "de", "-o", "de.xlsx")
    assert list(load_workbook("de.xlsx")["Goods"].values)[1] == (7, german)


def test_a_column_is_translated_beside_its_table(run, german):
    save_workbook("a.xlsx", ["id", "about"], [7, DOG])
    run("translate", "a.xlsx", "--column", "about", "-t", "de", "-o", "both.xlsx")
    header, row = (book := load_workbook("both.xlsx"))["Goods"].values
    assert (header[:4], row[:3]) == (("id", "about", "de", "de_confidence"), (7, DOG, german))
    assert 0 < row[3] <= 1 and book["Notes"]["A1"].value == "=1+1"


def test_a_workbook_that_people_have_edited_is_kept_when_its_layout_is_replaced(run):
    update = "translate", "a.xlsx", "-s", "en", "-t", "de", "-o", "de.xlsx", "--update"
    for price in (1, 2):
        save_workbook("a.xlsx", [DOG, price])
        run(*update)
    assert not list(Path().glob("*.bak"))
    save_workbook("de.xlsx", ["Ein Hund rennt am Meer.", 2.2])
    edited = Path("de.xlsx").read_bytes()
    save_workbook("a.xlsx", [DOG, 3])
    said, [copy] = run(*update).stderr, Path().glob("*.bak")
    assert copy.name in said and copy.read_bytes() == edited
    assert list(load_workbook("de.xlsx")["Goods"].values) == [("Ein Hund rennt am Meer.", 3)]
