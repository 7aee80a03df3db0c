"""Reading CSV, TSV, JSON Lines and xlsx files into a header and rows of text."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from twinserve_models.errors import DataError
from twinserve_models.files.text import MAX_FILE_BYTES, decode_lines, format_of, read_bytes

MAX_ROWS = 5_000_000
MAX_CELLS = 500_000_000  # empty ones too, which cost a file nothing
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')

_SAMPLE_LINES = 10_000
_MAX_TITLE_ROWS = 20
_SEPARATORS = "\t;|,"  # by choice, where a header holds two
_CELL_BYTES = 16  # that a workbook may unpack to, for each cell that it may have
# In a corpus a quote is an ordinary character, but a spreadsheet quotes TSV as it does CSV.
_SPREADSHEET_CELL = re.compile(r'\A"|(?<![^\t\n])"[^"\t\n]*(?:""|\n[^"\t]*"(?![^"\t\n]))')
_CORPUS_CELL = re.compile(r'(?<![^\t\n])"[^"\t\n]+"[^"\t\n]')

_Reject = Callable[[int, str], None]


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1; for xlsx, the sheet's row number
    cells: Sequence[str]
    record: Mapping[str, object] | None = None  # in a JSON file, the object as it was parsed


@dataclass(frozen=True)
class Table:
    source: str
    header: Row  # in a file without a header, this is the first row of data
    rows: Sequence[Row]  # each as wide as the header

    def find(self, name: str) -> int | None:
        """The index of a column, whatever the case and spacing of its name."""
        names = [_normal(cell) for cell in self.header.cells]
        if names.count(_normal(name)) > 1:
            raise DataError(f"{self.source} has two columns called {name!r}. Rename one.")
        return names.index(_normal(name)) if _normal(name) in names else None


def read_table(path: Path, *, encoding: str | None = None, expected: Collection[str] = ()) -> Table:
    return parse_table(read_bytes(path), str(path), encoding=encoding, expected=expected)


def parse_table(
    content: bytes,
    source: str,
    *,
    encoding: str | None = None,
    expected: Collection[str] = (),
    on_bad_row: Callable[[DataError], None] | None = None,
    max_cells: int = MAX_CELLS,
) -> Table:
    """All of `stream_table`, less the empty columns that spreadsheets pad their rows with."""
    stream = stream_table(content, source, encoding, expected, on_bad_row, max_cells)
    rows = list(islice(_up_to(max_cells, stream, source), MAX_ROWS + 2))
    if len(rows) > MAX_ROWS + 1:
        raise DataError(f"{source} has more than {MAX_ROWS:,} rows. Split it.")
    used = [c for c in range(len(rows[0].cells)) if any(row.cells[c].strip() for row in rows)]
    header, *body = (row._replace(cells=[row.cells[c] for c in used]) for row in rows)
    return Table(source, header, body)


def stream_table(
    content: bytes,
    source: str,
    encoding: str | None = None,
    expected: Collection[str] = (),
    on_bad_row: Callable[[DataError], None] | None = None,
    max_cells: int = MAX_CELLS,
) -> Iterator[Row]:
    """The header, then the rows, less title rows, blank rows and repeats of the header.

    `expected` are column names that tell the header from a title. A row that cannot be read
    raises DataError, unless `on_bad_row` is there to be given it.
    """

    def reject(line: int, problem: str) -> None:
        error = DataError(f"{source}, line {line}: {problem}")
        if on_bad_row is None:
            raise error
        on_bad_row(error)

    names, suffix = {_normal(name) for name in expected}, format_of(Path(source))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{source} is an old or protected Excel file. Save it as plain .xlsx.")
    if content.startswith(b"PK\x03\x04"):
        return _under_header(_sheet_rows(content, source, max_cells), source, names, reject)
    lines = decode_lines(content, source, encoding)
    sample = list(islice(lines, _SAMPLE_LINES))
    if suffix in (".json", ".jsonl", ".ndjson") or JSON_START.match("".join(sample)):
        return _json_rows("".join(chain(sample, lines)), source, reject)
    rows = _delimited_rows(sample, lines, suffix, names, reject)
    return _under_header(rows, source, names, reject)


def _up_to(max_cells: int, rows: Iterable[Row], source: str) -> Iterator[Row]:
    cells = 0
    for row in rows:
        if (cells := cells + max(1, len(row.cells))) > max_cells:
            raise DataError(
                f"{source} has more than {max_cells:,} cells. Remove its empty columns and rows."
            )
        yield row


def _under_header(
    rows: Iterable[Row], source: str, expected: set[str], reject: _Reject
) -> Iterator[Row]:
    rows = (row for row in rows if any(map(str.strip, row.cells)))
    if not (top := list(islice(rows, 10 * _MAX_TITLE_ROWS))):
        raise DataError(f"{source} has no rows.")
    header, *body = top[_header_index(top, expected) :]
    usual_width = Counter(len(row.cells) for row in (header, *body)).most_common(1)[0][0]
    width = max(len(header.cells), usual_width)
    for row in chain([header], body, rows):
        if row is not header and row.cells == header.cells:
            continue
        if len(row.cells) == width:
            yield row
        elif not "".join(row.cells[width:]).strip():
            yield Row(row.line, [*row.cells, *[""] * width][:width])
        else:
            reject(
                row.line,
                f"there are {len(row.cells)} cells where the table has {width} columns. "
                "Put quotes around a cell that holds the separator.",
            )


def _header_index(rows: Sequence[Row], expected: set[str]) -> int:
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in rows]
    usual = Counter(filled).most_common(1)[0][0]
    # One cell may be missing, because an index column often has no name.
    full = [i for i, n in enumerate(filled[:_MAX_TITLE_ROWS]) if n >= max(usual - 1, min(usual, 2))]
    named = (i for i in full if expected & set(map(_normal, rows[i].cells)))
    is_title = re.compile(r"#\s|.*:\s*$").match  # "# exported today", or "Date:" and its value
    return next(chain(named, (i for i in full if not is_title(rows[i].cells[0]))), 0)


def _delimited_rows(
    sample: list[str], rest: Iterator[str], suffix: str, expected: set[str], reject: _Reject
) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = "".join(sample)
    if declared := re.match(r'"?sep=(.)', text):  # Excel's own hint
        separator, sample[0] = declared[1], "\n"
    elif suffix == ".tsv" and "\t" in text:
        separator = "\t"
    else:
        separator = _separator(sample[: 10 * _MAX_TITLE_ROWS], expected)
    if separator == "\t" and (_CORPUS_CELL.search(text) or not _SPREADSHEET_CELL.search(text)):
        for number, line in enumerate(chain(sample, rest), 1):
            yield Row(number, line.rstrip("\n").split("\t"))
        return
    lines, position = [*sample, *rest], 0
    while position < len(lines):
        unread = (lines[number] for number in range(position, len(lines)))
        reader = csv.reader(unread, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            yield Row(position + 1, next(reader))
            position += reader.line_num
        except csv.Error:
            reject(position + 1, 'a quote is left open. Write a quote inside a quoted cell as "".')
            position += 1  # only this line is lost, not all that the open quote swallowed


def _separator(top: Sequence[str], expected: set[str]) -> str:
    """That of the line which names a column, or of the rows under any titles."""
    header = next((t for t in top if expected & set(map(_normal, re.split('["\t;,|]', t)))), "")
    # Quoted cells mislead the sniffer, and take it quadratic time.
    lines = re.sub('"[^"]*"?|\'', "x", header or "".join(top)).strip("\n").split("\n")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("\n".join(lines[len(lines) // 2 :]), _SEPARATORS).delimiter
    except csv.Error:
        return "\x1d" if header else ","  # nothing cuts the texts under a lone name


def _json_rows(text: str, source: str, reject: _Reject) -> Iterator[Row]:
    """From JSON Lines, or one array."""
    is_array, records = text.lstrip().startswith("["), []
    for line, piece in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            value = json.loads(piece.rstrip() or "[]", strict=False)
        except (ValueError, RecursionError) as error:
            problem = f"this is not valid JSON ({getattr(error, 'msg', 'too large')})."
            advice = "Give one array, or one object a line as `jq -c` writes them."
            reject(line + getattr(error, "lineno", 1) - 1, f"{problem} {advice}")
            continue
        # The items of an array count as its lines.
        for number, item in enumerate(value if isinstance(value, list) else [value], line):
            if isinstance(item, dict):
                records.append((number, item))
            else:
                reject(number, 'this is not an object such as {"text": "…"}.')
    if not records:
        raise DataError(f"{source} has no rows.")
    names = list(dict.fromkeys(name for _, record in records for name in record))
    yield Row(0, names)
    yield from (
        Row(line, [_cell(item.get(name)) for name in names], item) for line, item in records
    )


def _sheet_rows(content: bytes, source: str, max_cells: int) -> list[Row]:
    """The visible sheet that has the most rows; a workbook often opens with a sheet of notes."""
    from openpyxl import load_workbook  # slow to import, and most tables are text
    from openpyxl.utils.escape import unescape

    def spell(value: object) -> str:
        return re.sub(r"\r\n?", "\n", _cell(unescape(value) if isinstance(value, str) else value))

    sheets: list[list[Row]] = []
    try:
        unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > (limit := _CELL_BYTES * max_cells):
            raise DataError(f"{source} unpacks to more than {limit:,} bytes. Save it as CSV.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True):
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    values = enumerate(sheet.iter_rows(values_only=True), 1)
                    rows = (Row(number, list(map(spell, row))) for number, row in values)
                    sheets.append(list(_up_to(max_cells, rows, source)))
    except DataError:
        raise
    # zipfile, the XML parser and openpyxl share no base class for their errors.
    except Exception as error:
        raise DataError(f"{source} is not a readable .xlsx file. Save it as CSV.") from error
    return max(sheets, key=lambda rows: sum(any(row.cells) for row in rows), default=[])


def _cell(value: object) -> str:
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False)
    # JSON can spell half of a surrogate pair, which no tokenizer accepts.
    return "" if value is None else re.sub("[\ud800-\udfff]", "\ufffd", str(value))


def _normal(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
