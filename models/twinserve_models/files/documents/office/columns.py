"""A workbook that has been read as a table, with further columns beside that table."""

from collections import Counter
from collections.abc import Mapping, Sequence

from twinserve_models.files.documents.office.package import Package
from twinserve_models.files.documents.office.sheets import Place, Sheets, plain, spelt
from twinserve_models.files.tables import Table


def with_columns(content: bytes, table: Table, added: Mapping[int, Sequence[object]]) -> bytes:
    """`added` has the new cells of the header and of each row, by its line. All else stays."""
    sheets = Sheets(package := Package(content, table.source))
    cells = {(row.line, cell) for row in (table.header, *table.rows) for cell in row.cells}
    held = Counter(at.sheet for at, text in sheets.texts.items() if (at.row, plain(text)) in cells)
    sheet = max(sheets.parts, key=lambda name: (sheets.is_visible(name), held[name]))
    texts, numbers, first = dict(sheets.texts), {}, sheets.width(sheet) + 1
    for line, values in added.items():
        for column, value in enumerate(values, first):
            if isinstance(value, float):
                numbers[Place(sheet, line, column)] = value
            elif value is not None:
                texts[Place(sheet, line, column)] = spelt(str(value))
    sheets.write(texts | numbers)
    return package.pack()
