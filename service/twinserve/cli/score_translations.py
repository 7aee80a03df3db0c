"""`twinserve score translations`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from twinserve import InputError, TranslationScore, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.reading import Texts, find_column, read_rows
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import choose_format

_Scores = Mapping[str, TranslationScore]


def command(
    file: Annotated[
        Path, typer.Argument(help="A table with a column for each language. - is standard input.")
    ],
    source: Annotated[
        str | None, typer.Option("--source", "-s", help="By default the first such column's.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="LANGUAGE=NAME", help="For columns of other names. Repeatable."),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out rows with a translation below this.")
    ] = 0.0,
    encoding: flags.Encoding = None,
    out: flags.Out = None,
    format: flags.OutFormat = None,
    bom: flags.Bom = None,
    translator: flags.TranslatorFolder = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
) -> None:
    """Score each row of a parallel table, to filter a corpus. Needs no server."""
    from twinserve_models.translation.languages.names import resolve_language
    from twinserve_models.translation.protection.glossary_table import (
        column_names,
        language_columns,
    )

    named = dict(entry.partition("=")[::2] for entry in flags.split_commas(column))
    if not all(named.values()) or len(named) == 1:
        raise InputError("Name two or more columns, as in --column en=source --column de=target.")
    models = flags.load(translator=translator, device=device, precision=precision)
    served = models.languages
    texts = read_rows(file, encoding, [*named.values()] or column_names(served))
    columns = {
        resolve_language(language, served, "column"): find_column(texts.table, [name])
        for language, name in named.items()
    } or language_columns(texts.table, served)
    source = resolve_language(source or next(iter(columns)), served, "source")
    if source not in columns:
        raise InputError(f"{file} has columns in {', '.join(columns)}, and none in {source}.")
    texts = replace(texts, column=columns.pop(source))
    if min_confidence:
        with_source = [row for row in texts.table.rows if texts.text_of(row).strip()]
        texts = replace(texts, table=replace(texts.table, rows=with_source))
    task = _ScoreTranslations(models, texts, source, columns, min_confidence)
    run_task(task, texts, out, choose_format(format, out, texts.format), bom=bom)


class _ScoreTranslations(Task):
    doing = "Scoring"

    def __init__(
        self, models: Twinserve, texts: Texts, source: str, columns: Mapping[str, int], least: float
    ) -> None:
        names = ("confidence", "logprob", "failed_checks")
        self.columns = [f"{language}_{name}" for language in columns for name in names]
        self._models = models
        self._source = source
        self._languages = list(columns)
        self._least = least
        self._candidates = [
            {tag: row.cells[column] for tag, column in columns.items() if row.cells[column].strip()}
            for row in texts.table.rows
            if texts.text_of(row).strip()
        ]

    def run(self, texts: Iterable[str]) -> Iterator[_Scores | TwinserveError]:
        pairs = (pair for pair in zip(texts, self._candidates, strict=True) if pair[1])
        scores = self._models.score_translations_many(pairs, source=self._source)
        return (next(scores) if candidates else {} for candidates in self._candidates)

    def rows(self, text: str, result: _Scores) -> list[list[object]]:
        row: list[object] = []
        for score in map(result.get, self._languages):
            if score is None:
                row += [None] * 3
            else:
                checks = " ".join(score.failed_checks) or None
                row += [round(score.confidence, 2), round(score.logprob, 2), checks]
        return [row] if self._passes(result) else []

    def lines(self, text: str, result: _Scores) -> list[str]:
        scores = (
            " ".join([language, f"{score.confidence:.2f}", *score.failed_checks])
            for language, score in result.items()
        )
        return ["  ".join(scores)] if self._passes(result) else []

    def _passes(self, result: _Scores) -> bool:
        return min((score.confidence for score in result.values()), default=0) >= self._least
