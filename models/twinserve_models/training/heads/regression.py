"""A first head for another backbone, from two regressions onto a teacher's.

Eq. 12 and 13 meet the backbone in two linear layers only: one on its states and one on its
embeddings. The rest of the head is copied.
"""

import copy
from collections.abc import Sequence
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.steering.heads.network import Discriminators
from twinserve_models.training.heads.trainer import fit_scales

_RIDGE = 0.01  # per sample, on standardised inputs

HeadT = TypeVar("HeadT", bound=Discriminators)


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
