"""`twinserve translate` on a whole document: which files are one, and the closing report."""

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

from twinserve import TranslatedFile, Twinserve
from twinserve.cli.batch.writing import (
    Format,
    Output,
    choose_format,
    open_output,
    spell_cells,
    spell_record,
)
from twinserve.cli.progress_bars import stage_progress
from twinserve.library.documents import LANGUAGE
from twinserve_models.errors import DataError
from twinserve_models.files.documents.formats import (
    PROSE_SUFFIXES,
    SUFFIXES,
    UNSUPPORTED,
    translated_name,
)
from twinserve_models.files.documents.results import Kind
from twinserve_models.files.text import format_of, read_text

_SHOWN_FINDINGS = 15  # for each file
_REPORT_COLUMNS = ("file", "language", "line", "kind", "message", "text")


def find_document(
    given: str | None,
    file: Path | None,
    encoding: str | None,
    *,
    wants_rows: bool,
    wants_files: bool,
) -> Path | None:
    """None for a text, or for a file of texts. The flags decide about .txt and .json."""
    if (given is None) == (file is None) or given == "":
        return None
    path = file or Path(given or "")
    suffix, is_file = format_of(path), file is not None
    with suppress(OSError):  # too long for a name
        if path.is_dir() and (is_file or wants_files or str(given).endswith("/")):
            return path
        is_file |= path.is_file() or (suffix in SUFFIXES and str(given).split() == [given])
    if not is_file:
        return None
    if suffix == ".txt":
        return path if wants_files else None
    if suffix == ".json":
        return path if wants_files or not (wants_rows or _holds_rows(path, encoding)) else None
    return path if suffix in SUFFIXES or UNSUPPORTED.fullmatch(suffix) else None


def _holds_rows(path: Path, encoding: str | None) -> bool:
    """An array of objects, JSON Lines, or a single line with the column `text`."""
    first, _, rest = read_text(path, encoding or "latin-1").strip().partition("\n")
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(first), dict):
            return bool(rest) or "text" in record
    return f"{first}{rest[:100]}".replace(" ", "").replace("\t", "").startswith("[{")


def translate_documents(
    models: Twinserve, path: Path, out: Path | None, report: Path | None, **options: Any
) -> None:
    """With no `out`, one target goes to standard output, and several beside the document."""
    if out is None and (options["update"] or len(options["targets"] or ()) != 1):
        out = path.with_name(translated_name(path.name, LANGUAGE))
        _spare_existing(out, options["targets"] or models.languages, options["update"])
    work = [(path, out)]
    if out and path.is_dir():
        pages = _pages(path, out, [*models.languages, *(options["targets"] or ())])
        work = [(page, out / page.relative_to(path)) for page in pages]
    if report and any(report.resolve() == source.resolve() for source, _ in work):
        raise DataError(f"{report} is the input. Give --report another name.")
    format, failures = choose_format(None, report, Format.CSV), 0
    with open_output(report) if report else nullcontext() as table:
        if table and format is not Format.JSONL:
            table.write(spell_cells(_REPORT_COLUMNS, format))
        for source, pattern in work:
            try:
                files = _translate(models, source, pattern, options)
            except DataError as error:
                if source == path:
                    raise
                failures += 1
                print(error, file=sys.stderr)
                continue
            for file in files:
                if table:
                    table.write("".join(_report_rows(file, source, format)))
                if pattern is None:
                    Output(sys.stdout.buffer, "Standard output").write(file.content.decode())
                print(*_summary(file, source, is_reported=bool(report)), sep="\n", file=sys.stderr)
    if failures:
        raise DataError(f"{failures:,} of {len(work):,} files failed. All the others were written.")


def _translate(
    models: Twinserve, path: Path, out: Path | None, options: Mapping[str, Any]
) -> Iterable[TranslatedFile]:
    if not sys.stderr.isatty():
        return models.translate_file(path, out, **options).values()
    with stage_progress() as bar:
        on_progress = partial(bar, "Translating")
        return models.translate_file(path, out, on_progress=on_progress, **options).values()


def _pages(folder: Path, out: Path, languages: Iterable[str]) -> list[Path]:
    """Not its JSON or YAML, which are mostly settings, nor the translations that it holds."""
    outputs = {Path(str(out).replace(LANGUAGE, language)).resolve() for language in languages}
    outputs -= {folder.resolve(), *folder.resolve().parents}
    pages = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in PROSE_SUFFIXES and path.is_file()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        if outputs.isdisjoint(path.resolve().parents)
    ]
    if not pages:
        raise DataError(f"{folder} has no {' '.join(PROSE_SUFFIXES)} files. Name a file.")
    return pages


def _spare_existing(pattern: Path, languages: Collection[str], update: bool) -> None:
    """Names that the user did not choose may be those of people's work."""
    for language in () if update else languages:
        if (path := Path(str(pattern).replace(LANGUAGE, language))).exists():
            raise DataError(f"{path} exists. Give --update to keep its translations, or --out.")


def _summary(file: TranslatedFile, source: Path, is_reported: bool) -> Iterator[str]:
    kept = f", {file.kept:,} kept" * bool(file.kept)
    review = f"{len(file.findings):,} to review" if file.findings else "nothing to review"
    yield f"{file.path or file.language}: {file.translated:,} translated{kept}, {review}"
    gravest = sorted(file.findings, key=lambda finding: get_args(Kind).index(finding.kind))
    for finding in gravest[:_SHOWN_FINDINGS]:
        where = f"{source}:{finding.line}: " * bool(finding.line)
        yield f"  {where}{finding.message}" + f": {finding.text}" * bool(finding.text)
    if more := len(gravest[_SHOWN_FINDINGS:]):
        yield f"  and {more:,} more" + ". --report FILE lists them all" * (not is_reported)


def _report_rows(file: TranslatedFile, source: Path, format: Format) -> Iterator[str]:
    for finding in file.findings:
        row = str(source), file.language, finding.line, finding.kind, finding.message, finding.text
        record = dict(zip(_REPORT_COLUMNS, row, strict=True))
        yield spell_record(record) if format is Format.JSONL else spell_cells(row, format)
