"""Remaking heads for another backbone, with no labelled data.

Eq. 12 and 13 meet the backbone in two linear layers only: one on its states and one on its
embeddings. So distilling a head is two regressions onto the teacher's outputs of those layers, on
text that the steered model samples. The rest of the head is copied.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from twinserve_models.data.features import Report, read_states
from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest
from twinserve_models.training.heads.trainer import fit_scales

__all__ = ["Adapted", "adapt_heads"]

_TEXT_TOKENS = 48
_TEXTS_AT_ONCE = 64
_HELD_OUT = 0.1
_RIDGE = 0.01  # per sample, on standardised inputs
_OPENINGS = ("", "The", "I", "It was", "We", "This", "She", "In", "A", "They said", "My", "When")


@dataclass(frozen=True)
class Adapted:
    heads: Sequence[GeminiHead]
    terms: str
    # For each attribute, the correlation of the new logits with the teacher's on held-out text.
    agreement: dict[str, float]


def adapt_heads(model: SteeredModel, texts: int, seed: int, report: Report) -> Adapted:
    """Native heads for every attribute that `model` gets from its guide."""
    backbone, guide = model.backbone, model.guide
    if guide is None:
        raise LoadError(
            f"There is nothing to adapt: {model.name} already has native heads, or does not share "
            "gpt2's vocabulary. `twinserve train heads` works for any backbone."
        )
    guided = [heads for heads in model.head_sets if heads.backbone.identity == guide.identity]
    teachers = [head for heads in guided for head in heads.heads]
    tokens = _sample(model, [label for t in teachers for label in t.labels], texts, seed, report)
    states = _states(backbone, tokens, report)
    guide_states = _states(guide, tokens, report)
    split = int(len(states) * (1 - _HELD_OUT))
    shared = min(backbone.vocabulary_size, guide.vocabulary_size)
    embeddings = backbone.embeddings[:shared].float()

    students, agreement = [], {}
    for teacher in teachers:
        student = GeminiHead(teacher.labels, backbone.width, teacher.width).requires_grad_(False)
        student.to(backbone.device)
        student.output, student.prefix_gates = teacher.output, teacher.prefix_gates
        fit_scales(student, states, embeddings)
        prefixes = teacher.encode_prefix(guide_states)
        _regress(student.shared, student.standardise(states[:split]), prefixes[:split])
        token_gates = teacher.encode_token(guide.embeddings[:shared])
        _regress(student.token_gates, student.standardise_embeddings(embeddings), token_gates)
        pair = [
            student.normal(student.encode_prefix(states[split:])),
            teacher.normal(prefixes[split:]),
        ]
        for label, logits in zip(teacher.labels, torch.stack(pair).unbind(2), strict=True):
            agreement[label] = float(logits.corrcoef()[0, 1])
        students.append(student)
    return Adapted(students, " ".join(heads.terms for heads in guided), agreement)


def _sample(
    model: SteeredModel, labels: Sequence[str], count: int, seed: int, report: Report
) -> list[list[int]]:
    """Steered texts, since those are what the new heads will have to read."""
    rng = random.Random(seed)
    requests = [
        GenerationRequest(
            prompt=rng.choice(_OPENINGS),
            attributes={labels[number % len(labels)]: rng.uniform(0.2, 1)},
            max_tokens=_TEXT_TOKENS,
            min_tokens=_TEXT_TOKENS,
            first_index=number,
            seed=seed,
            echo=True,
        )
        for number in range(count)
    ]
    texts: list[list[int]] = []
    for start in range(0, count, _TEXTS_AT_ONCE):
        results = model.generate(requests[start : start + _TEXTS_AT_ONCE])
        texts += [model.backbone.vocabulary.encode(result.choices[0].text) for result in results]
        report("Sampling texts", len(texts), count)
    return texts


def _states(backbone: Backbone, texts: Sequence[Sequence[int]], report: Report) -> Tensor:
    parts: list[Tensor] = []
    for states in read_states(backbone, texts):
        # Every text starts with the same state, which a few copies are enough to learn.
        parts.append(states[1:] if len(parts) % 16 else states)
        report(f"Reading with {backbone.name}", len(parts), len(texts))
    return torch.cat(parts)


def _regress(layer: nn.Linear, inputs: Tensor, targets: Tensor) -> None:
    """Set `layer` to the ridge regression from `inputs` [samples, in] to `targets`."""
    centred = inputs - inputs.mean(0)
    covariance = (centred.T @ centred).double() / len(inputs)
    covariance.diagonal().add_(_RIDGE)
    weight = torch.linalg.solve(covariance, (centred.T @ targets).double() / len(inputs)).T.float()
    layer.weight.copy_(weight)
    layer.bias.copy_(targets.mean(0) - weight @ inputs.mean(0))
