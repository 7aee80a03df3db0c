"""`twinserve translate` on a whole document: which files are one, and the closing report."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from twinserve import TranslatedFile, Twinserve
from twinserve.cli.batch.copies import copy_files
from twinserve.cli.batch.folders import Folder, files_in
from twinserve.cli.batch.writing import (
    Format,
    Output,
    choose_format,
    open_output,
    spell_cells,
    spell_record,
)
from twinserve_models.errors import DataError
from twinserve_models.files.documents.formats import (
    ARCHIVE_SUFFIXES,
    PROSE_SUFFIXES,
    SUFFIXES,
    UNSUPPORTED,
)
from twinserve_models.files.documents.naming import languages_in, path_in, usual_pattern
from twinserve_models.files.documents.results import Kind, excerpt
from twinserve_models.files.documents.saving import spare_inputs
from twinserve_models.files.documents.updates.record import record_path
from twinserve_models.files.text import format_of, read_text
from twinserve_models.translation.file_addresses import RelatedFiles

_SHOWN_FINDINGS = 15  # for each file
_MAY_HOLD_PROSE = re.compile(
    r"\.(json|ya?ml|txt|rst|adoc|org|tex|ipynb|qmd|rmd|pdf|docx?|xlsx|pptx?|od[tps]|pages)"
)
_REPORT_COLUMNS = ("file", "language", "line", "kind", "message", "text")


def find_document(
    given: str | None,
    file: Path | None,
    encoding: str | None,
    *,
    wants_rows: bool,
    wants_files: bool,
) -> Path | None:
    """None for a text, or for a file of texts. The flags decide about .txt, .xlsx and .json."""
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
    if suffix in (".txt", ".xlsx"):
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
    models: Twinserve,
    path: Path,
    out: Path | None,
    report: Path | None,
    inputs: Sequence[Path],
    **options: Any,
) -> None:
    """With no `out`, one target goes to standard output, and several beside the document."""
    targets, is_check = options["targets"] or [], options["check"]
    work: Sequence[tuple[Path, Path | None]] = [(path, out)]
    folder, languages = Folder(), set[str]()
    is_binary = format_of(path) in ARCHIVE_SUFFIXES
    format, failures, faults = choose_format(None, report, Format.CSV), 0, 0
    if path.is_dir():
        spared = [*inputs, report] if report and _is_free_for(report, format) else inputs
        folder = files_in(path, out, options["source"], targets, spared)
        work, options["linked"] = folder.work, folder.linked_anchors()
        options["related"] = RelatedFiles(work) if options["update"] else None
        if is_check and not targets:  # so that a file which one language lacks is missed
            found = {tag for _, pattern in work for tag in languages_in(str(pattern))}
            own = {tag for tag in found if path_in(str(work[0][1]), tag) == work[0][0]}
            options["targets"] = sorted(found - own)
    elif out is None and (options["update"] or is_check or len(targets) != 1 or is_binary):
        work = [(path, usual_pattern(path))]
    if report:
        copies = [(each, (out or path) / each.relative_to(path)) for each in folder.copied]
        _check_report(
            report, [*inputs, *_files_of([*work, *copies], targets)], format, options["overwrite"]
        )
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
            for file in files if source == path else map(_without_unused_terms, files):
                languages.add(file.language)
                faults += is_check and bool(file.findings)
                if table:
                    table.write("".join(_report_rows(file, source, format)))
                if pattern is None:
                    Output(sys.stdout.buffer, "Standard output").write(file.content)
                heading = _verdict(file) if is_check else _counts(file)
                print(heading, *_findings(file, source, bool(report)), sep="\n", file=sys.stderr)
    for language in sorted(languages) if folder.copied else ():
        faults += _copy(folder.copied, path, path_in(str(out), language), is_check)
    if not is_check:
        unread = (each for each in folder.copied if _MAY_HOLD_PROSE.fullmatch(each.suffix.lower()))
        _name("Copied, and not translated", list(unread))
        _name("Skipped", folder.skipped)
    if failures:
        done = "checked" if is_check else "written"
        raise DataError(f"{failures:,} of {len(work):,} files failed. All the others were {done}.")
    if faults:
        raise DataError(
            f"{faults:,} {'file needs' if faults == 1 else 'files need'} work. --update fills in "
            "what is missing or has changed; what is broken or marked for review needs a person."
        )


def _translate(
    models: Twinserve, path: Path, out: Path | None, options: Mapping[str, Any]
) -> Iterable[TranslatedFile]:
    if not sys.stderr.isatty() or options["check"]:
        return models.translate_file(path, out, **options).values()
    from twinserve.cli.progress_bars import stage_progress

    with stage_progress() as bar:
        on_progress = partial(bar, "Translating")
        return models.translate_file(path, out, on_progress=on_progress, **options).values()


def _without_unused_terms(file: TranslatedFile) -> TranslatedFile:
    """A folder's glossary is for all its files, so each of them lacks most terms."""
    return replace(file, findings=[each for each in file.findings if each.kind != "glossary"])


