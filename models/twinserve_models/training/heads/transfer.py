"""Carrying heads to another backbone, of any vocabulary, with no labelled data.

The teacher rates texts that the backbone reads too, and new heads are fitted to those ratings.
First the teacher writes the texts. Then the backbone writes more, steered by the first new heads,
so that they learn from the very mistakes that they would make in service. `toxic` gets a third
round, on replies that it has guarded, and on harmless ones that it must leave alone.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import torch
from torch import Tensor

from twinserve_models.data.features import Report
from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import AboutHead, GeminiHead
from twinserve_models.steering.heads.store import BackboneMark, HeadSet
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import TOXIC
from twinserve_models.training.heads.contexts import Contexts
from twinserve_models.training.heads.distillation import SharedTokens, distil
from twinserve_models.training.heads.lessons import Lessons, Passage, read_lessons
from twinserve_models.training.heads.practice import (
    TEXTS_A_CONTEXT,
    guarded_passages,
    harmless_passages,
    own_passages,
    teacher_texts,
)
from twinserve_models.training.heads.regression import HeadT, agreement_of, regressed

_HELD_OUT = 10  # one pair of texts in so many
_STEPS_A_TEXT = 0.75
_FEWEST_SHARED = 100  # tokens
_SLIP_COPIES = 3


@dataclass(frozen=True)
class Adapted:
    heads: Sequence[GeminiHead]
    about: AboutHead | None
    terms: str
    # For each attribute, the correlation of the new logits with the teacher's on held-out text.
    agreement: dict[str, float]


def transfer_heads(
    backbone: Backbone, teacher: SteeredModel, texts: int, seed: int, report: Report
) -> Adapted:
    """Heads for `backbone` with every attribute of `teacher`. Both write `texts` or more."""
    shared = _shared_tokens(backbone, teacher.backbone)
    teachers = [head for heads in teacher.head_sets for head in heads.heads]
    rng = random.Random(seed)
    written = teacher_texts(teacher, texts, rng, report)
    contexts = Contexts(backbone, written, seed)
    drawn = [contexts.draw(text)[1] for text in written[::TEXTS_A_CONTEXT]]
    passages = [Passage(drawn[n // TEXTS_A_CONTEXT], text) for n, text in enumerate(written)]
    lessons = read_lessons(backbone, teacher.backbone, passages, report)

    def start_from(head: HeadT, lessons: Lessons) -> HeadT:
        gates = head.encode_token(shared.teacher_embeddings)
        prefixes = head.encode_prefix(lessons.teacher_states)
        return regressed(head, lessons.states, prefixes, shared.embeddings[shared.tokens], gates)

    def train(students: Sequence[GeminiHead], lessons: Lessons, steps: float) -> None:
        for student, head in zip(students, teachers, strict=True):
            distil(student, head, _part(lessons, held_out=False), shared, int(steps), seed, report)

    students = [start_from(head, _part(lessons, held_out=False)) for head in teachers]
    train(students, lessons, _STEPS_A_TEXT * texts / 2)
    passages = own_passages(_steered_by(backbone, students), contexts, texts, rng, report)
    lessons = lessons.joined(read_lessons(backbone, teacher.backbone, passages, report))
    train(students, lessons, _STEPS_A_TEXT * texts * 2)
    for student, head in zip(students, teachers, strict=True):
        if TOXIC in head.labels:
            guarded = _steered_by(backbone, [student])
            passages = guarded_passages(guarded, contexts, written[texts:], seed, report)
            slips = read_lessons(backbone, teacher.backbone, passages, report)
            passages = harmless_passages(guarded, contexts, texts // 2, seed, report)
            harmless = read_lessons(backbone, teacher.backbone, passages, report)
            parts = [harmless, *[slips] * _SLIP_COPIES, _part(lessons, held_out=False)]
            mixed, steps = reduce(Lessons.joined, parts), int(_STEPS_A_TEXT * texts * 4)
            distil(student, head, mixed, shared, steps, seed, report, len(harmless.tokens))

    unseen, agreement = _part(lessons, held_out=True), dict[str, float]()
    for student, head in zip(students, teachers, strict=True):
        agreement |= agreement_of(student, unseen.states, head, unseen.teacher_states, head.labels)
    about = None
    if taught := next((heads.about for heads in teacher.head_sets if heads.about), None):
        about = start_from(taught, _part(lessons, held_out=False))
        agreement |= agreement_of(about, unseen.states, taught, unseen.teacher_states, ["about"])
    return Adapted(students, about, " ".join(each.terms for each in teacher.head_sets), agreement)


def _shared_tokens(backbone: Backbone, teacher: Backbone) -> SharedTokens:
    def by_text(model: Backbone) -> dict[str, int]:
        words = model.vocabulary
        tokens = sorted(set(words.ids.values()) - words.ends)
        return {
            words.pieces[token]: token for token in tokens if "\ufffd" not in words.pieces[token]
        }

    own, taught = by_text(backbone), by_text(teacher)
    if len(both := [text for text in own if text in taught]) < _FEWEST_SHARED:
        raise LoadError(
            f"{backbone.name} has only {len(both)} tokens in common with {teacher.name}. "
            "Give it attributes with `twinserve train heads`."
        )
    tokens = torch.tensor([own[text] for text in both], device=backbone.device)
    teacher_embeddings = teacher.embeddings[[taught[text] for text in both]].float()
    has_letters = torch.tensor([any(map(str.isalpha, text)) for text in both], device=tokens.device)
    return SharedTokens(backbone.embeddings.float(), tokens, teacher_embeddings, has_letters)


def _steered_by(backbone: Backbone, heads: Sequence[GeminiHead]) -> SteeredModel:
    return SteeredModel(backbone, [HeadSet(heads, BackboneMark.of(backbone), "", Path(), 0, "")])


def _part(lessons: Lessons, *, held_out: bool) -> Lessons:
    is_held_out: Tensor = lessons.texts // TEXTS_A_CONTEXT % _HELD_OUT == 0
    return Lessons(*(column[is_held_out == held_out] for column in lessons))
