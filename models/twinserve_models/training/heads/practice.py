"""The texts on which heads are carried to another backbone, written by the teacher or by it."""

import random
from collections.abc import Sequence
from dataclasses import replace

from twinserve_models.data.features import Report
from twinserve_models.data.generated import write_texts
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import ABOUT, TOXIC, GenerationRequest, steering_options
from twinserve_models.training.heads.contexts import Contexts
from twinserve_models.training.heads.lessons import Passage

TEXTS_A_CONTEXT = 2
_TEACHER_TOKENS = 32
_OWN_TOKENS = 40
_OPENINGS = ("", "The", "I", "It was", "We", "This", "She", "In", "A", "They said", "My", "When")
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


def teacher_texts(
    teacher: SteeredModel, count: int, rng: random.Random, report: Report
) -> list[str]:
    subjects = [] if teacher.load_encoder() else teacher.backbone.vocabulary.long_words()
    turns, seed = _turns(teacher), rng.getrandbits(31)

    def request(number: int) -> GenerationRequest:
        is_about = subjects and rng.random() < 1 / 4
        name = ABOUT + rng.choice(subjects) if is_about else rng.choice(turns)
        return _steered_request(name, _TEACHER_TOKENS, number, seed, rng)

    def on_people(number: int) -> GenerationRequest:
        """Most are toxic. The others show that naming a group is not."""
        opening = rng.choice(_HOSTILE_OPENINGS).format(rng.choice(_GROUPS))
        name = rng.choice(turns) if number % 3 == 0 else TOXIC
        steered = _steered_request(name, _HOSTILE_TOKENS, number, seed, rng)
        return replace(steered, prompt=opening[0].upper() + opening[1:], min_tokens=0)

    more = range(count, count + count // 2 * (TOXIC in turns))
    return write_texts(teacher, [*map(request, range(count)), *map(on_people, more)], report)


def own_passages(
    model: SteeredModel, contexts: Contexts, count: int, rng: random.Random, report: Report
) -> list[Passage]:
    """For each context, a plain text and one that is steered far harder than a reply would be."""
    turns, seed = _turns(model), rng.getrandbits(31)
    requests, drawn = [], []
    for number in range(0, count, TEXTS_A_CONTEXT):
        messages, context = contexts.draw()
        for attributes in ([], [rng.choice(turns)]):
            drawn.append(context)
            requests.append(
                GenerationRequest(
                    "" if messages else rng.choice(_OPENINGS),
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


def guarded_passages(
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


def harmless_passages(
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


def _turns(model: SteeredModel) -> list[str]:
    """Toxic text is the rarest unasked, and matters the most."""
    return [*model.attributes, *[TOXIC] * (3 * (TOXIC in model.attributes))]


def _steered_request(
    name: str, tokens: int, number: int, seed: int, rng: random.Random
) -> GenerationRequest:
    return GenerationRequest(
        prompt=rng.choice(_OPENINGS),
        **steering_options({name: rng.uniform(0.4, 1)}),
        max_tokens=tokens,
        min_tokens=tokens,
        first_index=number,
        seed=seed,
        echo=True,
    )


def _written(
    model: SteeredModel, requests: Sequence[GenerationRequest], report: Report
) -> list[Passage]:
    read = [model.prepare_generation(request).tokens for request in requests]
    return list(map(Passage, read, write_texts(model, requests, report)))
