"""Attributes that an operator adds to every generation, and that no request can weaken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import copysign

from twinserve_models.errors import InputError
from twinserve_models.steering.presets import Sampling, resolve_sampling
from twinserve_models.steering.requests import GenerationRequest


@dataclass(frozen=True)
class Enforcement:
    strengths: Mapping[str, float] = field(default_factory=dict)
    heads: Sequence[Sequence[str]] = ()  # the labels of each, which compete

    def add_to(self, asked: Mapping[str, float]) -> dict[str, float]:
        """An enforced strength grows with the request's others, so that they cannot outvote it."""
        others = [abs(strength) for name, strength in asked.items() if name not in self.strengths]
        strengths = dict(asked)
        for name, enforced in self.strengths.items():
            self._check_rivals(name, asked)
            least = abs(enforced) * max([1.0, *others])
            strengths[name] = copysign(
                max(least, asked.get(name, 0) * copysign(1, enforced)), enforced
            )
        return strengths

    def bound(self, request: GenerationRequest, strengths: Mapping[str, float]) -> Sampling:
        """The heads keep at least the choice and the say that the defaults give them."""
        sampling = resolve_sampling(request, strengths)
        if not self.strengths:
            return sampling
        if any(bias > 0 for bias in request.logit_bias.values()):
            raise InputError(
                f"This server enforces {', '.join(self.strengths)}, which a positive logit_bias "
                "could override. Give only negative biases.",
                "logit_bias",
            )
        bare = GenerationRequest(messages=request.messages)
        least, usual = resolve_sampling(bare, self.strengths), resolve_sampling(bare, strengths)
        only_avoids = max(self.strengths.values()) < 0  # which easing in does not weaken
        return replace(
            sampling,
            temperature=min(sampling.temperature, 1.0),
            top_p=max(sampling.top_p, least.top_p),
            top_k=sampling.top_k and max(sampling.top_k, least.top_k),
            attribute_weight=max(sampling.attribute_weight, least.attribute_weight),
            attribute_top_p=min(sampling.attribute_top_p, least.attribute_top_p),
            ease_in=min(sampling.ease_in, usual.ease_in) if only_avoids else 0,
            ease_off=max(sampling.ease_off, least.ease_off),
            grammar_floor=min(sampling.grammar_floor, least.grammar_floor),
            # Below these, a penalty is a reward for repeating the prompt or the text.
            repetition_penalty=max(sampling.repetition_penalty, 1.0),
            presence_penalty=max(sampling.presence_penalty, 0.0),
            frequency_penalty=max(sampling.frequency_penalty, 0.0),
        )

    def _check_rivals(self, name: str, asked: Mapping[str, float]) -> None:
        rivals = (label for labels in self.heads if name in labels for label in labels)
        for rival in rivals:
            if rival not in self.strengths and asked.get(rival, 0) * self.strengths[name] > 0:
                raise InputError(
                    f"This server enforces {name}={self.strengths[name]:g}, and "
                    f"{rival}={asked[rival]:g} would work against that. Leave it out.",
                    "attributes",
                )
