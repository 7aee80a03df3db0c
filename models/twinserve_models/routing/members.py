"""A translator among others. What it can do is known before it is loaded."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from twinserve_models.errors import LoadError
from twinserve_models.kermit.network.tags import controls_with
from twinserve_models.runtime.manifest import read_manifest
from twinserve_models.translation.traits import Control

if TYPE_CHECKING:
    from twinserve_models.kermit.translator import Translator as KermitTranslator
    from twinserve_models.seq2seq.residence import Residence
    from twinserve_models.seq2seq.translator import Translator as HubTranslator
    from twinserve_models.translation.protection.lexicon import Lexicon
    from twinserve_models.translation.sentences.detection import Detector


TranslatorT = TypeVar("TranslatorT", bound="KermitTranslator | HubTranslator", covariant=True)


class _Member(ABC, Generic[TranslatorT]):
    name: str
    family: str
    licence: str | None
    identity: str  # changes with its weights
    controls: Set[Control]
    formality: Sequence[str] = ()  # the languages in which it follows that option
    # Each of a group's sources goes into each of its targets.
    groups: Sequence[tuple[Sequence[str], Sequence[str]]]

    def __init__(self) -> None:
        self.languages = tuple(
            dict.fromkeys(tag for group in self.groups for side in group for tag in side)
        )
        self.pairs: Mapping[str, Set[str]] = {
            source: written
            for sources, targets in self.groups
            for written in [frozenset(targets)]
            for source in sources
        }
        self._lock = threading.Lock()
        self._opened: TranslatorT | None = None

    @property
    def is_loaded(self) -> bool:
        return self._opened is not None

    def open(self, detector: "Detector | None" = None) -> TranslatorT:
        """The first call makes it, and the later ones give the same."""
        with self._lock:
            self._opened = self._opened or self._make(detector)
            return self._opened

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "family": self.family,
            "licence": self.licence,
            "pairs": [{"sources": list(s), "targets": list(t)} for s, t in self.groups],
            "controls": sorted(self.controls),
            "formality": list(self.formality),
            "loaded": self.is_loaded,
        }

    @abstractmethod
    def _make(self, detector: "Detector | None") -> TranslatorT: ...


class KermitMember(_Member["KermitTranslator"]):
    family = "KERMIT"

    def __init__(self, folder: Path, device: str, precision: str) -> None:
        self._folder, self._device, self._precision = folder, device, precision
        manifest = read_manifest(folder, "translator")
        self._config = config = manifest["config"]
        if not {"about", "languages", "lexicon"} <= config.keys():
            raise LoadError(f"The manifest in {folder} is incomplete. Copy the checkpoint again.")
        self.name, self.licence = (
            config["about"].get("name", "kermit"),
            config["about"].get("terms"),
        )
        self.identity = f"{manifest['sha256']} {precision}"
        self.groups = [(config["languages"], config["languages"])]
        tags = config.get("tags", {})
        self.controls, self.formality = controls_with(tags), tags.get("formality", [])
        super().__init__()
        self.trained = set(config["about"].get("trained_languages", self.languages))

    def leave_forgotten_to(self, other: "KermitMember") -> None:
        """A fine-tune forgets the languages that its files lack, and writes another instead."""
        kept = [tag for tag in self.languages if tag in self.trained or tag not in other.languages]
        self.groups, self.pairs = [(kept, kept)], dict.fromkeys(kept, frozenset(kept))

    def lexicon(self) -> "Lexicon":
        from twinserve_models.translation.protection.lexicon import Lexicon

        return Lexicon.from_json(self._config["lexicon"])

    def _make(self, detector: "Detector | None") -> "KermitTranslator":
        from twinserve_models.kermit.translator import Translator
        from twinserve_models.runtime.devices import resolve_device

        device = resolve_device(self._device)
        return Translator.load(
            self._folder, device=device, precision=self._precision, detector=detector
        )


class HubMember(_Member["HubTranslator"]):
    def __init__(self, name: str, residence: "Residence") -> None:
        from twinserve_models.seq2seq.network import Seq2SeqNetwork

        self._network = network = Seq2SeqNetwork(name, residence)
        self.name, self.identity = network.name, network.fingerprint
        self.family, self.licence = network.converted.family_name, network.converted.licence
        self.controls = network.traits.controls
        self.groups = [(list(d.sources), list(d.targets)) for d in network.converted.directions]
        super().__init__()

    @property
    def is_loaded(self) -> bool:
        return self._network.residence.holds(self._network.weights)

    def _make(self, detector: "Detector | None") -> "HubTranslator":
        from twinserve_models.seq2seq.translator import Translator

        return Translator(self._network, detector)


Member = KermitMember | HubMember
