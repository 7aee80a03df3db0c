"""From settings to models, for the server, the commands and the library. torch is imported late."""

from pathlib import Path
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
        heads=_head_folders(settings),
    )


def reload_heads(model: "SteeredModel", settings: Settings) -> "SteeredModel":
    return model.with_heads(_head_folders(settings))


def load_translator(settings: Settings) -> "Translator":
    from twinserve_models.kermit.translator import Translator
    from twinserve_models.runtime.devices import resolve_device

    device = resolve_device(settings.device)
    return Translator.load(settings.translator, device=device, precision=settings.precision)


def reload_glossary(translator: "Translator", settings: Settings) -> "Translator":
    from twinserve_models.translation.protection.glossary_table import read_glossary

    if settings.glossary is None:
        return translator
    return translator.with_glossary(read_glossary(settings.glossary, translator.languages))


def _head_folders(settings: Settings) -> list[Path]:
    """A folder that holds checkpoints stands for them all, so that a reload can find new ones."""
    from twinserve_models.runtime.checkpoint import MANIFEST

    folders: list[Path] = []
    for given in settings.heads:
        if given.is_dir() and not any(given.glob("[!.]*")):
            continue  # it holds none yet
        inner = sorted(manifest.parent for manifest in given.glob(f"[!.]*/{MANIFEST}"))
        folders += inner if inner and not (given / MANIFEST).exists() else [given]
    return folders
