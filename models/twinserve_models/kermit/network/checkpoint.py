"""A trained KERMIT with all that belongs to it, and its checkpoint."""

from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor

from twinserve_models.errors import LoadError
from twinserve_models.kermit.network.network import Network, NetworkShape
from twinserve_models.kermit.network.tags import Skill
from twinserve_models.kermit.network.vocabulary import Vocabulary
from twinserve_models.runtime.checkpoint import (
    in_int8,
    load_checkpoint,
    restored,
    save_checkpoint,
)
from twinserve_models.runtime.manifest import BUNDLED, FORMAT_VERSION
from twinserve_models.translation.protection.lexicon import Lexicon

BUNDLED_TRANSLATOR = BUNDLED / "translator"
KIND = "translator"
UNSAVED = "unsaved"
_INT8_WEIGHTS = 50_000  # smaller matrices save little, and the gap and case outputs are delicate


@dataclass
class Kermit:
    network: Network
    vocabulary: Vocabulary
    languages: list[str]
    lexicon: Lexicon
    # By language: a slot stays empty when its logit for that is above this.
    empty_thresholds: dict[str, float] = field(default_factory=dict)
    # Weights of the confidence features, for "translation" and for "score".
    confidence_weights: dict[str, dict[str, float]] = field(default_factory=dict)
    # Name, data terms and how long it was trained.
    about: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION
    fingerprint: str = UNSAVED
    # [languages, pieces]: what decoding takes off a piece's log-probability. Format 1 has none.
    foreignness: Tensor | None = None
    # Parallel decoding ends so many rounds after log2 of the source's length, if not before.
    spare_rounds: int | None = None
    # Times a finished sentence's mean slot state, they give a feature of its confidence.
    rating_weights: list[float] = field(default_factory=list)
    tags: dict[Skill, list[str]] = field(default_factory=dict)  # each with its languages

    def save(self, folder: Path, int8: bool = False) -> None:
        """Weights are stored in float16, or the large matrices in int8."""
        config = {
            "about": self.about,
            "languages": self.languages,
            "tags": self.tags,
            "shape": asdict(self.network.shape),
            "empty_thresholds": self.empty_thresholds,
            "spare_rounds": self.spare_rounds,
            "confidence_weights": self.confidence_weights,
            "rating_weights": self.rating_weights,
            "vocabulary": dict(self.vocabulary.scored_pieces),
            "lexicon": self.lexicon.to_json(),
            "name_pairs": ",".join(sorted(self.lexicon.name_pairs)),
        }
        tensors: dict[str, Tensor] = {}
        for name, value in self.network.state_dict().items():
            is_large = value.dim() == 2 and value.numel() >= _INT8_WEIGHTS
            tensors |= in_int8(name, value) if int8 and is_large else {name: value.half()}
        if self.foreignness is not None:
            tensors["foreignness"] = self.foreignness.half()
        save_checkpoint(folder, KIND, config, tensors)

    @classmethod
    def load(cls, folder: Path) -> "Kermit":
        checkpoint = load_checkpoint(folder, KIND)
        config = checkpoint.config
        try:
            vocabulary = Vocabulary(list(config["vocabulary"].items()))
            shape = NetworkShape(**config["shape"])
            tags = config.get("tags", {})
            build = partial(Network, shape, len(vocabulary), len(config["languages"]), bool(tags))
            foreignness = checkpoint.tensors.pop("foreignness", None)
            lexicon = Lexicon.from_json(config["lexicon"])
            lexicon.name_pairs = set(config.get("name_pairs", "").split(",")) - {""}
            return cls(
                network=restored(build, checkpoint.tensors).eval(),
                vocabulary=vocabulary,
                languages=config["languages"],
                lexicon=lexicon,
                empty_thresholds=config["empty_thresholds"],
                confidence_weights=config["confidence_weights"],
                about=config["about"],
                format_version=checkpoint.format_version,
                fingerprint=checkpoint.fingerprint,
                foreignness=foreignness,
                spare_rounds=config.get("spare_rounds"),
                rating_weights=config.get("rating_weights", []),
                tags=tags,
            )
        except (KeyError, TypeError, RuntimeError) as error:
            raise LoadError(
                f"The weights in {folder} do not match its manifest ({error}). "
                "Copy the checkpoint again, or retrain it."
            ) from error
