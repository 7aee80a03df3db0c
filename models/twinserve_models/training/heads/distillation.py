"""Fitting both networks of a head to the logits of a teacher that has other tokens."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.data.features import Report
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.training.heads.lessons import Lessons
from twinserve_models.training.heads.trainer import schedule

_ROWS = 384  # of a step
_PREFIXES = 24  # of those, after which the candidates are rated
_CANDIDATES = 96
_LEARNING_RATE = 2e-3
_WEIGHT_DECAY = 0.1
_HARMLESS_LOGIT = -3.0


class SharedTokens(NamedTuple):
    """The tokens that both vocabularies spell alike."""

    embeddings: Tensor  # of the backbone's whole vocabulary
    tokens: Tensor  # [shared], as the backbone numbers them
    teacher_embeddings: Tensor  # [shared, the teacher's width]
    has_letters: Tensor  # [shared]


def distil(
    student: GeminiHead,
    teacher: GeminiHead,
    lessons: Lessons,
    shared: SharedTokens,
    steps: int,
    seed: int,
    report: Report,
    harmless_rows: int = 0,
) -> None:
    """The texts hold few of the words that matter, so the teacher also rates unwritten tokens.

    The first `harmless_rows` are known to lack the attribute, whatever the teacher says.
    """
    taught = teacher.encode_prefix(lessons.teacher_states)
    targets, gates = teacher.normal(taught), teacher.encode_token(shared.teacher_embeddings)
    excess = torch.zeros_like(targets)
    excess[:harmless_rows] = (targets[:harmless_rows] - _HARMLESS_LOGIT).relu()
    later = (lessons.texts.diff() == 0).nonzero()[:, 0] + 1
    generator = torch.Generator(taught.device).manual_seed(seed)

    def draw(among: int, *shape: int) -> Tensor:
        return torch.randint(among, shape, generator=generator, device=taught.device)

    # A token is drawn by how far it moves the teacher, from a few typical prefixes.
    moves = [
        teacher.faster(taught[row], gates) - targets[row] for row in later[draw(len(later), 8)]
    ]
    odds = torch.stack(moves).mean(0).square().sum(1) + 1e-6
    candidates = odds.multinomial(max(1, steps) * _CANDIDATES, True, generator=generator)

    student.requires_grad_()
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for step, chosen in zip(range(steps), candidates.split(_CANDIDATES), strict=False):
        rows = later[draw(len(later), _ROWS)]
        before, after = (student.encode_prefix(lessons.states[at]) for at in (rows - 1, rows))
        written = student.encode_token(shared.embeddings[lessons.tokens[rows]])
        unwritten = student.encode_token(shared.embeddings[shared.tokens[chosen]])
        earlier = rows[:_PREFIXES, None] - 1
        # As in the lessons, a mark or a digit leaves the rating as it was.
        wanted = teacher.faster(taught[earlier], gates[chosen]).where(
            shared.has_letters[chosen, None], targets[earlier]
        )
        rating, wanted = targets[rows] - excess[rows], wanted - excess[earlier]
        loss = (
            F.mse_loss(student.normal(after), rating)
            + F.mse_loss(student.faster(before, written), rating)
            + F.mse_loss(student.faster(before[:_PREFIXES, None], unwritten), wanted)
        )
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule(step, steps)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimizer.step()
        report(f"Fitting {', '.join(student.labels)[:40]}", step + 1, steps)
    student.requires_grad_(False)
