import csv
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.errors import DataError
from twinserve_models.files.tables import parse_table, read_table
from twinserve_models.files.text import decode_text, encoding_of, read_lines

FRENCH = "Un garçon très âgé mange une crêpe à l’école.\nŒuvre déjà vue."
CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy.\nMuž čte knihu."
GERMAN = "Zwei Männer grüßen über die Straße."


def contents(table):
    return [list(table.header.cells), *(list(row.cells) for row in table.rows)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CZECH, encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1250")),
        *(
            (text, "cp1252")
            for text in (FRENCH, GERMAN, "Le père est très âgé.", "It costs £5 each.")
        ),
        ("Use File→Export for €5.", "utf-8"),
    ],
)
def test_text_is_read_in_any_usual_encoding(text, encoding, caplog):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding), "file") == text
    assert ("--encoding" in caplog.text) == encoding.startswith("cp")


@pytest.mark.parametrize("encoding", ["utf-16-be", "iso8859-2", "cp852", "mac-latin2"])
def test_any_other_encoding_gets_a_message_that_names_the_flag(encoding, caplog):
    content = CZECH.encode(encoding)
    try:
        decode_text(content, "file")
        message = caplog.text
    except DataError as error:
        message = str(error)
    assert "--encoding" in message
    assert decode_text(content, "file", encoding) == CZECH


def test_a_code_page_is_named_in_a_warning(caplog):
    decode_text(f"one\ntwo\n{GERMAN}\n".encode("cp1252"), "file")
    assert "file is not UTF-8, so it is read as cp1252" in caplog.text


@pytest.mark.parametrize("text", ["plain", "a" * 300_000 + "é", "\x1b[1mbold\x1b[0m é", ""])
def test_valid_utf8_is_never_taken_for_a_code_page(text):
    assert encoding_of(text.encode(), "file") == "utf-8"


def test_a_picture_is_said_to_be_no_text():
    with pytest.raises(DataError, match="is not text"):
        decode_text(b"GIF89a\0\0\1", "file")


@pytest.mark.parametrize("name", ["corpus.en.gz", "corpus.en"])
def test_lines_of_a_compressed_file_split_only_at_line_ends(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(gzip.compress("a\u2028b\r\rc\n".encode()))
    assert read_lines(path) == ["a\u2028b", "", "c"]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DataError, match="truncated"):
        read_lines(path)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    rows=st.lists(
        st.tuples(*[st.text('ab ,;"\né', max_size=8).map("x{}y".format)] * 2), min_size=1
    ),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_comes_back(rows, separator, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("text", "label"), *rows])
    table = parse_table(file.getvalue().encode(), "data.csv", expected=["text"])
    assert contents(table) == [["text", "label"], *map(list, rows)]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.binary(max_size=60) | st.text('{}[]",:;\t\n a1\\', max_size=60).map(str.encode))
def test_any_bytes_give_an_even_table_or_a_data_error(content):
    try:
        table = parse_table(content, "data")
    except DataError as error:
        assert str(error).startswith("data")
    else:
        assert all(len(row.cells) == len(table.header.cells) for row in table.rows)


def test_titles_blank_rows_and_padding_are_left_out_and_lines_kept():
    text = 'Survey 2024;;\n\ntext;label;\n"two\nlines";a;\n;;\ntext;label;\nlast, one;b;\n'
    table = parse_table(text.encode(), "data.csv")
    assert contents(table) == [["text", "label"], ["two\nlines", "a"], ["last, one", "b"]]
    assert [row.line for row in table.rows] == [4, 8]


@pytest.mark.parametrize(
    "rows",
    [
        [['"Hi," he said.', '"Hallo", sagte er.'], ['"Stop', "Halt"]],
        [['"Go."', '"Geh."']],
        [['"One', "Eins"], ['Two"', "Zwei"]],
    ],
)
def test_quotes_in_a_corpus_are_ordinary_characters(rows):
    rows = [["en", "de"], *rows]
    assert contents(parse_table("\n".join(map("\t".join, rows)).encode(), "pairs.tsv")) == rows


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.csv", 'text,label\na,1\n"open,2\nb,3\n'),
        ("data.csv", "text,label\na,1\none, two,2\nb,3\n"),
        ("data.jsonl", '{"text": "a", "label": 1}\n\n{"text": \n{"text": "b", "label": 3}\n'),
    ],
)
def test_a_bad_row_is_named_and_loses_no_other(name, text):
    with pytest.raises(DataError, match=f"{name}, line 3"):
        parse_table(text.encode(), name)
    errors = []
    table = parse_table(text.encode(), name, on_bad_row=errors.append)
    assert (len(errors), contents(table)[1:]) == (1, [["a", "1"], ["b", "3"]])


def test_a_json_array_is_a_table_and_indented_objects_are_refused_with_the_remedy():
    records = [{"text": "a", "label": True}, {"text": "b"}]
    table = parse_table(json.dumps(records, indent=2).encode(), "data.json")
    assert contents(table) == [["text", "label"], ["a", "true"], ["b", ""]]
    with pytest.raises(DataError, match=r"line 1: .* `jq -c`"):
        parse_table("\n".join(json.dumps(each, indent=2) for each in records).encode(), "data.json")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('a;b\n"1\n2\n3\n4";x\n', [["a", "b"], ["1\n2\n3\n4", "x"]]),
        ("Title\n\n\n\n\na;b\n1;2\n", [["a", "b"], ["1", "2"]]),
        ("Hi, you;Hallo, du\nYes, sir;Ja\n", [["Hi, you", "Hallo, du"], ["Yes, sir", "Ja"]]),
    ],
)
def test_the_separator_is_found_with_no_known_name_beside_it(text, rows):
    assert contents(parse_table(text.encode(), "data.csv")) == rows


def test_a_workbook_is_read_from_its_fullest_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Reviews"], [], [None, "Text", "Stars"], [None, "Fine", 4], [None, "Poor", 1]):
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    table = read_table(tmp_path / "data.xlsx")
    assert contents(table) == [["Text", "Stars"], ["Fine", "4"], ["Poor", "1"]]
    assert (table.rows[0].line, table.find(" stars")) == (4, 1)


@pytest.mark.parametrize("rows", [["a; b", "c; d", "e; f"], ["One, two", "Three, four"]])
def test_one_column_is_not_cut_at_the_marks_in_its_texts(rows):
    table = parse_table("\n".join(["text", *rows]).encode(), "data.csv", expected=["text"])
    assert contents(table) == [["text"], *([row] for row in rows)]


def test_a_line_break_that_excel_escaped_is_a_line_break(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text"], ["One_x000D_\ntwo"]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert contents(read_table(tmp_path / "data.xlsx")) == [["text"], ["One\ntwo"]]


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("XFD1", "x", "10,000 cells"),
        ("A20000", "x", "10,000 cells"),
        ("A2", "&" * 32_000, "unpacks"),
    ],
    ids=["wide", "long", "packed"],
)
def test_a_small_workbook_cannot_grow_past_the_limit(cell, value, message):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active[cell] = value
    book.save(file)
    with pytest.raises(DataError, match=message):
        parse_table(file.getvalue(), "data.xlsx", max_cells=10_000)
