"""`twinserve download`."""

from typing import Annotated

import typer

from twinserve.settings import read_settings


def command(
    model: Annotated[
        str | None, typer.Option(help="Hugging Face name; by default the one that serve uses.")
    ] = None,
    revision: Annotated[str | None, typer.Option(help="Branch, tag or commit.")] = None,
    device: Annotated[
        str | None, typer.Option(help="The one that serve will use, which need not be here.")
    ] = None,
) -> None:
    """Fetch all that `serve` needs, so that it can start offline."""
    import torch

    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.backbone.pretrained import default_model
    from twinserve_models.steering.model import download

    settings = read_settings(model=model, revision=revision, device=device)
    is_for_cuda = settings.device.strip().lower().startswith("cuda")
    target = torch.device("cuda") if is_for_cuda else resolve_device(settings.device)
    for name in download(settings.model or default_model(target), settings.revision):
        typer.echo(f"{name} is ready for offline use.")
