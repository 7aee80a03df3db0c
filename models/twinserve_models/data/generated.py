"""Many texts from a steered model, with progress."""

from collections.abc import Iterator, Sequence

from twinserve_models.data.features import Report
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import Generation, GenerationRequest


def generate_all(
    model: SteeredModel, requests: Sequence[GenerationRequest], report: Report
) -> Iterator[Generation]:
    size = model.limits.max_sequences
    for start in range(0, len(requests), size):
        yield from model.generate(requests[start : start + size])
        report(f"Writing with {model.name}", min(start + size, len(requests)), len(requests))


def write_texts(
    model: SteeredModel, requests: Sequence[GenerationRequest], report: Report
) -> list[str]:
    return [result.choices[0].text for result in generate_all(model, requests, report)]
