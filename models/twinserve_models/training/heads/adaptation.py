"""Remaking heads for another backbone of the same vocabulary, with no labelled data.

Eq. 12 and 13 meet the backbone in two linear layers only: one on its states and one on its
embeddings. So distilling a head is two regressions onto the teacher's outputs of those layers, on
text that the steered guide samples. The rest of the head is copied.
"""

import copy
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.data.features import Report, read_states
from twinserve_models.data.generated import write_texts
from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import AboutHead, Discriminators, GeminiHead
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import ABOUT, GenerationRequest, steering_options
from twinserve_models.training.heads.trainer import fit_scales

_TEXT_TOKENS = 48
_HELD_OUT = 0.1
_RIDGE = 0.01  # per sample, on standardised inputs
OPENINGS = ("", "The", "I", "It was", "We", "This", "She", "In", "A", "They said", "My", "When")

HeadT = TypeVar("HeadT", bound=Discriminators)


@dataclass(frozen=True)
class Adapted:
    heads: Sequence[GeminiHead]
    about: AboutHead | None
    terms: str
    # For each attribute, the correlation of the new logits with the teacher's on held-out text.
    agreement: dict[str, float]


def adapt_heads(model: SteeredModel, texts: int, seed: int, report: Report) -> Adapted:
    """Native heads for every attribute that `model` gets from its guide."""
    backbone, guide = model.backbone, model.guide
    if guide is None:
        raise LoadError(f"There is nothing to adapt: {model.name} already has native heads.")
    guided = [heads for heads in model.head_sets if heads.backbone.identity == guide.identity]
    tokens = _sample(SteeredModel(guide, guided), texts, seed, report)
    states, guide_states = _states(backbone, tokens, report), _states(guide, tokens, report)
    split = int(len(states) * (1 - _HELD_OUT))
    shared = min(backbone.vocabulary_size, guide.vocabulary_size)
    embeddings = backbone.embeddings[:shared].float()
    agreement: dict[str, float] = {}

    def adapt(teacher: HeadT, labels: Sequence[str]) -> HeadT:
        prefixes = teacher.encode_prefix(guide_states[:split])
        token_gates = teacher.encode_token(guide.embeddings[:shared])
        student = regressed(teacher, states[:split], prefixes, embeddings, token_gates)
        agreement.update(
            agreement_of(student, states[split:], teacher, guide_states[split:], labels)
        )
        return student

    students = [adapt(head, head.labels) for heads in guided for head in heads.heads]
    about = next((adapt(heads.about, ["about"]) for heads in guided if heads.about), None)
    return Adapted(students, about, " ".join(heads.terms for heads in guided), agreement)


def regressed(
    teacher: HeadT, states: Tensor, prefixes: Tensor, embeddings: Tensor, token_gates: Tensor
) -> HeadT:
    """A copy that encodes `states` as `prefixes`, and `embeddings` as `token_gates`."""
    student = copy.deepcopy(teacher)
    fit_scales(student, states, embeddings)
    student.shared = _regress(student.standardise(states), prefixes)
    student.token_gates = _regress(student.standardise_embeddings(embeddings), token_gates)
    return student


def agreement_of(
    student: HeadT, states: Tensor, teacher: HeadT, teacher_states: Tensor, labels: Sequence[str]
) -> dict[str, float]:
    own = student.normal(student.encode_prefix(states))
    wanted = teacher.normal(teacher.encode_prefix(teacher_states))
    correlations = F.cosine_similarity(own - own.mean(0), wanted - wanted.mean(0), dim=0)
    return dict(zip(labels, correlations.view(len(labels), -1).mean(1).tolist(), strict=True))


def steered_request(
    name: str, tokens: int, number: int, seed: int, rng: random.Random
) -> GenerationRequest:
    return GenerationRequest(
        prompt=rng.choice(OPENINGS),
        **steering_options({name: rng.uniform(0.4, 1)}),
        max_tokens=tokens,
        min_tokens=tokens,
        first_index=number,
        seed=seed,
        echo=True,
    )


def _sample(model: SteeredModel, count: int, seed: int, report: Report) -> list[list[int]]:
    """Steered texts, since those are what the new heads will have to read."""
    rng, vocabulary = random.Random(seed), model.backbone.vocabulary
    subjects = [ABOUT + word for word in vocabulary.long_words()]
    # As many for `about` as for all attributes, because it has every subject to learn.
    turns = len(model.attributes) * (1 if model.load_encoder() else 2) or 1

    def request(number: int) -> GenerationRequest:
        names = model.attributes[number % turns :] or [rng.choice(subjects)]
        return steered_request(names[0], _TEXT_TOKENS, number, seed, rng)

    texts = write_texts(model, list(map(request, range(count))), report)
    return list(map(vocabulary.encode, texts))


def _states(backbone: Backbone, texts: Sequence[Sequence[int]], report: Report) -> Tensor:
    parts: list[Tensor] = []
    for states in read_states(backbone, texts):
        # Every text starts with the same state, which a few copies are enough to learn.
        parts.append(states[1:] if len(parts) % 16 else states)
        report(f"Reading with {backbone.name}", len(parts), len(texts))
    return torch.cat(parts)


def _regress(inputs: Tensor, targets: Tensor) -> nn.Linear:
    """The ridge regression from `inputs` [samples, in], stretched to the spread of `targets`.

    A regression shrinks what it is unsure of. Such a head would never find a text good enough, and
    would push on until that read badly.
    """
    centred = inputs - inputs.mean(0)
    covariance = (centred.T @ centred).double() / len(inputs)
    ridged = covariance + _RIDGE * torch.eye(len(covariance), device=inputs.device)
    weight = torch.linalg.solve(ridged, (centred.T @ targets).double() / len(inputs)).T
    spread = ((weight @ covariance) * weight).sum(1).sqrt().clamp(min=1e-12)
    weight = (weight * (targets.std(0) / spread)[:, None]).float()
    layer = nn.Linear(weight.shape[1], len(weight), device=inputs.device).requires_grad_(False)
    layer.load_state_dict({"weight": weight, "bias": targets.mean(0) - weight @ inputs.mean(0)})
    return layer
