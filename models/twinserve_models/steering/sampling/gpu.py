"""The GPU's sampler. No shape and no branch depends on a tensor's values, so it can be captured."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.runtime.graphs import BATCH_SIZES, Capture, Graphs
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.presets import STEERED
from twinserve_models.steering.sampling.interface import (
    OVERFLOW,
    SETTINGS,
    Draw,
    Sampled,
    most_candidates,
    tabulate,
)

__all__ = ["StaticSampler"]

_USUAL_CANDIDATES = STEERED.top_k  # what the graphs give the heads
_WIDE_ROWS = 8  # sampled at once when they have more: the heads then take up to 1 GB


class StaticSampler:
    def __init__(self, attributes: Attributes, vocabulary: int, capture: Capture | None) -> None:
        self._attributes = attributes
        self._vocabulary = vocabulary
        shapes = [(rows,) for rows in BATCH_SIZES]
        self._graphs = Graphs("the sampler", self._choose, shapes, self._example, capture)

    def __call__(self, logits: Tensor, states: Tensor, draws: Sequence[Draw]) -> Sampled:
        table = torch.from_numpy(tabulate(draws, self._attributes.names, self._vocabulary))
        inputs = logits, states, table.float().to(logits.device)
        shape = self._graphs.smallest_for(len(draws))
        results = self._choose(*inputs) if shape is None else self._graphs.run(shape, *inputs)
        wide = [
            row
            for row, draw in enumerate(draws)
            if draw.is_steered and most_candidates([draw], self._vocabulary) > _USUAL_CANDIDATES
        ]
        for start in range(0, len(wide), _WIDE_ROWS):
            rows = wide[start : start + _WIDE_ROWS]
            candidates = most_candidates([draws[row] for row in rows], self._vocabulary)
            results[rows] = self._choose(logits[rows], states[rows], inputs[2][rows], candidates)

        on_host = results[: len(draws)].tolist()  # the step's one transfer
        if any(row[0] < 0 for row in on_host):
            raise FloatingPointError(OVERFLOW)
        return Sampled([int(row[0]) for row in on_host], [row[1:] for row in on_host])

    def _choose(
        self, logits: Tensor, states: Tensor, table: Tensor, candidates: int = _USUAL_CANDIDATES
    ) -> Tensor:
        """For each row its token, or -1 for a state that is not finite, and its probabilities."""
        columns = table[:, :SETTINGS].split(1, dim=1)
        temperature, top_p, top_k, weight, attribute_top_p, uniform, is_steered = columns
        is_steered = is_steered.bool()

        # Eq. 10. Steering takes the temperature last: a cold nucleus would leave it no choice.
        scores, tokens = logits.sort(dim=1, descending=True, stable=True)
        is_capped = torch.arange(scores.shape[1], device=scores.device) >= top_k
        scores = scores.masked_fill(is_capped, -torch.inf)
        plain = _heated(scores, temperature.masked_fill(is_steered, 1))
        plain = plain * _reaches(plain, top_p)

        # Eq. 9 and 11
        nucleus = plain[:, :candidates]
        evidence = self._attributes.evidence(states, tokens[:, :candidates], table[:, SETTINGS:])
        scores = nucleus.log() + weight * evidence
        evidence = evidence.masked_fill(nucleus == 0, -torch.inf)
        order = evidence.argsort(dim=1, descending=True, stable=True)
        is_kept = _reaches(scores.softmax(1).gather(1, order), attribute_top_p)
        scores = scores.masked_fill(~is_kept.scatter(1, order, is_kept), -torch.inf)
        steered = _heated(scores, temperature)

        place = torch.where(is_steered, _pick(steered, uniform), _pick(plain, uniform))
        token = tokens.gather(1, place).masked_fill(~states.sum(1, keepdim=True).isfinite(), -1)
        return torch.cat([token.float(), self._attributes.probabilities(states)], 1)

    def _example(self, shape: tuple[int, ...], generator: torch.Generator) -> list[Tensor]:
        [rows], names = shape, self._attributes.names
        seed = int(torch.randint(2**31, (), generator=generator))
        draws = [Draw(STEERED, dict.fromkeys(names, row % 2), (seed, row)) for row in range(rows)]
        inputs = [
            5 * torch.randn(rows, self._vocabulary, generator=generator),
            torch.randn(rows, self._attributes.state_width, generator=generator),
            torch.from_numpy(tabulate(draws, names, self._vocabulary)).float(),
        ]
        return [tensor.to(self._attributes.device) for tensor in inputs]


def _heated(scores: Tensor, temperature: Tensor) -> Tensor:
    return ((scores - scores.amax(1, keepdim=True)) / temperature).softmax(1)


def _reaches(probabilities: Tensor, mass: Tensor) -> Tensor:
    """Marks each row's shortest start whose sum reaches `mass`, the crossing token included."""
    return F.pad(probabilities.cumsum(1)[:, :-1], (1, 0), value=-1.0) < mass


def _pick(weights: Tensor, uniform: Tensor) -> Tensor:
    """A place [rows, 1] in each row, in proportion to its weight."""
    # A GPU's running sums need not be monotonic, so places of no weight are ruled out.
    sums = weights.cumsum(1).masked_fill(weights == 0, 0)
    return (sums >= uniform * sums.amax(1, keepdim=True)).byte().argmax(1, keepdim=True)
