"""Texts about all sorts of things, which the backbone writes itself."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from twinserve_models.data.features import Features, Report
from twinserve_models.runtime.checkpoint import write_atomically
from twinserve_models.steering.backbone.attention import Rows
from twinserve_models.steering.backbone.backbone import Backbone

_TEXT_TOKENS = 36
_SHARD_TEXTS = 64
_TOP_K = 60
_PUSH = 1.1  # on a text's word, in nats, and as much again at each token until it is written


def write_pool(
    backbone: Backbone, words: Sequence[int], count: int, seed: int, folder: Path, report: Report
) -> list[Features]:
    """Each text is pushed to take in one of `words`, so that rare topics come up, and come up in
    mid-text as they do under steering. `folder` keeps the texts, so a rerun goes on from there."""
    folder.mkdir(parents=True, exist_ok=True)
    shuffled = random.Random(seed).sample(words, len(words))
    pool: list[Features] = []
    for start in range(0, count, _SHARD_TEXTS):
        path = folder / f"{backbone.identity}-{seed}-{start}.safetensors"
        if not path.exists():
            own = [shuffled[n % len(words)] for n in range(start, start + _SHARD_TEXTS)]
            shard = _write(backbone, own, torch.Generator().manual_seed(seed + start))
            write_atomically(path, safetensors.torch.save(shard))
        shard = safetensors.torch.load_file(path)
        pool += map(Features, shard["tokens"], shard["states"])
        report("Writing texts", min(len(pool), count), count)
    return pool[:count]


def _write(backbone: Backbone, words: list[int], generator: torch.Generator) -> dict[str, Tensor]:
    """A loop of its own, because a decoder does not give the states away."""
    lanes, length = np.arange(len(words)), 1 + _TEXT_TOKENS
    slots = np.arange(len(words) * length).reshape(-1, length)
    cache, wanted = backbone.new_cache(slots.size), torch.tensor(words)
    tokens = torch.full(slots.shape, backbone.vocabulary.start)
    states = torch.empty(*slots.shape, backbone.width, dtype=torch.float16)
    for position in range(length):
        rows = Rows(tokens[:, position].numpy().copy(), np.full_like(lanes, position), lanes, slots)
        states[:, position] = own = backbone.read(rows, cache)
        if position < _TEXT_TOKENS:
            logits = backbone.logits(own).cpu()
            logits[:, list(backbone.vocabulary.ends)] = -torch.inf
            logits[lanes, wanted] += _PUSH * position * (tokens != wanted[:, None]).all(1)
            scores, likeliest = logits.topk(_TOP_K)
            places = scores.softmax(1).multinomial(1, generator=generator)
            tokens[:, position + 1] = likeliest.gather(1, places)[:, 0]
    return {"tokens": tokens, "states": states}
