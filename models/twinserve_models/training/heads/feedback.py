"""Texts that a head has steered, labelled by another model, from which it learns its own tricks."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from twinserve_models.data.features import Report
from twinserve_models.data.generated import write_texts
from twinserve_models.data.labelled import Example
from twinserve_models.errors import LoadError
from twinserve_models.runtime.devices import has_fast_bfloat16
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest

_TOKENS = (12, 40)
_STRENGTHS = (0.6, 1.0)
_PAIRED_SHARE = 0.25  # of the texts, which another head steers too
_TEMPERATURE = 0.95
_LABELLED_AT_ONCE = 32


@dataclass(frozen=True)
class Feedback:
    texts: int
    openings: Sequence[str]
    labeller: str  # an instruction-tuned encoder-decoder
    question: str  # with `{}` for the text
    answers: Mapping[str, str]  # by label; one that is not the head's stands for none of them
    sure: Mapping[str, float]  # for each of the head's labels, the least probability that counts


def steered_examples(
    model: SteeredModel, feedback: Feedback, seed: int, report: Report
) -> list[Example]:
    """A text of which the labeller is not sure gets every label, so that it contents no head."""
    texts = sorted(_write(model, feedback, seed, report), key=len)
    verdicts = _label(texts, feedback, model.backbone.device, report)
    examples = []
    for text, verdict in zip(texts, verdicts, strict=True):
        labels = [label for label, least in feedback.sure.items() if verdict[label] > least]
        examples += [Example(text, label, "a steered text") for label in labels or feedback.sure]
    return examples


def _write(model: SteeredModel, feedback: Feedback, seed: int, report: Report) -> list[str]:
    rng, labels = random.Random(seed), list(feedback.sure)
    others = [name for name in model.attributes if name not in labels]

    def request(number: int) -> GenerationRequest:
        strengths = {labels[number % len(labels)]: rng.uniform(*_STRENGTHS)}
        if others and rng.random() < _PAIRED_SHARE:
            strengths[rng.choice(others)] = 1
        length = rng.randint(*_TOKENS)
        return GenerationRequest(
            rng.choice(feedback.openings),
            attributes=strengths,
            min_tokens=length,
            max_tokens=length,
            temperature=_TEMPERATURE,
            seed=seed,
            first_index=number,
            echo=True,
        )

    return write_texts(model, list(map(request, range(feedback.texts))), report)


@torch.inference_mode()
def _label(
    texts: Sequence[str], feedback: Feedback, device: torch.device, report: Report
) -> list[dict[str, float]]:
    """The answers' probabilities, going by their first tokens."""
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    try:
        tokenizer = AutoTokenizer.from_pretrained(feedback.labeller)
        model = AutoModelForSeq2SeqLM.from_pretrained(feedback.labeller, dtype=dtype).to(device)
    except (OSError, ValueError) as error:
        raise LoadError(f"The labeller {feedback.labeller} could not be loaded: {error}") from error
    answers = [tokenizer.encode(answer)[0] for answer in feedback.answers.values()]
    verdicts: list[dict[str, float]] = []
    while some := texts[len(verdicts) :][:_LABELLED_AT_ONCE]:
        questions = [feedback.question.replace("{}", text) for text in some]
        batch = tokenizer(questions, return_tensors="pt", padding=True).to(device)
        starts = torch.full((len(some), 1), model.config.decoder_start_token_id, device=device)
        logits = model(**batch, decoder_input_ids=starts, use_cache=False).logits[:, 0, answers]
        rows = logits.float().softmax(1).tolist()
        verdicts += [dict(zip(feedback.answers, row, strict=True)) for row in rows]
        report("Labelling texts", len(verdicts), len(texts))
    return verdicts
