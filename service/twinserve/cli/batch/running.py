"""Running a task on every text, and writing each result beside the row that it came from."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from twinserve.cli.batch.reading import Texts
from twinserve.cli.batch.writing import (
    BYTE_ORDER_MARK,
    Format,
    Output,
    open_output,
    spell_cells,
    spell_record,
)
from twinserve_models.errors import DataError, TwinserveError
from twinserve_models.files.documents.saving import mark_untouched, require_untouched, spare_inputs
from twinserve_models.files.tables import Row
from twinserve_models.files.text import read_bytes


class Task(ABC):
    """What a command does with a text, and how it shows the result."""

    doing: str  # the progress bar's caption
    columns: Sequence[str]

    @abstractmethod
    def run(self, texts: Iterable[str]) -> Iterator[Any]:
        """A result or an error for each text, in order."""

    @abstractmethod
    def rows(self, text: str, result: Any) -> list[list[object]]:
        """A result as values of `columns`."""

    @abstractmethod
    def lines(self, text: str, result: Any) -> list[str]:
        """A result as plain text."""


def run_task(
    task: Task,
    texts: Texts,
    out: Path | None,
    format: Format | None,
    *,
    bom: bool | None,
    is_recorded: bool = False,
    overwrite: bool = True,
) -> None:
    """Raises at the end if any row failed, so that the exit status says so.

    An output that `is_recorded` can later be told from one that people have edited. With no
    `format`, it is the workbook that the texts came from, with further columns.
    """
    if out and texts.path:
        spare_inputs(out, [texts.path], "--out")
    if bom is None:
        bom = bool(out) and texts.is_from_excel and format in (Format.CSV, Format.TSV)
    rows = texts.table.rows

    def is_work(row: Row) -> bool:
        return texts.is_argument or bool(texts.text_of(row).strip())

    results = task.run(texts.text_of(row) for row in rows if is_work(row))
    if texts.is_argument:
        [only] = results
        if isinstance(only, TwinserveError):
            raise only
        results = iter([only])

    failures = len(texts.unreadable)
    for error in texts.unreadable:
        print(error, file=sys.stderr)
    layout = _Layout(task, texts, format) if format else _WorkbookLayout(task, texts)
    with open_output(out) as output, progress(task.doing, output, len(rows)) as report:
        if out and not overwrite:
            require_untouched(out, "--overwrite to replace it")
        output.write(BYTE_ORDER_MARK * bool(bom and format) + layout.header())
        for done, row in enumerate(rows, 1):
            result = next(results) if is_work(row) else None
            if isinstance(result, TwinserveError):
                failures += 1
                print(f"{texts.table.source}, line {row.line}: {result}", file=sys.stderr)
            output.write(layout.spell(row, result))
            report(done)
        output.write(layout.ending())
    if out and is_recorded:
        mark_untouched(out)
    if failures:
        total = len(rows) + len(texts.unreadable)
        raise DataError(f"{failures:,} of {total:,} rows failed. All the others were written.")


@contextmanager
def progress(doing: str, output: Output, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, unless the results themselves scroll by there."""
    if total > 1 and sys.stderr.isatty() and not output.is_terminal:
        from twinserve.cli.progress_bars import stage_progress  # rich is slow to import

        with stage_progress() as report:
            report(doing, 0, total)
            yield lambda done: report(doing, done, total)
    else:
        yield lambda _: None


class _Layout:
    """The input's own columns, then the task's, then `error`."""

    def __init__(self, task: Task, texts: Texts, format: Format) -> None:
        self._task = task
        self._texts = texts
        self._format = format
        self._own = texts.table.header.cells
        names = _distinct([*self._own, *task.columns, "error"])
        self._own_keys, self._added = names[: len(self._own)], names[len(self._own) :]

    def header(self) -> str:
        has_header = self._format in (Format.CSV, Format.TSV)
        return spell_cells([*self._own, *self._added], self._format) if has_header else ""

    def ending(self) -> bytes:
        return b""

    def spell(self, row: Row, result: object) -> str:
        """`result` is None for a row with no text."""
        text = self._texts.text_of(row)
        is_empty = result is None or isinstance(result, TwinserveError)
        if self._format is Format.TEXT:
            lines = [""] if is_empty else self._task.lines(text, result)
            if not self._texts.is_argument:  # so that line n still answers line n
                lines = [" ".join(line.splitlines()) for line in lines]
            return "".join(f"{line}\n" for line in lines)
        if result is None and self._texts.format is Format.TEXT:
            return ""
        if is_empty:
            blanks: list[object] = [None] * len(self._task.columns)
            return self._spell(row, [*blanks, None if result is None else str(result)])
        return "".join(self._spell(row, [*own, None]) for own in self._task.rows(text, result))

    def _spell(self, row: Row, added: Sequence[object]) -> str:
        if self._format is not Format.JSONL:
            return spell_cells([*row.cells, *added], self._format)
        own = row.record or dict(zip(self._own_keys, row.cells, strict=True))
        pairs = zip(self._added, added, strict=True)
        return spell_record({**own, **{name: value for name, value in pairs if value is not None}})


class _WorkbookLayout(_Layout):
    """An archive can only be written whole, at the end."""

    def __init__(self, task: Task, texts: Texts) -> None:
        super().__init__(task, texts, Format.JSONL)
        self._cells: dict[int, Sequence[object]] = {texts.table.header.line: self._added}

    def ending(self) -> bytes:
        from twinserve_models.files.documents.office.columns import with_columns

        assert self._texts.path
        return with_columns(read_bytes(self._texts.path), self._texts.table, self._cells)

    def _spell(self, row: Row, added: Sequence[object]) -> str:
        self._cells[row.line] = added
        return ""


def _distinct(names: Iterable[str]) -> list[str]:
    """A name that is taken gets a number, so that no column replaces another."""
    taken: dict[str, None] = {}
    for name in names:
        candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
        taken[next(candidate for candidate in candidates if candidate not in taken)] = None
    return list(taken)
