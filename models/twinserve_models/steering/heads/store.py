"""Heads on disk, with the backbone whose states they were trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from twinserve_models.errors import LoadError
from twinserve_models.runtime.checkpoint import BUNDLED, load_checkpoint, save_checkpoint
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import Pretrained
from twinserve_models.steering.heads.network import GeminiHead

__all__ = [
    "BUNDLED_HEADS",
    "BUNDLED_LARGE_HEADS",
    "BackboneMark",
    "HeadSet",
    "load_heads",
    "save_heads",
]

KIND = "heads"
BUNDLED_HEADS = BUNDLED / "gpt2-heads"
BUNDLED_LARGE_HEADS = BUNDLED / "gpt2-large-heads"


@dataclass(frozen=True)
class BackboneMark:
    """Enough of a backbone to recognise it."""

    name: str
    identity: str
    vocabulary: str

    @classmethod
    def of(cls, model: Backbone | Pretrained) -> Self:
        return cls(model.name, model.identity, model.vocabulary.identity)


@dataclass(frozen=True)
class HeadSet:
    heads: Sequence[GeminiHead]
    backbone: BackboneMark
    terms: str
    folder: Path
    format_version: int
    fingerprint: str

    @property
    def labels(self) -> list[str]:
        return [label for head in self.heads for label in head.labels]


def save_heads(folder: Path, heads: Sequence[GeminiHead], backbone: Backbone, terms: str) -> None:
    config = {
        "backbone": asdict(BackboneMark.of(backbone)),
        "backbone_width": backbone.width,
        "heads": [{"labels": head.labels, "width": head.width} for head in heads],
        "terms": terms,
    }
    tensors = {
        f"{number}.{name}": value.half() if value.dim() == 2 else value
        for number, head in enumerate(heads)
        for name, value in head.state_dict().items()
    }
    save_checkpoint(folder, KIND, config, tensors)


def load_heads(folder: Path) -> HeadSet:
    checkpoint = load_checkpoint(folder, KIND)
    config = checkpoint.config
    try:
        heads = [
            GeminiHead(head["labels"], config["backbone_width"], head["width"])
            for head in config["heads"]
        ]
        for number, head in enumerate(heads):
            head.load_state_dict(
                {k: checkpoint.tensors[f"{number}.{k}"] for k in head.state_dict()}
            )
            head.eval().requires_grad_(False)
        backbone, terms = BackboneMark(**config["backbone"]), config["terms"]
    except (KeyError, TypeError, RuntimeError) as error:
        raise LoadError(
            f"{folder}: checkpoint.json does not describe its weights. Copy or train it again."
        ) from error
    return HeadSet(
        heads, backbone, terms, folder, checkpoint.format_version, checkpoint.fingerprint
    )
