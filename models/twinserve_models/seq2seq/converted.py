"""A converted model's folder: CTranslate2's files, the tokenizers, and a manifest of the rest."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from twinserve_models.errors import LoadError
from twinserve_models.seq2seq.families import FAMILIES, Directions, Family

MANIFEST = "twinserve.json"
WEIGHTS = "model.bin"


@dataclass(frozen=True)
class Converted:
    family_name: str
    licence: str | None  # as its card gives it
    directions: Sequence[Directions]
    source_pieces: str  # the names of the tokenizers' files
    target_pieces: str
    positions: int  # the most tokens of an input, or of an output
    weight_bytes: int
    fingerprint: str

    @property
    def family(self) -> Family:
        return next(family for family in FAMILIES if family.name == self.family_name)

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Converted":
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            directions = [Directions(**each) for each in fields["directions"]]
            converted = cls(**fields | {"directions": directions})
            if (folder / WEIGHTS).stat().st_size != converted.weight_bytes:
                raise ValueError(f"{WEIGHTS} has changed its size")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise LoadError(
                f"The converted model in {folder} is damaged ({error}). Delete that folder, and "
                "it is converted again."
            ) from error
        return converted
