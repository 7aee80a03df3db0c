"""Training the head for `about`: Eq. 8, with a squared error in place of the cross-entropy."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.data.features import Features, Report
from twinserve_models.steering.heads.network import AboutHead
from twinserve_models.training.heads.trainer import fit_scales, schedule
from twinserve_models.training.loop import TrainingLoop

_EPOCHS = 6
_SAMPLE_TEXTS = 1000  # for means and spreads


@dataclass(frozen=True)
class AboutRecipe:
    width: int = 192
    steps: int = 1500
    batch_texts: int = 16
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    distillation_weight: float = 0.25
    # A token's target is the meaning of the text around it, which fades by these at each token.
    past: float = 0.92
    future: float = 0.85
    # The texts hold few of the vocabulary's words. So each step also teaches the faster head that
    # some drawn at random would take this share of a prefix's meaning.
    batch_words: int = 256
    word_share: float = 0.25
    seed: int = 0

    @classmethod
    def for_texts(cls, count: int, seed: int = 0) -> Self:
        return cls(steps=_EPOCHS * count // cls.batch_texts, seed=seed)


@dataclass(frozen=True)
class Lessons:
    texts: Sequence[Features]
    meanings: Tensor  # [texts, tokens, size]
    words: Tensor  # tokens
    word_inputs: Tensor  # [words, size]: the encoder's
    word_meanings: Tensor  # [words, size]


def train_about(
    lessons: Lessons,
    encoder: str,
    embeddings: Tensor,
    recipe: AboutRecipe,
    folder: Path,
    report: Report,
) -> AboutHead:
    """It resumes from `folder` if that holds this run."""
    device, texts = embeddings.device, lessons.texts
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        head = AboutHead(encoder, lessons.meanings.shape[2], embeddings.shape[1], recipe.width)
    sample = torch.cat([text.states[1:] for text in texts[:_SAMPLE_TEXTS]]).float()
    fit_scales(head, sample, embeddings)
    head.centre = lessons.word_meanings.mean(0)
    word_meanings = F.normalize(lessons.word_meanings - head.centre)
    inputs = lessons.word_inputs
    ridge = inputs.T @ inputs + 0.01 * torch.eye(inputs.shape[1])
    head.word_map = torch.linalg.solve(ridge, inputs.T @ word_meanings)
    head.to(device).output.weight.data.mul_(0.1)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay, fused=True)

    def train_step(step: int) -> None:
        rng = torch.Generator().manual_seed(recipe.seed * recipe.steps + step)
        chosen = torch.randint(len(texts), (recipe.batch_texts,), generator=rng)
        prefixes, normal, faster = _rate(head, [texts[n] for n in chosen], embeddings)
        targets = _targets(lessons.meanings[chosen], recipe).to(device)
        loss = _distance(normal, targets) + _distance(faster, targets)
        loss = loss + recipe.distillation_weight * _distance(normal, faster)
        if recipe.batch_words:
            places = torch.randint(normal[..., 0].numel(), (recipe.batch_words,), generator=rng)
            words = torch.randint(len(word_meanings), (recipe.batch_words,), generator=rng)
            gates = head.encode_token(embeddings[lessons.words[words]].float())
            before = normal.detach().flatten(0, 1)[places]
            wanted = before.lerp(word_meanings[words].to(device), recipe.word_share)
            loss = loss + _distance(head.faster(prefixes.flatten(0, 1)[places], gates), wanted)
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * schedule(step, recipe.steps)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        report("Training the head", step + 1, recipe.steps)

    name = repr((encoder, recipe, len(texts), texts[0].states[-1].tolist()))
    run = folder / f"run-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    if not TrainingLoop(run, head, [optimizer]).run(train_step, lambda at: at.step >= recipe.steps):
        raise KeyboardInterrupt
    head.eval().requires_grad_(False)
    fit_features(head, sample.to(device))
    return head


def fit_features(head: AboutHead, states: Tensor) -> None:
    """Make the head measure nearness to a description against that of states like these."""
    features = head.encode_prefix(states).relu().double()
    jitter = 1e-6 * torch.eye(head.width, device=states.device)  # a feature may always be 0
    head.feature_mean = features.mean(0).float()
    head.feature_root = torch.linalg.cholesky(features.T.cov() + jitter).float()


def agreement(
    head: AboutHead,
    texts: Sequence[Features],
    meanings: Tensor,
    embeddings: Tensor,
    recipe: AboutRecipe,
) -> tuple[float, float]:
    """The mean cosine of the normal and of the faster head's output with its target."""
    targets = _targets(meanings, recipe).to(embeddings.device)
    _, *outputs = _rate(head, texts, embeddings)
    normal, faster = (float(F.cosine_similarity(own, targets, dim=2).mean()) for own in outputs)
    return normal, faster


def _rate(
    head: AboutHead, texts: Sequence[Features], embeddings: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each token but the first: its encoded prefix, and the two heads' outputs."""
    prefixes = head.encode_prefix(torch.stack([t.states for t in texts]).to(head.state_mean))
    distinct, tokens = torch.stack([text.tokens[1:] for text in texts]).unique(return_inverse=True)
    gates = F.embedding(tokens.to(prefixes.device), head.encode_token(embeddings[distinct].float()))
    return prefixes[:, 1:], head.normal(prefixes[:, 1:]), head.faster(prefixes[:, :-1], gates)


def _targets(meanings: Tensor, recipe: AboutRecipe) -> Tensor:
    places = torch.arange(meanings.shape[1])
    ahead = places - places[:, None]
    weights = torch.where(ahead > 0, recipe.future, recipe.past) ** ahead.abs()
    return F.normalize(weights @ meanings.float(), dim=2)


def _distance(left: Tensor, right: Tensor) -> Tensor:
    return (left - right).square().sum(-1).mean()
