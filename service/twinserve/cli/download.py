"""`twinserve download`."""

import typer

from twinserve.cli.options import with_settings
from twinserve.settings import Settings


@with_settings("model", "revision", "device")
def command(settings: Settings) -> None:
    """Fetch all that `serve` needs, so that it can start offline. The device need not be here."""
    import torch

    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.backbone.pretrained import default_model
    from twinserve_models.steering.model import download

    is_for_cuda = settings.device.strip().lower().startswith("cuda")
    target = torch.device("cuda") if is_for_cuda else resolve_device(settings.device)
    for name in download(settings.model or default_model(target), settings.revision):
        typer.echo(f"{name} is ready for offline use.")
