"""Options that the commands for training, adapting and evaluating share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinserve.settings import Settings
from twinserve_models.errors import DataError

if TYPE_CHECKING:
    from twinserve_models.steering.model import SteeredModel

Model = Annotated[str | None, typer.Option(help="By default the one that serve uses.")]
Revision = Annotated[str | None, typer.Option(help="Branch, tag or commit.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu or cuda[:N].")]
Precision = Annotated[str | None, typer.Option(help="As for serve.")]
Heads = Annotated[list[Path] | None, typer.Option(help="Your own heads, beside the bundled.")]
Out = Annotated[Path, typer.Option(help="Folder for the heads; serve it with --heads.")]
LabelledFile = Annotated[
    Path, typer.Argument(help="CSV, TSV, JSON Lines, xlsx, or a folder of label folders.")
]
Column = Annotated[str | None, typer.Option(help="Name, or number from 1.")]
Encoding = Annotated[str | None, typer.Option(help="If the guess is wrong: cp1252.")]


def check_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise DataError(f"{path} cannot be written. Name a file in a folder that exists.")


def load_model(settings: Settings, heads: list[Path] | None) -> "SteeredModel":
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.model import SteeredModel

    return SteeredModel.load(
        settings.model,
        revision=settings.revision,
        device=resolve_device(settings.device),
        precision=settings.precision,
        heads=heads or (),
    )
