"""Rows as CSV, TSV or JSON Lines, written one by one so that an interruption loses none."""

import csv
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from io import StringIO
from pathlib import Path
from typing import BinaryIO

from twinserve_models.errors import DataError
from twinserve_models.files.output import claimed, explained, replacing


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"


SUFFIXES = {
    ".txt": Format.TEXT,
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
}
BYTE_ORDER_MARK = "\ufeff"

_UNWRITTEN = (".xlsx", ".xls", ".json", ".gz", ".bz2", ".xz", ".zip")
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]\s*\S")
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?%?\s*")


def choose_format(asked: Format | None, out: Path | None, default: Format) -> Format:
    suffix = "" if out is None else out.suffix.lower()
    if asked is None and suffix in _UNWRITTEN:
        raise DataError(f"{suffix} files are not written. End --out in {', '.join(SUFFIXES)}.")
    return asked or SUFFIXES.get(suffix, default)


def spell_cells(cells: Sequence[object], format: Format) -> str:
    line = StringIO()
    separator = "\t" if format is Format.TSV else ","
    # The writer quotes a line break only if it is part of its own line ending, which is CRLF.
    csv.writer(line, delimiter=separator).writerow(map(_cell, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def spell_record(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def one_line(text: str) -> str:
    return " ".join(text.split())


class Output:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.is_terminal = stream.isatty()
        self._stream = stream
        self._name = name

    def write(self, text: str | bytes) -> None:
        with explained(self._name):
            # Half of a surrogate pair, which JSON can hold, is written as JSON spells it.
            self._stream.write(
                text.encode(errors="backslashreplace") if isinstance(text, str) else text
            )
            self._stream.flush()


@contextmanager
def open_output(path: Path | None, *, append: bool = False) -> Iterator[Output]:
    """Unless it is appended to, an earlier file stays until the new one is whole."""
    if path is None:
        yield Output(sys.stdout.buffer, "Standard output")
        return
    with claimed(path), explained(path), path.open("ab") if append else replacing(path) as stream:
        yield Output(stream, str(path))


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such a cell. After an apostrophe, it shows it.
    is_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
