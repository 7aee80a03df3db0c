"""The sampler in plain torch, which the fast ones are checked against."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.descriptions import CUE_FADE, CUE_MEMORY, CUES
from twinserve_models.steering.lanes import Lanes, Tables, by_name, ease_in
from twinserve_models.steering.presets import STEERED
from twinserve_models.steering.requests import MAX_DESCRIPTIONS
from twinserve_models.steering.sampling.interface import LONG_RUN, Draws, Sampled, TokenKinds
from twinserve_models.steering.sampling.prose import Past

CANDIDATES = STEERED.top_k  # enough for every default request
_WIDE_ROWS = 8  # sampled at once when they need more: the heads then take up to 1 GB

Settings = Mapping[str, Tensor]


class ReferenceSampler:
    def __init__(self, attributes: Attributes, lanes: Lanes, kinds: TokenKinds) -> None:
        self._attributes = attributes
        self._lanes = lanes
        self._starts_word, self._ends, self._stems = map(self._on_device, kinds)

    def __call__(self, logits: Tensor, states: Tensor, lanes: Indices, draws: Draws) -> Sampled:
        last_layers = self._on_device(self._lanes.tables.last_layers[lanes])
        heard = self._attributes.probabilities(states, last_layers).cpu().numpy()
        if not len(logits):
            return Sampled(np.empty(0, np.int64), heard)
        states, size = states[-len(logits) :], logits.shape[1]
        tables = Tables(*(self._on_device(table[draws.lanes]) for table in self._lanes.tables))
        positions, uniforms = self._on_device(draws.positions), self._on_device(draws.uniforms)
        settings = by_name(ease_in(tables.settings, tables.strengths, positions))
        scores = self.penalise(logits, tables, positions)

        def draw(rows: Indices | slice, candidates: int) -> Tensor:
            own = Tables(*(table[rows] for table in tables))
            chosen, places = by_name(own.settings), torch.arange(len(own.tokens)).to(positions)
            past = Past(self._stems, own.tokens, places, positions[rows], chosen["prompt_end"])
            inputs = past, scores[rows], chosen, uniforms[rows], candidates
            return draw_from_likeliest(partial(self._evidence, states[rows], own), *inputs)

        tokens = draw(slice(None), min(CANDIDATES, size))
        for rows, candidates in wide_groups(self._lanes.settings[draws.lanes], size):
            tokens[rows] = draw(rows, candidates)
        is_uncapped = (settings["top_k"] == size) & (settings["is_steered"] == 0)
        drawn = _draw_by_rejection(scores, settings, uniforms)
        return Sampled(tokens.where(~is_uncapped[:, 0], drawn).cpu().numpy(), heard)

    def penalise(self, logits: Tensor, tables: Tables[Tensor], positions: Tensor) -> Tensor:
        """`tables` have a lane for each row of `logits`."""
        settings, last = by_name(tables.settings), positions[:, None]
        history = tables.tokens[:, : int(positions.max()) + 1]
        places = torch.arange(history.shape[1], device=logits.device)
        is_own = (places >= settings["prompt_start"]) & (places <= last)
        is_written = (places >= settings["prompt_end"]) & (places <= last)

        def count(is_counted: Tensor) -> Tensor:
            return torch.zeros_like(logits).scatter_add_(1, history, is_counted.float())

        # As in transformers: it covers the prompt, and divides or multiplies by the sign.
        factor = settings["repetition_penalty"].where(count(is_own) > 0, 1.0)
        scores = torch.where(logits > 0, logits / factor, logits * factor)
        is_bias = (
            torch.arange(tables.biases.shape[1], device=logits.device) < settings["bias_count"]
        )
        scores.scatter_add_(1, tables.biased, tables.biases.float() * is_bias)
        counts = count(is_written)
        scores -= settings["frequency_penalty"] * counts + settings["presence_penalty"] * (
            counts > 0
        )
        self._add_cues(scores, tables, last)

        # How many of the written tokens before each place are also the last ones.
        run, is_same = torch.zeros_like(history), is_written
        for back in range(1, LONG_RUN * int(settings["no_repeat_ngram"].max())):
            recent = history.gather(1, (last + 1 - back).clamp(min=0))
            is_same = is_same & (history.roll(back, 1) == recent)
            is_same = is_same & (places - back >= settings["prompt_end"])
            run += is_same
        size = settings["no_repeat_ngram"] * torch.where(self._starts_word[history], 1, LONG_RUN)
        is_barred = count(is_written & (size > 0) & (run >= size - 1)) > 0
        is_barred[:, self._ends] |= last + 1 - settings["prompt_end"] < settings["min_tokens"]
        return scores.masked_fill(is_barred, -torch.inf)

    def _add_cues(self, scores: Tensor, tables: Tables[Tensor], last: Tensor) -> None:
        settings = by_name(tables.settings)
        ages = torch.arange(CUE_MEMORY, device=scores.device)
        recent = tables.tokens.gather(1, (last - ages).clamp(min=0))
        fades = CUE_FADE**ages * (last - ages >= settings["prompt_end"])
        gains = _about_strengths(tables).clamp(min=0) * settings["attribute_weight"]
        cues = tables.cues.float().unflatten(1, (MAX_DESCRIPTIONS, CUES, -1))
        for number in range(int(settings["description_count"].max())):
            token, weight = cues[:, number].unbind(2)
            is_used = token[:, :, None] == recent[:, None]
            used = (is_used * weight[:, :, None] * fades[:, None]).sum((1, 2))
            gain = gains[:, number] * (1 - used).clamp(min=0)
            scores.scatter_add_(1, token.long(), gain[:, None] * weight)

    def _evidence(self, states: Tensor, tables: Tables[Tensor], candidates: Tensor) -> Tensor:
        attributes, about = self._attributes, _about_strengths(tables)
        evidence = attributes.evidence(states, candidates, tables.strengths.float())
        if about.any():
            evidence += attributes.about_evidence(states, candidates, about, tables.last_layers)
        return evidence

    def _on_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._attributes.device)


def _about_strengths(tables: Tables[Tensor]) -> Tensor:
    """Without those that an earlier sequence has left in the lane."""
    numbers = torch.arange(MAX_DESCRIPTIONS, device=tables.settings.device)
    is_own = numbers < by_name(tables.settings)["description_count"]
    return tables.about_strengths.float() * is_own


def wide_groups(settings: NDArray[Any], size: int) -> Iterator[tuple[Indices, int]]:
    """The rows that need more than `CANDIDATES`, a few at a time, with how many they need."""
    caps = settings["top_k"]
    rows = ((caps > CANDIDATES) & ((caps < size) | (settings["is_steered"] > 0))).nonzero()[0]
    for start in range(0, len(rows), _WIDE_ROWS):
        group = rows[start : start + _WIDE_ROWS]
        yield group, int(caps[group].max())


def draw_from_likeliest(
    evidence_of: Callable[[Tensor], Tensor],
    past: Past,
    scores: Tensor,
    settings: Settings,
    uniforms: Tensor,
    candidates: int,
) -> Tensor:
    """A token for each row whose `top_k` is at most `candidates`.

    No shape and no branch depends on a tensor's values, so it can be captured.
    """
    temperature, is_steered = settings["temperature"], settings["is_steered"] > 0

    # Eq. 10. Steering takes the temperature last: a cold nucleus would leave it no choice.
    scores, tokens = scores.topk(candidates)
    is_capped = torch.arange(candidates, device=scores.device) >= settings["top_k"]
    plain = _heated(
        scores.masked_fill(is_capped, -torch.inf), temperature.masked_fill(is_steered, 1)
    )
    plain = plain * _reaches(plain, settings["top_p"])

    # Eq. 9 and 11
    evidence = evidence_of(tokens).minimum(settings["ease_off"].log())
    scores = torch.addcmul(plain.log(), settings["attribute_weight"], evidence)
    scores = scores - past.penalties(tokens, settings)
    order = evidence.masked_fill(plain == 0, -torch.inf).argsort(
        dim=1, descending=True, stable=True
    )
    is_kept = _reaches(scores.softmax(1).gather(1, order), settings["attribute_top_p"])
    scores = scores.masked_fill(~is_kept.scatter(1, order, is_kept), -torch.inf).log_softmax(1)
    steered = _heated(scores.maximum(past.floors(tokens, plain, settings)), temperature)
    return tokens.gather(1, _pick(steered.where(is_steered, plain), uniforms))[:, 0]


def _draw_by_rejection(scores: Tensor, settings: Settings, uniforms: Tensor) -> Tensor:
    """Top-p with no sort. Draw from all tokens: if the likelier ones already reach top-p, the
    token lies outside the nucleus, and so do all that are no likelier. Draw again from the rest."""
    weights = _heated(scores, settings["temperature"])
    tokens = _pick(weights, uniforms)
    while True:
        weights = weights * (weights > weights.gather(1, tokens))
        mass = weights.sum(1, keepdim=True)
        is_outside = (mass > 0) & (mass >= settings["top_p"])
        if not is_outside.any():
            return tokens[:, 0]
        uniforms = ((uniforms * 2**48).long() * 0x5DEECE66D + 11).remainder(2**48).double() / 2**48
        tokens = _pick(weights, uniforms).where(is_outside, tokens)
        weights = weights * is_outside


def _heated(scores: Tensor, temperature: Tensor) -> Tensor:
    return ((scores - scores.amax(1, keepdim=True)) / temperature).softmax(1)


def _reaches(probabilities: Tensor, mass: Tensor) -> Tensor:
    """Marks each row's shortest start whose sum reaches `mass`, the crossing token included."""
    return F.pad(probabilities.cumsum(1)[:, :-1], (1, 0), value=-1.0) < mass


def _pick(weights: Tensor, uniforms: Tensor) -> Tensor:
    """A place [rows, 1] in each row, in proportion to its weight."""
    # A GPU's running sums need not be monotonic, so places of no weight are ruled out.
    sums = weights.cumsum(1).masked_fill(weights == 0, -1)
    return (sums >= uniforms[:, None] * sums.amax(1, keepdim=True)).byte().argmax(1, keepdim=True)
