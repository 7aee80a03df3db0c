"""Heads on disk, with the backbone whose states they were trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from twinserve_models.errors import LoadError
from twinserve_models.runtime.checkpoint import in_int8, load_checkpoint, save_checkpoint
from twinserve_models.runtime.manifest import BUNDLED
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import Pretrained
from twinserve_models.steering.heads.network import AboutHead, Discriminators, GeminiHead

KIND = "heads"
ABOUT_HEAD = "`about`"  # as a message names it, and as no label can be called
BUNDLED_HEADS = BUNDLED / "gpt2-heads"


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
    about: AboutHead | None = None

    @property
    def labels(self) -> list[str]:
        return [label for head in self.heads for label in head.labels]

    @property
    def names(self) -> list[str]:
        return self.labels + [ABOUT_HEAD] * (self.about is not None)


def bundled_folders() -> list[Path]:
    """The first heads, then those that came later."""
    return sorted(BUNDLED.glob("gpt2-*"), key=lambda path: (path.name[-6:] != "-heads", path))


def save_heads(
    folder: Path,
    heads: Sequence[GeminiHead],
    backbone: Backbone,
    terms: str,
    about: AboutHead | None = None,
) -> None:
    config: dict[str, Any] = {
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
    if about is not None:
        config["about"] = {
            "encoder": about.encoder,
            "size": len(about.centre),
            "width": about.width,
        }
        for name, value in about.state_dict().items():
            key = f"about.{name}"
            tensors |= in_int8(key, value) if value.dim() == 2 else {key: value}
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
            _fill(head, checkpoint.tensors, str(number))
        about = None
        if "about" in config:
            about = AboutHead(backbone_width=config["backbone_width"], **config["about"])
            _fill(about, checkpoint.tensors, "about")
        backbone, terms = BackboneMark(**config["backbone"]), config["terms"]
    except (KeyError, TypeError, RuntimeError) as error:
        raise LoadError(
            f"{folder}: checkpoint.json does not describe its weights. Copy or train it again."
        ) from error
    return HeadSet(
        heads, backbone, terms, folder, checkpoint.format_version, checkpoint.fingerprint, about
    )


def _fill(head: Discriminators, tensors: Mapping[str, Tensor], prefix: str) -> None:
    head.load_state_dict({name: tensors[f"{prefix}.{name}"] for name in head.state_dict()})
    head.eval().requires_grad_(False)
