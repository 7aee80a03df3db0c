"""Training one Gemini head on cached features (Eq. 5, 7 and 8)."""

import copy
import hashlib
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.data.features import Features, Report
from twinserve_models.steering.heads.network import Discriminators, GeminiHead
from twinserve_models.steering.heads.pooling import PEAK_OFFSET, PEAK_TOKENS
from twinserve_models.steering.requests import TOXIC
from twinserve_models.training.loop import TrainingLoop

_EPOCHS = 7
_MIN_STEPS = 300
_RANDOM_TOKENS = 8  # for each text of a batch
_NEUTRAL_WEIGHT = 1.0


@dataclass(frozen=True)
class HeadRecipe:
    width: int = 64
    steps: int = 1000
    batch_texts: int = 32
    window: int = 64  # of a longer text, a step sees this many consecutive tokens
    learning_rate: float = 1e-3
    weight_decay: float = 0.5
    # Eq. 8 has 1, which holds the normal head back: it then classifies and steers less well.
    distillation_weight: float = 0.25
    # Not in the paper. A small data set holds few of the vocabulary's words, and the faster head
    # would rate the others by chance. This teaches it that a word drawn at random changes nothing.
    indifference_weight: float = 0.0
    distil: bool = True  # False is the paper's ablation: the faster head learns from labels alone
    seed: int = 0

    @classmethod
    def for_texts(cls, count: int, seed: int = 0) -> Self:
        """For a few thousand texts or fewer, which are soon learnt by heart."""
        return cls(
            steps=max(_MIN_STEPS, _EPOCHS * count // cls.batch_texts),
            learning_rate=2e-3,
            distillation_weight=0.1,
            indifference_weight=0.5,
            seed=seed,
        )


def train_head(
    examples: Mapping[str, Sequence[Features]],
    embeddings: Tensor,
    recipe: HeadRecipe,
    folder: Path,
    report: Report,
    start: GeminiHead | None = None,
    neutral: Sequence[int] = (),
) -> GeminiHead:
    """Train a head for the labels of `examples`, resuming from `folder` if it holds this run.

    It goes on from `start`, if given. Steering learns neither to seek nor to shun `neutral` tokens.
    """
    groups = list(examples.values())
    head = copy.deepcopy(start) or _new_head(examples, embeddings, recipe)
    head.to(embeddings.device).requires_grad_()
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay, fused=True)

    def train_step(step: int) -> None:
        rng = random.Random(f"{recipe.seed}/{step}")
        # Labels take turns, so a rare one weighs as much as a common one.
        labels = [(step * recipe.batch_texts + i) % len(groups) for i in range(recipe.batch_texts)]
        windows = [_window(rng.choice(groups[label]), recipe.window, rng) for label in labels]
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * schedule(step, recipe.steps)
        optimizer.zero_grad()
        loss = gemini_loss(head, windows, labels, embeddings, recipe)
        if recipe.indifference_weight and recipe.distil:
            change = _change(head, windows, embeddings, range(len(embeddings)), rng)
            loss = loss + recipe.indifference_weight * change
        if neutral:
            loss = loss + _NEUTRAL_WEIGHT * _change(head, windows, embeddings, neutral, rng)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        report("Training heads", step + 1, recipe.steps)

    loop = TrainingLoop(folder / _run_name(examples, recipe), head, [optimizer])
    if not loop.run(train_step, lambda position: position.step >= recipe.steps):
        raise KeyboardInterrupt
    return head.eval().requires_grad_(False)


