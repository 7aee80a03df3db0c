"""`twinserve download`."""

from typing import Annotated

import typer

from twinserve.settings import read_settings


def command(
    model: Annotated[
        str | None, typer.Option(help="Hugging Face name; by default the one that serve uses.")
    ] = None,
    revision: Annotated[str | None, typer.Option(help="Branch, tag or commit.")] = None,
) -> None:
    """Fetch all that `serve` needs, so that it can start offline."""
    from twinserve_models.steering.model import download

    settings = read_settings(model=model, revision=revision)
    for name in download(settings.model, settings.revision):
        typer.echo(f"{name} is ready for offline use.")
