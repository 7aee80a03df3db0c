"""Reading CSV, TSV, JSON Lines and xlsx files into a header and rows of text."""

import csv
import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.files.text import MAX_FILE_BYTES, decode_text, format_of, read_bytes

__all__ = ["MAX_ROWS", "Row", "Table", "parse_table", "read_table"]

MAX_ROWS = 5_000_000

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_Reject = Callable[[int, str], None]


@dataclass(frozen=True)
class Row:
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


def read_table(
    path: Path,
    *,
    encoding: str | None = None,
    expected: Collection[str] = (),
    on_bad_row: Callable[[int, DataError], None] | None = None,
) -> Table:
    """Read a table, leaving out title rows, blank rows and repeats of the header.

    `expected` are column names that help to tell the header from a title. A row that cannot be read
    raises DataError, unless `on_bad_row` is there to be given its line and the error.
    """
    return parse_table(
        read_bytes(path), str(path), encoding=encoding, expected=expected, on_bad_row=on_bad_row
    )


def parse_table(
    content: bytes,
    source: str,
    *,
    encoding: str | None = None,
    expected: Collection[str] = (),
    on_bad_row: Callable[[int, DataError], None] | None = None,
) -> Table:
    """`read_table` for content already in memory; `source` names it in errors."""

    def reject(line: int, problem: str) -> None:
        error = DataError(f"{source}, line {line}: {problem}")
        if on_bad_row is None:
            raise error
        on_bad_row(line, error)

    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{source} is an old or protected Excel file. Save it as plain .xlsx.")
    if content.startswith(b"PK\x03\x04"):
        return _tabulate(_sheet_rows(content, source), source, expected, reject)
    text = decode_text(content, source, encoding)
    suffix = format_of(Path(source))
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _json_table(text, source, reject)
    return _tabulate(_delimited_rows(text, suffix, reject), source, expected, reject)


def _tabulate(rows: list[Row], source: str, expected: Collection[str], reject: _Reject) -> Table:
    rows = [row for row in rows if _filled(row)]
    _check_size(len(rows), source)
    start = _header_index(rows, {_normal(name) for name in expected})
    header, body = rows[start], rows[start + 1 :]
    usual_width = Counter(len(row.cells) for row in rows[start:]).most_common(1)[0][0]
    width = max(len(header.cells), usual_width)
    kept = [header]
    for row in body:
        if any(cell.strip() for cell in row.cells[width:]):
            reject(
                row.line,
                f"there are {len(row.cells)} cells where the table has {width} columns. "
                "Put quotes around a cell that holds the separator.",
            )
        elif row.cells != header.cells:
            kept.append(row)
    # Spreadsheets pad their rows with columns that hold nothing at all.
    used = [c for c in range(width) if any("".join(row.cells[c : c + 1]).strip() for row in kept)]
    kept = [Row(r.line, [r.cells[c] if c < len(r.cells) else "" for c in used]) for r in kept]
    return Table(source, kept[0], kept[1:])


def _header_index(rows: Sequence[Row], expected: set[str]) -> int:
    usual = Counter(map(_filled, rows[:_SAMPLE_ROWS])).most_common(1)[0][0]
    # One cell may be missing, because an index column often has no name.
    candidates = [
        index
        for index, row in enumerate(rows[:_MAX_TITLE_ROWS])
        if _filled(row) >= max(usual - 1, min(usual, 2))
    ]
    for index in candidates:
        if expected & {_normal(cell) for cell in rows[index].cells}:
            return index
    is_title = re.compile(r"#\s|.*:\s*$").match  # "# exported today", or "Date:" and its value
    return next((index for index in candidates if not is_title(rows[index].cells[0])), 0)


