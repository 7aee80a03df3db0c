"""From settings to models, for the server, the commands and the library. torch is imported late."""

from pathlib import Path
from typing import TYPE_CHECKING

from twinserve.settings import Settings

if TYPE_CHECKING:
    from twinserve_models.routing.translators import Translators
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


def load_translator(settings: Settings) -> "Translators":
    """It reads what they can do. Their weights are loaded when they are first needed."""
    from twinserve_models.routing.translators import Translators

    return Translators.load(
        settings.translator,
        device=settings.device,
        precision=settings.precision,
        budget=settings.translator_bytes,
    )


def reload_glossary(translator: "Translators", settings: Settings) -> "Translators":
    from twinserve_models.translation.protection.glossary_table import read_glossary

    if settings.glossary is None:
        return translator
    return translator.with_glossary(read_glossary(settings.glossary, translator.languages))


def reload_memory(translator: "Translators", settings: Settings) -> "Translators":
    from twinserve_models.translation.memory import Memory

    return translator.with_memory(Memory(settings.memory).load())


def _head_folders(settings: Settings) -> list[Path]:
    """A folder that holds checkpoints stands for them all, so that a reload can find new ones."""
    from twinserve_models.runtime.manifest import MANIFEST

    folders: list[Path] = []
    for given in settings.heads:
        if given.is_dir() and not any(given.glob("[!.]*")):
            continue  # it holds none yet
        inner = sorted(manifest.parent for manifest in given.glob(f"[!.]*/{MANIFEST}"))
        folders += inner if inner and not (given / MANIFEST).exists() else [given]
    return folders
