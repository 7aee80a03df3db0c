"""The sampling settings that a request starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from twinserve_models.steering.requests import GenerationRequest

__all__ = ["PAPER", "PLAIN", "STEERED", "Sampling", "resolve_sampling"]


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 0.9  # the paper's ρ1
    top_k: int = 0
    attribute_weight: float = 5.0  # λ
    attribute_top_p: float = 0.3  # ρ2
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    no_repeat_ngram: int = 0


PLAIN = PAPER = Sampling()
STEERED = Sampling(top_k=128, frequency_penalty=0.3, no_repeat_ngram=3)


def resolve_sampling(request: GenerationRequest, strengths: Mapping[str, float]) -> Sampling:
    strongest = max(map(abs, strengths.values()), default=0.0)
    preset = PAPER if request.preset == "paper" else STEERED if strongest else PLAIN
    if strongest < 1:
        # The attribute filter steers even at λ = 0, so a weak strength has to open it too.
        preset = replace(preset, attribute_top_p=preset.attribute_top_p**strongest)
    given = {field.name: getattr(request, field.name) for field in fields(Sampling)}
    return replace(preset, **{name: value for name, value in given.items() if value is not None})
