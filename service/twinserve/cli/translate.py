"""`twinserve translate`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, get_args

import typer

from twinserve import InputError, TranslateOptions, TranslationResult, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.documents import find_document, translate_documents
from twinserve.cli.batch.reading import read_texts
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import SUFFIXES, Format, choose_format
from twinserve.cli.options import with_flags
from twinserve_models.files.documents.formats import SUFFIXES as DOCUMENT_SUFFIXES
from twinserve_models.files.documents.formats import check_format
from twinserve_models.files.documents.naming import LANGUAGE
from twinserve_models.files.documents.saving import spare_inputs
from twinserve_models.options import options_of
from twinserve_models.translation.requests import TranslationRequest

_TEXT_FORMATS = get_args(options_of(TranslationRequest)["format"].type)[1:]
_OWN_FLAGS = ["source", "targets", "glossary", "keep", "format"]
_NO_COLUMN_FOR = ["known", "partial", "n", "trace"]


@with_flags(TranslationRequest, without=_OWN_FLAGS + _NO_COLUMN_FOR)
def command(
    options: TranslateOptions,
    given: Annotated[
        str | None,
        typer.Argument(
            metavar="[TEXT|FILE]",
            help="A text; lines or a table of them (.txt .csv .tsv .jsonl .xlsx); a document "
            f"({' '.join(DOCUMENT_SUFFIXES)}), or a folder of them. - is standard input.",
        ),
    ] = None,
    source: Annotated[
        str, typer.Option("--source", "-s", help="A language, or auto to detect each text's.")
    ] = "auto",
    target: Annotated[
        list[str] | None,
        typer.Option("--target", "-t", help="As in de,fr. By default every other language."),
    ] = None,
    glossary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|TERM",
            help="A table with a column for each language, or as in de:dog=Vierbeiner. Repeatable.",
        ),
    ] = None,
    memory: Annotated[
        list[Path] | None,
        typer.Option(help="Reviewed translations to reuse: TMX, PO, XLIFF or a table. Repeatable."),
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(help="Leave untouched. Repeatable.")] = None,
    file: flags.File = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    out: Annotated[
        Path | None,
        flags.flag("Files", "Write here. For a document, {lang} is each target.", "--out", "-o"),
    ] = None,
    update: Annotated[
        bool, flags.flag("Files", "Edit a document's outputs where it has changed.", "--update")
    ] = False,
    overwrite: Annotated[
        bool, flags.flag("Files", "Replace an output though people have edited it.", "--overwrite")
    ] = False,
    check: Annotated[
        bool,
        flags.flag("Files", "Write nothing; fail if an output is behind or broken.", "--check"),
    ] = False,
    skip_keys: Annotated[
        list[str] | None,
        flags.flag("Files", "Keys to leave as they are. Repeatable.", metavar="PATTERN"),
    ] = None,
    report: Annotated[
        Path | None, flags.flag("Files", "List here all that needs a human in a document.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        flags.flag(
            "Files",
            f"Of the output ({', '.join(Format)}) or the texts ({', '.join(_TEXT_FORMATS)}).",
            "--format",
            metavar="NAME",
        ),
    ] = None,
    bom: flags.Bom = None,
    translator: flags.TranslatorFolder = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
) -> None:
    """Translate a text, a file of them, or a whole document. Needs no server."""
    format, text_format = _parse_formats(flags.split_commas(formats))
    tables, terms = _parse_glossary(glossary or ())
    inputs = [*tables, *(memory or ())]
    targets = flags.split_commas(target) or None
    options |= {"source": source, "targets": targets, "glossary": terms, "keep": keep or ()}

    def load() -> Twinserve:
        models = flags.load(translator=translator, device=device, precision=precision)
        for table in () if check else tables:
            models = models.with_glossary(table)
        return models.with_memory(*memory or ())

    wants_rows = bool(column or format or (out and out.suffix.lower() in SUFFIXES))
    names_document = out and (LANGUAGE in str(out) or (out.suffix == ".json" and not format))
    is_workbook = bool(out and out.suffix.lower() == ".xlsx" and not format)
    names_document = names_document or (is_workbook and not column)
    wants_files = bool(update or check or skip_keys or report or names_document)
    if path := find_document(given, file, encoding, wants_rows=wants_rows, wants_files=wants_files):
        if not path.is_dir():
            check_format(str(path))
        if column or format or bom:
            raise InputError(f"{path} stays in its format: leave out --column, --format and --bom.")
        options |= {"update": update, "overwrite": overwrite, "check": check, "encoding": encoding}
        options |= {"skip_keys": skip_keys or ()}
        translate_documents(load(), path, out, report, inputs, **options)
        return
    if update or check or skip_keys or report or LANGUAGE in str(out):
        raise InputError(
            "--update, --check, --skip-keys, --report and {lang} are for a document, like app.po."
        )
    texts = read_texts(
        given,
        file,
        column=column,
        usual_columns=["text"] if source == "auto" else ["text", source],
        encoding=encoding,
        is_one_text=text_format not in ("text", "icu"),
    )
    is_workbook &= bool(texts.path and texts.path.suffix.lower() == ".xlsx")
    format = None if is_workbook else choose_format(format, out, texts.format)
    task = _Translate(load(), options | {"format": text_format})
    if out:
        spare_inputs(out, filter(None, [texts.path, *inputs]), "--out")
    run_task(task, texts, out, format, bom=bom, is_recorded=True, overwrite=overwrite)


def _parse_formats(names: Iterable[str]) -> tuple[Format | None, str]:
    """The output's, and the texts' own."""
    format, text_format = None, "text"
    for name in names:
        if name in _TEXT_FORMATS:
            text_format = name
        elif name in list(Format):
            format = Format(name)
        else:
            choices = ", ".join([*Format, *_TEXT_FORMATS])
            raise typer.BadParameter(f"{name!r} is not one of {choices}.", param_hint="--format")
    return format, text_format


def _parse_glossary(entries: Iterable[str]) -> tuple[list[Path], dict[str, dict[str, str]]]:
    tables: list[Path] = []
    terms: dict[str, dict[str, str]] = {}
    for entry in entries:
        if match := re.fullmatch(r"([^:/\\]+):([^=]+)=(.+)", entry):
            language, term, words = (part.strip() for part in match.groups())
            terms.setdefault(language, {})[term] = words
        elif Path(entry).suffix:
            tables.append(Path(entry))
        else:
            raise InputError(f"Write --glossary {entry!r} as in de:dog=Vierbeiner, or terms.csv.")
    return tables, terms


class _Translate(Task):
    doing = "Translating"

    def __init__(self, models: Twinserve, options: TranslateOptions) -> None:
        self._models = models
        self._options = options
        # An empty text costs nothing, and comes back under the codes of all possible targets.
        self._targets = list(models.translate("", **options).translations)
        confidences = (f"{tag}_confidence" for tag in self._targets)
        self.columns = [*self._targets, *confidences, "source_language", "warnings"]

    def run(self, texts: Iterable[str]) -> Iterator[TranslationResult | TwinserveError]:
        return self._models.translate_many(texts, **self._options)

    def rows(self, text: str, result: TranslationResult) -> list[list[object]]:
        # A text's own language is missing from its translations when it was detected.
        found = [result.translations.get(tag) for tag in self._targets]
        texts = [text if each is None else each.text for each in found]
        confidences = [1.0 if each is None else round(each.confidence, 2) for each in found]
        return [[*texts, *confidences, result.source, " ".join(result.warnings) or None]]

    def lines(self, text: str, result: TranslationResult) -> list[str]:
        is_tagged = len(self._targets) > 1
        return [f"{tag}: " * is_tagged + each.text for tag, each in result.translations.items()]
