"""Every setting of a translator's training, and its TOML file."""

import math
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.kermit.network.network import NetworkShape

OBJECTIVES = ("bilingual", "multi_target", "multi_source", "joint")
_NEW_NETWORK = NetworkShape(sources_read_targets=False)


@dataclass(frozen=True)
class CorpusFiles:
    name: str
    files: list[str]
    weight: float = 1.0
    # Without validation files, a share of the rows is held out.
    validation: list[str] = field(default_factory=list)
    hold_out: bool = True
    joint: bool = True  # whether joint samples may be like its sentences
    interface: bool = False  # whether it holds apps' strings, which teach that tag
    anchor_weight: float = 0.0  # its weight in the anchor's text, if not `weight`


@dataclass(frozen=True)
class Recipe:
    name: str = "kermit"
    terms: str = "those of its training data"
    corpora: list[CorpusFiles] = field(default_factory=list)
    network: NetworkShape = _NEW_NETWORK
    pieces: int = 8000
    grow: bool = False  # a checkpoint to start from takes this network, and these pieces if more
    warm_start: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    objectives: dict[str, float] = field(
        default_factory=lambda: dict(zip(OBJECTIVES, (0.17, 0.7, 0.05, 0.08), strict=True))
    )
    # Of the examples, those sought out to teach the tags of formality and of counts.
    address_share: float = 0.0
    count_share: float = 0.0
    anchor_tokens: int = 0  # of a step, on a CPU: plain text, to be translated as at the start
    language_balance: float = 0.5
    first_language_as_source: float = 0.25  # on top of its even share
    tree_temperature: float = 1.0
    spare_rounds: int | None = None  # of decoding, beyond log2 of the source's length
    steps: int = 4000
    minutes: float = math.inf  # of training in one folder; the run ends with either budget
    warmup_steps: int = 40
    decay_share: float = 0.4  # of the budget, at the end, over which the rates fall to zero
    batch_tokens: int = 4096
    shortlist: int = 3000  # about how many other pieces a slot's own compete with, on a CPU
    dropout: float = 0.0
    matrix_rate: float = 0.01
    embedding_rate: float = 0.003
    weight_decay: float = 0.03
    validate_every: int = 500
    int8: bool = False  # of the checkpoint's large matrices
    seed: int = 0

    def __post_init__(self) -> None:
        if unknown := self.objectives.keys() - set(OBJECTIVES):
            raise ValueError(f"unknown objectives {sorted(unknown)}; use {', '.join(OBJECTIVES)}")
        if min(self.objectives.values(), default=0) < 0 or sum(self.objectives.values()) <= 0:
            raise ValueError("objectives need shares of at least 0, and one above")
        sizes = "pieces", "steps", "minutes", "batch_tokens", "shortlist", "validate_every"
        for name in (*sizes, "tree_temperature"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be above 0")
        if min([self.anchor_tokens, *(each.anchor_weight for each in self.corpora)]) < 0:
            raise ValueError("anchor_tokens and anchor_weight must be at least 0")
        if self.spare_rounds is not None and self.spare_rounds < 1:
            raise ValueError("spare_rounds must be at least 1")
        for name in ("dropout", "address_share", "count_share"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1")
        if self.network.width % (8 * self.network.heads):
            raise ValueError("network.width must be a multiple of 8 times network.heads")

    def share_left(self, step: int, seconds: float) -> float:
        return 1 - max(step / self.steps, seconds / 60 / self.minutes)

    def rate_scale(self, step: int, seconds: float, first_step: int) -> float:
        """Warm up from `first_step`, hold, then decay linearly to the end of the budget."""
        warmup = (step - first_step + 1) / max(1, self.warmup_steps)
        return min(1.0, warmup, self.share_left(step, seconds) / max(1e-9, self.decay_share))


def read_recipe(path: Path) -> Recipe:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        corpora = [CorpusFiles(**corpus) for corpus in values.pop("corpora", [])]
        network = replace(_NEW_NETWORK, **values.pop("network", {}))
        return Recipe(corpora=corpora, network=network, **values)
    except (OSError, ValueError, TypeError) as error:
        raise DataError(f"{path} is not a usable recipe: {error}") from error
