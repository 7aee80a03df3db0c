"""Every setting of a translator's training, and its TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.kermit.network.network import NetworkShape

OBJECTIVES = ("bilingual", "multi_target", "multi_source", "joint")


@dataclass(frozen=True)
class CorpusFiles:
    name: str
    files: list[str]
    weight: float = 1.0
    # Without validation files, a share of the rows is held out.
    validation: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    name: str = "kermit"
    terms: str = "those of its training data"
    corpora: list[CorpusFiles] = field(default_factory=list)
    network: NetworkShape = field(default_factory=NetworkShape)
    pieces: int = 8000
    warm_start: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    objectives: dict[str, float] = field(
        default_factory=lambda: dict(zip(OBJECTIVES, (0.17, 0.7, 0.05, 0.08), strict=True))
    )
    language_balance: float = 0.5
    first_language_as_source: float = 0.25  # on top of its even share
    tree_temperature: float = 1.0
    steps: int = 4000
    warmup_steps: int = 40
    decay_share: float = 0.4  # of the steps, at the end, over which the rates fall to zero
    batch_tokens: int = 4096
    matrix_rate: float = 0.01
    embedding_rate: float = 0.003
    weight_decay: float = 0.03
    validate_every: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        if unknown := self.objectives.keys() - set(OBJECTIVES):
            raise ValueError(f"unknown objectives {sorted(unknown)}; use {', '.join(OBJECTIVES)}")
        if min(self.objectives.values(), default=0) < 0 or sum(self.objectives.values()) <= 0:
            raise ValueError("objectives need shares of at least 0, and one above")
        for name in ("pieces", "steps", "batch_tokens", "validate_every", "tree_temperature"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be above 0")
        if self.network.width % (8 * self.network.heads):
            raise ValueError("network.width must be a multiple of 8 times network.heads")

    def rate_scale(self, step: int, first_step: int = 0) -> float:
        """Warm up from `first_step`, hold, then decay linearly to the last step."""
        warmup = (step - first_step + 1) / max(1, self.warmup_steps)
        return min(1.0, warmup, (self.steps - step) / max(1.0, self.decay_share * self.steps))


def read_recipe(path: Path) -> Recipe:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        corpora = [CorpusFiles(**corpus) for corpus in values.pop("corpora", [])]
        return Recipe(corpora=corpora, network=NetworkShape(**values.pop("network", {})), **values)
    except (OSError, ValueError, TypeError) as error:
        raise DataError(f"{path} is not a usable recipe: {error}") from error
