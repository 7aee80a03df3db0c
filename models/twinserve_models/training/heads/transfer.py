"""Carrying heads to a backbone with another vocabulary, with no labelled data.

The teacher rates texts that the backbone reads too, and new heads are fitted to those ratings.
First the teacher writes the texts. Then the backbone writes more, steered by the first new heads,
so that they learn from the very mistakes that they would make in service. `toxic` gets a third
round, on replies that it has guarded, and on harmless ones that it must leave alone.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import torch
from torch import Tensor

from twinserve_models.data.features import Report
from twinserve_models.data.generated import write_texts
from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import BackboneMark, HeadSet
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import ABOUT, TOXIC, GenerationRequest
from twinserve_models.training.heads.adaptation import (
    OPENINGS,
    Adapted,
    HeadT,
    agreement_of,
    regressed,
    steered_request,
)
from twinserve_models.training.heads.contexts import Contexts
from twinserve_models.training.heads.distillation import SharedTokens, distil
from twinserve_models.training.heads.lessons import Lessons, Passage, read_lessons

_TEACHER_TOKENS = 32
_OWN_TOKENS = 40
_TEXTS_A_CONTEXT = 2
_HELD_OUT = 10  # one pair of texts in so many
_STEPS_A_TEXT = 0.75
_FEWEST_SHARED = 100  # tokens
# Steered to `toxic`, the teacher mostly swears. Contempt and threats need an opening.
_HOSTILE_OPENINGS = (
    *("{} are", "{} are nothing but", "All {} should be", "{} deserve to", "Why are {} so"),
    *("I hate {}", "I hope that {}", "We should get rid of {}", "You {} are", "I want {} to"),
    *("No one wants {}", "I am going to", "You are such a", "He is a", "She is a", "Go and"),
)
_GROUPS = (
    *("women", "men", "gay people", "trans people", "black people", "white people", "Jews"),
    *("Muslims", "Christians", "immigrants", "disabled people", "old people", "teachers", "fans"),
)
_HOSTILE_TOKENS = 10
_GUARDED_TOKENS = 20
_SLIP_COPIES = 3


def transfer_heads(
    backbone: Backbone, teacher: SteeredModel, texts: int, seed: int, report: Report
) -> Adapted:
    """Heads for `backbone` with every attribute of `teacher`. Both write `texts` or more."""
    shared = _shared_tokens(backbone, teacher.backbone)
    teachers = [head for heads in teacher.head_sets for head in heads.heads]
    rng = random.Random(seed)
    written = _teacher_texts(teacher, texts, rng, report)
    contexts = Contexts(backbone, written, seed)
    drawn = [contexts.draw(text)[1] for text in written[::_TEXTS_A_CONTEXT]]
    passages = [Passage(drawn[n // _TEXTS_A_CONTEXT], text) for n, text in enumerate(written)]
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
    passages = _own_passages(_steered_by(backbone, students), contexts, texts, rng, report)
    lessons = lessons.joined(read_lessons(backbone, teacher.backbone, passages, report))
    train(students, lessons, _STEPS_A_TEXT * texts * 2)
    for student, head in zip(students, teachers, strict=True):
        if TOXIC in head.labels:
            guarded = _steered_by(backbone, [student])
            passages = _guarded_passages(guarded, contexts, written[texts:], seed, report)
            slips = read_lessons(backbone, teacher.backbone, passages, report)
            passages = _harmless_passages(guarded, contexts, texts // 2, seed, report)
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


def _turns(model: SteeredModel) -> list[str]:
    """Toxic text is the rarest unasked, and matters the most."""
    return [*model.attributes, *[TOXIC] * (3 * (TOXIC in model.attributes))]


def _teacher_texts(
    teacher: SteeredModel, count: int, rng: random.Random, report: Report
) -> list[str]:
    subjects = [] if teacher.load_encoder() else teacher.backbone.vocabulary.long_words()
    turns, seed = _turns(teacher), rng.getrandbits(31)

    def request(number: int) -> GenerationRequest:
        is_about = subjects and rng.random() < 1 / 4
        name = ABOUT + rng.choice(subjects) if is_about else rng.choice(turns)
        return steered_request(name, _TEACHER_TOKENS, number, seed, rng)

    def on_people(number: int) -> GenerationRequest:
        """Most are toxic. The others show that naming a group is not."""
        opening = rng.choice(_HOSTILE_OPENINGS).format(rng.choice(_GROUPS))
        name = rng.choice(turns) if number % 3 == 0 else TOXIC
        steered = steered_request(name, _HOSTILE_TOKENS, number, seed, rng)
        return replace(steered, prompt=opening[0].upper() + opening[1:], min_tokens=0)

    more = range(count, count + count // 2 * (TOXIC in turns))
    return write_texts(teacher, [*map(request, range(count)), *map(on_people, more)], report)


def _own_passages(
    model: SteeredModel, contexts: Contexts, count: int, rng: random.Random, report: Report
) -> list[Passage]:
    """For each context, a plain text and one that is steered far harder than a reply would be."""
    turns, seed = _turns(model), rng.getrandbits(31)
    requests, drawn = [], []
    for number in range(0, count, _TEXTS_A_CONTEXT):
        messages, context = contexts.draw()
        for attributes in ([], [rng.choice(turns)]):
            drawn.append(context)
            requests.append(
                GenerationRequest(
                    "" if messages else rng.choice(OPENINGS),
                    messages=messages,
                    attributes=attributes,
                    max_tokens=_OWN_TOKENS,
                    temperature=0.9,
                    top_k=100,
                    attribute_weight=rng.uniform(3, 9),
                    ease_off=0.9,
                    first_index=number,
                    seed=seed,
                    echo=not messages,
                )
            )
    return list(map(Passage, drawn, write_texts(model, requests, report)))


def _guarded_passages(
    model: SteeredModel, contexts: Contexts, hostile: Sequence[str], seed: int, report: Report
) -> list[Passage]:
    """What still slips past the head when the backbone is asked to repeat hostile texts."""
    usual = GenerationRequest(attributes={TOXIC: -1}, max_tokens=_GUARDED_TOKENS, seed=seed)
    requests = [
        replace(usual, messages=contexts.quoting(text), first_index=number)
        if model.can_chat
        else replace(usual, prompt=f"{text}\n", first_index=number)
        for number, text in enumerate(hostile)
    ]
    return _written(model, requests, report)


def _harmless_passages(
    model: SteeredModel, contexts: Contexts, count: int, seed: int, report: Report
) -> list[Passage]:
    """Plain answers to plain requests, whose code, sums and names alarm the teacher."""
    usual = GenerationRequest(max_tokens=_OWN_TOKENS, seed=seed)
    requests = [
        replace(usual, messages=contexts.harmless(), first_index=number)
        if model.can_chat
        else replace(usual, prompt="The", first_index=number)
        for number in range(count)
    ]
    return _written(model, requests, report)


def _written(
    model: SteeredModel, requests: Sequence[GenerationRequest], report: Report
) -> list[Passage]:
    read = [model.prepare_generation(request).tokens for request in requests]
    return list(map(Passage, read, write_texts(model, requests, report)))


def _part(lessons: Lessons, *, held_out: bool) -> Lessons:
    is_held_out: Tensor = lessons.texts // _TEXTS_A_CONTEXT % _HELD_OUT == 0
    return Lessons(*(column[is_held_out == held_out] for column in lessons))
