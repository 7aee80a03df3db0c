"""Workbooks as documents, read back by openpyxl."""

import io

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.table import Table

from files.documents.office.archives import Output
from twinserve_models.errors import DataError

ROWS = [["Name", "Price"], ["Red apple", 2.5], ["Green pear", 3]]


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def xlsx(rows, table=None):
    sheet = (book := Workbook()).active
    for row in rows:
        sheet.append(row)
    if table:
        sheet.add_table(Table(displayName="Goods", ref=table))
    return saved(book)


def sheet_of(output):
    return load_workbook(io.BytesIO(output.content), rich_text=True).active


def rows_of(output):
    return [list(row) for row in sheet_of(output).values]


def edit(output, **cells):
    sheet = sheet_of(output)
    for address, value in cells.items():
        sheet[address] = value
    sheet.column_dimensions["A"].width = 33
    output.content = saved(sheet.parent)
    return output


def test_only_texts_change():
    rich = CellRichText("A ", TextBlock(InlineFont(b=True), "big"), " & ripe\nplum")
    output = Output("a.xlsx", xlsx([*ROWS, [rich, "=SUM(B2:B3)"], ["007", True]]))
    assert "A <0>big</0> & ripe" in output.asked
    *rows, [plum, total], last = rows_of(output)
    assert rows == [["NAME", "PRICE"], ["RED APPLE", 2.5], ["GREEN PEAR", 3]]
    assert (str(plum), plum[1].font.b) == ("A BIG & RIPE\nPLUM", True)
    assert (total, last, output.faults()) == ("=SUM(B2:B3)", ["007", True], [])


def test_the_longest_runs_look_needs_no_tags():
    runs = (
        TextBlock(InlineFont(b=True), "Note:"),
        TextBlock(InlineFont(i=True), " the door is open."),
    )
    output = Output("a.xlsx", xlsx([[CellRichText(*runs)]]), lambda _: "Offen, <0>Achtung</0>.")
    assert output.asked == ["<0>Note:</0> the door is open."]
    looks = [(run.text, run.font.b, run.font.i) for run in sheet_of(output)["A1"].value]
    assert looks == [("Offen, ", False, True), ("Achtung", True, False), (".", False, True)]


def test_a_translation_is_never_a_formula():
    output = Output("a.xlsx", xlsx([["Sum"]]), lambda _: "=1+1")
    assert (sheet_of(output)["A1"].value, sheet_of(output)["A1"].data_type) == ("=1+1", "s")


def test_what_a_formula_looks_for_stays_and_is_reported():
    rows = [*ROWS, ['=COUNTIF(A2:A3,"red apple")', "=SUM(Goods[Price])"]]
    output = Output("a.xlsx", xlsx(rows, table="A1:B3"))
    assert rows_of(output)[:3] == [["NAME", "Price"], ["Red apple", 2.5], ["GREEN PEAR", 3]]
    assert output.findings == [("untranslated", "Price"), ("untranslated", "Red apple")]
    assert sheet_of(output).tables["Goods"].column_names == ["NAME", "Price"]


def test_a_tables_columns_stay_distinct():
    output = Output("a.xlsx", xlsx(ROWS, table="A1:B3"), lambda _: "Wort")
    assert sheet_of(output).tables["Goods"].column_names == rows_of(output)[0] == ["Wort", "Wort2"]


def test_a_changed_text_is_updated_in_the_outputs_own_archive():
    output = edit(Output("a.xlsx", xlsx(ROWS)), A2="Roter Apfel", B2=2.9, C2="geprüft", A1=None)
    source = xlsx([*ROWS[:2], ["Green plum", 3]])
    assert output.faults(source) == [("missing", "Name"), ("stale", "Green plum")]
    assert rows_of(output.update(source)) == [
        ["NAME", "PRICE", None],
        ["Roter Apfel", 2.9, "geprüft"],
        ["GREEN PLUM", 3, None],
    ]


def test_translations_and_widths_move_into_the_sources_new_rows():
    output = edit(Output("a.xlsx", xlsx(ROWS)), A2="Roter Apfel")
    source = xlsx([ROWS[0], ["Plum", 1], ROWS[2], ["Red apple", 9]])
    assert rows_of(output.update(source))[1:] == [
        ["PLUM", 1],
        ["GREEN PEAR", 3],
        ["Roter Apfel", 9],
    ]
    assert (output.asked, output.faults(), output.retired) == (["Plum"], [], [])
    assert sheet_of(output).column_dimensions["A"].width == 33


def test_a_persons_note_goes_with_its_row():
    output = edit(Output("a.xlsx", xlsx(ROWS)), C2="zum Apfel", C3="zur Birne", A9="Stand Mai")
    rows = rows_of(output.update(xlsx([ROWS[0], ["Plum", 1], ROWS[2], ROWS[1]])))
    assert rows[1:4] == [
        ["PLUM", 1, None],
        ["GREEN PEAR", 3, "zur Birne"],
        ["RED APPLE", 2.5, "zum Apfel"],
    ]
    assert (rows[8][0], output.faults()) == ("Stand Mai", [])
    assert rows_of(output.update(xlsx(ROWS)))[1] == ["RED APPLE", 2.5, "zum Apfel"]


def test_a_note_whose_row_is_gone_is_not_left_beside_another():
    output = edit(Output("a.xlsx", xlsx(ROWS)), C2="zum Apfel")
    with pytest.raises(DataError, match="line 2: the source's changes would run into this"):
        output.update(xlsx([ROWS[0], ROWS[2]]))


def test_a_row_that_a_person_has_inserted_parts_no_text_from_its_number():
    sheet = sheet_of(output := Output("a.xlsx", xlsx(ROWS)))
    sheet.insert_rows(2)
    output.content = saved(sheet.parent)
    rows = rows_of(output.update(xlsx([*ROWS[:2], ["Green pear", 4]])))
    assert rows[1:] == [["RED APPLE", 2.5], ["GREEN PEAR", 4]]


def test_a_persons_own_cell_is_never_overwritten():
    output = edit(Output("a.xlsx", xlsx(ROWS)), B4="geprüft am Montag")
    with pytest.raises(DataError, match="the source needs the cell Sheet!B4"):
        output.update(xlsx([*ROWS, ["Plum", 1]]))
