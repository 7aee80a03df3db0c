"""The frozen backbone's states for a set of texts, computed once and kept on disk."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from twinserve_models.runtime.checkpoint import write_atomically
from twinserve_models.runtime.devices import profile
from twinserve_models.steering.backbone.backbone import Backbone

# Told the stage's name, how much of it is done, and how much there is.
Report = Callable[[str, int, int], None]

_SHARD_TEXTS = 100


@dataclass(frozen=True)
class Features:
    tokens: Tensor  # [length], the start-of-text token first
    states: Tensor  # [length, backbone_width], float16


def cached_features(
    backbone: Backbone, texts: Sequence[str], max_tokens: int, folder: Path, report: Report
) -> list[Features]:
    """Features of each text's first `max_tokens`.

    A shard is named after its backbone and tokens, so a rerun finds whatever it can use again.
    """
    folder.mkdir(parents=True, exist_ok=True)
    length = min(1 + max_tokens, backbone.context_length)
    features: list[Features] = []
    for start in range(0, len(texts), _SHARD_TEXTS):
        shard = [
            backbone.vocabulary.encode(t)[:length] for t in texts[start : start + _SHARD_TEXTS]
        ]
        name = hashlib.sha256(json.dumps([backbone.identity, shard]).encode()).hexdigest()[:16]
        path = folder / f"{name}.safetensors"
        if not path.exists():
            states = torch.cat([each.half().cpu() for each in read_states(backbone, shard)])
            write_atomically(path, safetensors.torch.save({"states": states}))
        stored = safetensors.torch.load_file(path)["states"].split([len(t) for t in shard])
        features += [Features(torch.tensor(t), s) for t, s in zip(shard, stored, strict=True)]
        report("Reading texts", len(features), len(texts))
    return features


def read_states(backbone: Backbone, texts: Sequence[Sequence[int]]) -> Iterator[Tensor]:
    """Each text's states [length, width], read in batches of a size that suits the device."""
    batch: list[Sequence[int]] = []
    for number, text in enumerate(texts, 1):
        batch.append(text)
        if sum(map(len, batch)) >= profile(backbone.device).feature_tokens or number == len(texts):
            yield from backbone.read_texts(batch)
            batch = []