def gemini_loss(
    head: GeminiHead,
    texts: Sequence[Features],
    labels: Sequence[int],
    embeddings: Tensor,
    recipe: HeadRecipe,
) -> Tensor:
    """Eq. 8, averaged over texts and labels. A text's first token only serves as context."""
    device = embeddings.device
    lengths = torch.tensor([len(text.tokens) - 1 for text in texts], device=device)
    owner = torch.arange(len(texts), device=device).repeat_interleave(lengths)
    current = torch.arange(len(owner), device=device) + owner + 1
    prefixes = head.encode_prefix(torch.cat([text.states for text in texts]).to(device).float())
    distinct, tokens = (
        torch.cat([t.tokens[1:] for t in texts]).to(device).unique(return_inverse=True)
    )
    token_gates = head.encode_token(embeddings[distinct].float()).index_select(0, tokens)
    normal = head.normal(prefixes.index_select(0, current))
    faster = head.faster(prefixes.index_select(0, current - 1), token_gates)

    def mean_over_time(values: Tensor) -> Tensor:
        sums = values.new_zeros(len(texts), values.shape[1]).index_add(0, owner, values)
        return sums / lengths[:, None]

    targets = F.one_hot(torch.tensor(labels, device=device), len(head.labels)).float()
    average = mean_over_time((normal if recipe.distil else faster).sigmoid()).clamp(1e-6, 1 - 1e-6)
    loss = F.binary_cross_entropy(average, targets)
    if not recipe.distil:
        return loss
    if TOXIC in head.labels:  # it is scored by its peak, so that has to be right too
        column = head.labels.index(TOXIC)
        peaks = [
            F.avg_pool1d(logits[None], min(PEAK_TOKENS, len(logits)), stride=1).max()
            for logits in normal[:, column].split(lengths.tolist())
        ]
        scores = torch.stack(peaks) - PEAK_OFFSET
        loss = loss + F.binary_cross_entropy_with_logits(scores, targets[:, column])
    # The teacher is not detached: the two share layers, and their logits would grow without end.
    return loss + recipe.distillation_weight * mean_over_time((normal - faster).square()).mean()


def schedule(step: int, steps: int) -> float:
    """The share of the learning rate: a short warm-up, and half a cosine."""
    return min(1.0, (step + 1) / 30) * (1 + math.cos(math.pi * step / steps)) / 2


def fit_scales(head: Discriminators, states: Tensor, embeddings: Tensor) -> None:
    """Make the head standardise inputs like these; both are [samples, backbone_width]."""
    for name, values in (("state", states.float()), ("embedding", embeddings.float())):
        setattr(head, f"{name}_mean", values.mean(0))
        setattr(head, f"{name}_spread", values.std(0) + 1e-6)


def _new_head(
    examples: Mapping[str, Sequence[Features]], embeddings: Tensor, recipe: HeadRecipe
) -> GeminiHead:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        head = GeminiHead(list(examples), embeddings.shape[1], recipe.width)
    if len(examples) == 2:
        # Opposite rows get opposite gradients, so the two probabilities always add up to one.
        head.output.weight.data[1] = -head.output.weight.data[0]
    sample = [text.states[1:] for group in examples.values() for text in group[:500]]
    fit_scales(head, torch.cat(sample), embeddings)
    return head


def _change(
    head: GeminiHead,
    texts: Sequence[Features],
    embeddings: Tensor,
    among: Sequence[int],
    rng: random.Random,
) -> Tensor:
    """The squared change that tokens from `among` make to the logits of a prefix of each text."""
    states = torch.stack([text.states[rng.randrange(1, len(text.states))] for text in texts])
    prefixes = head.encode_prefix(states.to(embeddings.device).float())[:, None]
    tokens = rng.choices(among, k=len(texts) * _RANDOM_TOKENS)
    gates = head.encode_token(embeddings[tokens].float()).unflatten(0, (len(texts), -1))
    return (head.faster(prefixes, gates) - head.normal(prefixes)).square().mean()


def _window(text: Features, size: int, rng: random.Random) -> Features:
    start = rng.randrange(max(1, len(text.tokens) - size))
    part = slice(start, start + size + 1)
    return Features(text.tokens[part], text.states[part])


def _run_name(examples: Mapping[str, Sequence[Features]], recipe: HeadRecipe) -> str:
    """Other data, another backbone or another recipe must not resume this run."""
    digest = hashlib.sha256(repr((list(examples), recipe)).encode())
    for group in examples.values():
        for text in group:
            digest.update(text.states[-1].numpy().tobytes())
    return f"run-{digest.hexdigest()[:12]}"
