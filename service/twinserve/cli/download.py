"""`twinserve download`."""

import typer

from twinserve.cli.options import with_settings
from twinserve.settings import Settings
from twinserve_models.runtime.profiles import PROFILES, parse_device


@with_settings("only", "model", "revision", "translator", "device", "precision")
def command(settings: Settings) -> None:
    """Fetch and convert all that `serve` needs, so that it can start offline.

    The device need not be here.
    """
    names = _translators(settings) if settings.only != "generation" else []
    names += _backbone(settings) if settings.only != "translation" else []
    for name in names:
        typer.echo(f"{name} is ready for offline use.")


def _translators(settings: Settings) -> list[str]:
    from twinserve_models.routing.translators import download

    return download(settings.translator, settings.device, settings.precision)


def _backbone(settings: Settings) -> list[str]:
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.model import download

    kind = parse_device(settings.device)[0]
    default = PROFILES[resolve_device().type if kind == "auto" else kind].default_model
    return download(settings.model or default, settings.revision)
