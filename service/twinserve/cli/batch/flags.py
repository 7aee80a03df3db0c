"""The flags that `generate`, `translate` and `score` have in common."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from twinserve import Twinserve
from twinserve.cli.batch.writing import Format
from twinserve.settings import read_settings


def flag(panel: str, description: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=description, rich_help_panel=panel, **more)


Given = Annotated[
    str | None,
    typer.Argument(
        metavar="[TEXT|FILE]",
        help="A text, or a .txt, .csv, .tsv, .json, .jsonl or .xlsx file. - is standard input.",
    ),
]
File = Annotated[Path | None, flag("Files", "Read this file, whatever its name.")]
Column = Annotated[str | None, flag("Files", "The column that holds the text.", metavar="NAME")]
Encoding = Annotated[str | None, flag("Files", "The input's, if it is guessed wrongly.")]
Out = Annotated[Path | None, flag("Files", "Write here, not to standard output.", "--out", "-o")]
OutFormat = Annotated[
    Format | None, flag("Files", "By default that of --out, else the input's.", "--format")
]
Bom = Annotated[
    bool | None,
    flag(
        "Files",
        "Start with the mark that tells Excel it is UTF-8. A table from Excel gets it by default.",
        "--bom/--no-bom",
    ),
]

Model = Annotated[str | None, flag("Model", "Hugging Face name or folder.")]
Revision = Annotated[str | None, flag("Model", "Branch, tag or commit.")]
Heads = Annotated[list[Path] | None, flag("Model", "Folder of more heads. Repeatable.")]
TranslatorFolder = Annotated[
    list[str] | None, flag("Model", "Hugging Face name or folder. Repeatable.", metavar="NAME")
]
Device = Annotated[str | None, flag("Model", "auto, cpu or cuda[:N].")]
Precision = Annotated[str | None, flag("Model", "auto, float32, bfloat16, float16 or int8.")]


def load(**flags: Any) -> Twinserve:
    """The models that `serve` would use, given the same flags and variables."""
    names = {"model", "revision", "device", "precision", "heads", "translator", "translator_bytes"}
    return Twinserve(**read_settings(**flags).model_dump(include=names))


def split_commas(values: Iterable[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]
