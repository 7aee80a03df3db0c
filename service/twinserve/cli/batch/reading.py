"""Texts from an argument, standard input or a file, each with the rest of its row."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from twinserve.cli.batch.writing import BYTE_ORDER_MARK, SUFFIXES, Format
from twinserve_models.errors import DataError
from twinserve_models.files.tables import JSON_START, Row, Table, parse_table
from twinserve_models.files.text import MAX_FILE_BYTES, decode_text, format_of, read_bytes

_STANDARD_INPUT = "standard input"
_READ_AS = SUFFIXES | {".json": Format.JSONL, ".xlsx": Format.CSV, ".xls": Format.CSV}


@dataclass(frozen=True)
class Texts:
    """A table and its column of texts. Plain text is a table with a row for each line."""

    table: Table
    column: int = 0
    format: Format = Format.TEXT
    path: Path | None = None
    unreadable: Sequence[DataError] = ()  # one for each row that is not in the table
    is_argument: bool = False
    is_from_excel: bool = False

    def text_of(self, row: Row) -> str:
        # A stray space at the end of a cell would change a score, and spoil a continuation.
        return row.cells[self.column] if self.is_argument else row.cells[self.column].rstrip()


def read_texts(
    given: str | None,
    file: Path | None,
    *,
    column: str | None,
    usual_columns: Sequence[str],
    encoding: str | None,
    is_one_text: bool = False,
) -> Texts:
    """The first of `usual_columns` that a table has holds its texts, unless `column` is given.

    Plain text has a text on each line, unless it `is_one_text`.
    """
    if file is not None and given is not None:
        raise DataError("Give a text or --file, not both.")
    if file is None and given not in (None, "-"):
        if not _names_a_file(given):
            return Texts(_lines([given], "the argument", usual_columns[0]), is_argument=True)
        file = Path(given)
    source = _STANDARD_INPUT if file is None else str(file)
    content = _read_standard_input(asked=given == "-") if file is None else read_bytes(file)

    is_from_excel = _is_from_excel(content)
    format = _READ_AS.get(format_of(Path(source)), Format.TEXT)
    if format is Format.TEXT and not content.startswith(b"PK\x03\x04"):
        text = decode_text(content, source, encoding)
        if column is None and not JSON_START.match(text):
            if is_one_text:
                whole = _lines([text.removesuffix("\n")], source, usual_columns[0])
                return Texts(whole, path=file, is_argument=True)
            lines = text.removesuffix("\n").split("\n") if text else []
            return Texts(_lines(lines, source, usual_columns[0]), path=file)
        content, encoding = text.encode(), None
    names = usual_columns if column is None else [column]
    texts = _rows(content, file, format, encoding, names)
    return replace(texts, column=find_column(texts.table, names), is_from_excel=is_from_excel)


def read_rows(path: Path, encoding: str | None, names: Sequence[str]) -> Texts:
    """A table, in which `names` may head columns. `-` is standard input."""
    file = None if str(path) == "-" else path
    content = _read_standard_input(asked=True) if file is None else read_bytes(file)
    texts = _rows(content, file, _READ_AS.get(format_of(path), Format.TEXT), encoding, names)
    return replace(texts, is_from_excel=_is_from_excel(content))


def _rows(
    content: bytes, file: Path | None, format: Format, encoding: str | None, names: Sequence[str]
) -> Texts:
    source = _STANDARD_INPUT if file is None else str(file)
    bad: list[DataError] = []
    table = parse_table(content, source, encoding=encoding, expected=names, on_bad_row=bad.append)
    if format is Format.TEXT and not table.header.line:  # as that of JSON Lines is on none
        format = Format.JSONL
    elif format is Format.TEXT:
        has_tabs = re.match(rb"(?!PK)[^\n]*\t", content)
        format = Format.TSV if has_tabs else Format.CSV
    return Texts(table, 0, format, file, bad)


def _is_from_excel(content: bytes) -> bool:
    """It saves a table in many ways, but never as plain UTF-8."""
    try:
        return content.decode().startswith(BYTE_ORDER_MARK)
    except UnicodeDecodeError:
        return True


def _names_a_file(given: str) -> bool:
    """A sentence that ends in a file's name is text. A mistyped name is still a file's."""
    path = Path(given)
    if not path.name or format_of(path) not in _READ_AS:
        return False
    try:
        return given.split() == [given] or path.is_file()
    except OSError:  # too long for a name
        return False


def _read_standard_input(*, asked: bool) -> bytes:
    if sys.stdin.isatty() and not asked:
        raise DataError("Give a text or a file, or pipe some lines in.")
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise DataError(f"Standard input holds more than {MAX_FILE_BYTES:,} bytes. Split it.")
    return content


def _lines(lines: Sequence[str], source: str, name: str) -> Table:
    return Table(source, Row(0, [name]), [Row(n, [line]) for n, line in enumerate(lines, 1)])


def find_column(table: Table, names: Sequence[str]) -> int:
    for name in names:
        if (index := table.find(name)) is not None:
            return index
    columns = ", ".join(repr(cell[:40]) for cell in table.header.cells[:20])
    raise DataError(
        f"{table.source} has no column called {names[0]!r}. Its columns are {columns}: name one "
        "with --column. A file of bare texts needs a header, or a name that ends in .txt."
    )
