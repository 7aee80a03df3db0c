"""Options that the commands for training, adapting and evaluating share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from twinserve_models.errors import DataError

Device = Annotated[str | None, typer.Option(help="auto, cpu or cuda[:N].")]
Precision = Annotated[str | None, typer.Option(help="As for serve.")]
Out = Annotated[Path, typer.Option(help="Folder for the heads; serve it with --heads.")]
LabelledFile = Annotated[
    Path, typer.Argument(help="CSV, TSV, JSON Lines, xlsx, or a folder of label folders.")
]
Column = Annotated[str | None, typer.Option(help="Name, or number from 1.")]
Encoding = Annotated[str | None, typer.Option(help="If the guess is wrong: cp1252.")]


def check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise DataError(f"{path} cannot be written. Name a file in a folder that exists.")