def _delimited_rows(text: str, suffix: str, reject: _Reject) -> list[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    if declared := re.match(r'"?sep=(.)"?.*', text):  # Excel's own hint
        separator, text = declared[1], text[declared.end() :]
    elif suffix == ".tsv" and "\t" in text:
        separator = "\t"
    else:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(text, separator))
        if _regularity(text, separator) < 0.5:
            separator = "\t" if suffix == ".tsv" else ","
    if separator == "\t":
        return _tab_rows(text)
    return list(_quoted_rows(text, separator, reject))


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that this separator cuts into one same number of cells."""
    quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    shares = [0.0]
    for mode in {csv.QUOTE_MINIMAL, quoting}:
        reader = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator, quoting=mode)  # type: ignore[arg-type]
        widths = Counter(len(cells) for cells in islice(filter(any, reader), _SAMPLE_ROWS))
        shares += [count / widths.total() for width, count in widths.items() if width > 1]
    return max(shares)


def _quoted_rows(text: str, separator: str, reject: _Reject) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    position = 0
    while position < len(lines):
        rest = (lines[number] for number in range(position, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            row = Row(position + 1, next(reader))
        except csv.Error:
            reject(position + 1, 'a quote is left open. Write a quote inside a quoted cell as "".')
            position += 1  # only this line is lost, not all that the open quote swallowed
        else:
            position += reader.line_num
            yield row


def _tab_rows(text: str) -> list[Row]:
    """In a corpus a quote is an ordinary character, but spreadsheets quote cells as in CSV."""
    bare = [
        Row(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1) if line
    ]
    if '"' not in text:
        return bare
    broken: list[int] = []
    quoted = []
    for row in _quoted_rows(text, "\t", lambda line, _: broken.append(line)):
        if broken:
            break
        if row.cells:
            quoted.append(row)
    if broken:
        return bare
    if len(quoted) != len(bare):  # a cell spans lines, or two stray quotes happen to pair up
        return min(bare, quoted, key=lambda rows: len({len(row.cells) for row in rows}))
    return quoted if '""' in text or all(c.startswith('"') for c in bare[0].cells if c) else bare


def _json_table(text: str, source: str, reject: _Reject) -> Table:
    records: list[tuple[int, dict[str, object]]] = []
    for line, value in _json_values(text, reject):
        if isinstance(value, dict):
            records.append((line, value))
        else:
            reject(line, 'this is not an object such as {"text": "…"}.')
    _check_size(len(records), source)
    names = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [Row(line, [_cell(item.get(name)) for name in names], item) for line, item in records]
    return Table(source, Row(0, names), rows)


def _json_values(text: str, reject: _Reject) -> Iterator[tuple[int, object]]:
    """The values of JSON Lines, or the items of one array, each with its first line."""
    decoder = json.JSONDecoder(strict=False)
    between = re.compile(r"[\s,]*(?:\]\s*\Z)?")
    opening = re.match(r"\s*\[(?=\s*[{\]])", text)
    position = opening.end() if opening else 0
    line, counted = 1, 0
    while (gap := between.match(text, position)) and gap.end() < len(text):
        start = gap.end()
        line, counted = line + text.count("\n", counted, start), start
        line_end = text.find("\n", start) % (len(text) + 1)
        # An object may be spread over lines, but a broken line must not swallow the next one.
        is_spread = opening or text[start:line_end].strip() == "{"
        source, offset = (text, 0) if is_spread else (text[start:line_end], start)
        try:
            value, end = decoder.raw_decode(source, start - offset)
        except (ValueError, RecursionError) as error:
            reject(line, f"this is not valid JSON ({getattr(error, 'msg', 'too large')}).")
            position = line_end
        else:
            position = offset + end
            yield line, value


def _sheet_rows(content: bytes, source: str) -> list[Row]:
    """The visible sheet that has the most rows; a workbook often opens with a sheet of notes."""
    from openpyxl import load_workbook  # slow to import, and most tables are text

    sheets: list[list[Row]] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles, which are not read
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True):
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    rows = enumerate(sheet.iter_rows(values_only=True), 1)
                    sheets.append([Row(number, list(map(_cell, row))) for number, row in rows])
    # zipfile, the XML parser and openpyxl share no base class for their errors.
    except Exception as error:
        raise DataError(f"{source} is not a readable .xlsx file. Save it as CSV.") from error
    return max(sheets, key=lambda rows: sum(_filled(row) > 0 for row in rows), default=[])


def _cell(value: object) -> str:
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False)
    # JSON can spell half of a surrogate pair, which no tokenizer accepts.
    return "" if value is None else re.sub("[\ud800-\udfff]", "\ufffd", str(value))


def _check_size(rows: int, source: str) -> None:
    if not rows:
        raise DataError(f"{source} has no rows.")
    if rows > MAX_ROWS:
        raise DataError(f"{source} has {rows:,} rows; the limit is {MAX_ROWS:,}. Split it.")


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _normal(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
