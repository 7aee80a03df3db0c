"""`twinserve translate`."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from twinserve import InputError, TranslateOptions, TranslationResult, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.reading import read_texts
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import choose_format


def command(
    given: flags.Given = None,
    source: Annotated[
        str, typer.Option("--source", "-s", help="A language, or auto to detect each text's.")
    ] = "auto",
    target: Annotated[
        list[str] | None,
        typer.Option("--target", "-t", help="Repeatable. By default every other language."),
    ] = None,
    glossary: Annotated[
        list[str] | None,
        typer.Option(metavar="LANGUAGE:TERM=WORDS", help="As in de:dog=Vierbeiner. Repeatable."),
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(help="Leave untouched. Repeatable.")] = None,
    file: flags.File = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    out: flags.Out = None,
    format: flags.OutFormat = None,
    bom: flags.Bom = False,
    translator: flags.TranslatorFolder = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
) -> None:
    """Translate a text or a file of them. Needs no server."""
    usual_columns = ["text"] if source == "auto" else ["text", source]
    texts = read_texts(given, file, column=column, usual_columns=usual_columns, encoding=encoding)
    format = choose_format(format, out, texts.format)
    options = TranslateOptions(
        source=source,
        targets=flags.split_commas(target) or None,
        glossary=_parse_glossary(glossary or ()),
        keep=keep or (),
    )
    models = flags.load(translator=translator, device=device, precision=precision)
    run_task(_Translate(models, options), texts, out, format, bom=bom)


def _parse_glossary(entries: Iterable[str]) -> dict[str, dict[str, str]]:
    glossary: dict[str, dict[str, str]] = {}
    for entry in entries:
        if (match := re.fullmatch("([^:]+):([^=]+)=(.+)", entry)) is None:
            raise InputError(f"Write --glossary {entry!r} as in de:dog=Vierbeiner.")
        language, term, words = (part.strip() for part in match.groups())
        glossary.setdefault(language, {})[term] = words
    return glossary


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