def _copy(files: Sequence[Path], source: Path, out: Path, is_check: bool) -> int:
    """Gives the number of copies that a check finds fault with."""
    copies = copy_files(files, source, out, is_check)
    if is_check:
        _name("Missing, or behind their source", copies.behind)
        return len(copies.behind)
    print(f"{out}: {len(copies.behind):,} of {len(files):,} other files copied", file=sys.stderr)
    _name("Kept, though they differ from their source", copies.kept)
    return 0


def _name(what: str, paths: Sequence[Path]) -> None:
    if paths:
        names = ", ".join("".join(filter(str.isprintable, str(path))) for path in paths)
        print(f"{what}: {names}", file=sys.stderr)


def _files_of(work: Iterable[tuple[Path, Path | None]], targets: Sequence[str]) -> Iterator[Path]:
    for source, pattern in work:
        yield source
        for language in [*targets, *languages_in(str(pattern)), ""] if pattern else ():
            output = path_in(str(pattern), language or "und")
            yield from (output, record_path(output))


def _check_report(report: Path, files: Iterable[Path], format: Format, may_replace: bool) -> None:
    """An earlier report may be replaced, and no other file."""
    spare_inputs(report, files, "--report")
    if not (may_replace or _is_free_for(report, format)):
        raise DataError(f"{report} exists, and is no report. Name another, or give --overwrite.")


def _is_free_for(report: Path, format: Format) -> bool:
    text = read_text(report, "latin-1").strip() if report.is_file() else ""
    start = '{"file": ' if format is Format.JSONL else spell_cells(_REPORT_COLUMNS, format)
    return not text or f"{text}\n".startswith(start)


def _label(file: TranslatedFile) -> str:
    holds_all_languages = file.path and file.path.suffix == ".xcstrings"
    return (
        f"{file.path} ({file.language})" if holds_all_languages else str(file.path or file.language)
    )


def _counts(file: TranslatedFile) -> str:
    recalled = f", {file.from_memory:,} from memory" * bool(file.from_memory)
    kept = f", {file.kept:,} kept" * bool(file.kept)
    review = f"{len(file.findings):,} to review" if file.findings else "nothing to review"
    return f"{_label(file)}: {file.translated:,} translated{recalled}{kept}, {review}"


def _verdict(file: TranslatedFile) -> str:
    counts = Counter(finding.kind for finding in file.findings)
    faults = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    page = file.path if file.path and format_of(file.path) in PROSE_SUFFIXES else None
    is_blind = page and file.content and not record_path(page).exists()
    caveat = ", by its structure alone, as it has no record" * bool(is_blind)
    return f"{_label(file)}: {faults or 'up to date'}{caveat}"


def _findings(file: TranslatedFile, source: Path, is_reported: bool) -> Iterator[str]:
    gravest = sorted(file.findings, key=lambda finding: get_args(Kind).index(finding.kind))
    for finding in gravest[:_SHOWN_FINDINGS]:
        where = f"{source}:{finding.line}: " * bool(finding.line)
        message = "".join(filter(str.isprintable, finding.message))
        yield f"  {where}{message}" + f": {excerpt(finding.text)}" * bool(finding.text)
    if more := len(gravest[_SHOWN_FINDINGS:]):
        yield f"  and {more:,} more" + ". --report FILE lists them all" * (not is_reported)


def _report_rows(file: TranslatedFile, source: Path, format: Format) -> Iterator[str]:
    for finding in file.findings:
        row = str(source), file.language, finding.line, finding.kind, finding.message, finding.text
        record = dict(zip(_REPORT_COLUMNS, row, strict=True))
        yield spell_record(record) if format is Format.JSONL else spell_cells(row, format)
