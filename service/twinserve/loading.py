"""From settings to models, for the server, the commands and the library. torch is imported late."""

from typing import TYPE_CHECKING

from twinserve.settings import Settings

if TYPE_CHECKING:
    from twinserve_models.kermit.translator import Translator
    from twinserve_models.steering.model import SteeredModel


def load_steering(settings: Settings) -> "SteeredModel":
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.model import SteeredModel

    return SteeredModel.load(
        settings.model,
        revision=settings.revision,
        device=resolve_device(settings.device),
        precision=settings.precision,
        heads=settings.heads,
    )


def load_translator(settings: Settings) -> "Translator":
    from twinserve_models.kermit.translator import Translator
    from twinserve_models.runtime.devices import resolve_device

    device = resolve_device(settings.device)
    return Translator.load(settings.translator, device=device, precision=settings.precision)
