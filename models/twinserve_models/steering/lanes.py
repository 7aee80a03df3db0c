"""What a step needs to know of each running sequence: tables with a row, or lane, for each.

All lie in one block of memory, so that a GPU can keep a copy and be sent only what has changed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from twinserve_models.steering.heads.descriptions import CUE, CUE_FIELDS, CUES, Description
from twinserve_models.steering.presets import PLAIN, Sampling
from twinserve_models.steering.requests import MAX_DESCRIPTIONS, MAX_LOGIT_BIASES

MAX_REFUSALS = 64  # tokens barred from one draw, because they would spell a banned word
_OPENING_HEAT = 0.5  # of the temperature, added for the first token when steering eases in
_GREEDY = 1e-6  # a temperature that leaves only the best token, and overflows nothing

_FACTS = (
    *("prompt_start", "prompt_end", "min_tokens", "bias_count", "description_count"),
    *("is_steered", "is_heard"),
)
_NAMES = (*(each.name for each in fields(Sampling)), *_FACTS)
# A lane's record. Every sampler reads its fields by name, those of `Sampling` among them.
SETTINGS = np.dtype([(name, np.float64) for name in _NAMES])

ArrayT = TypeVar("ArrayT")


@dataclass(frozen=True)
class Rules:
    """How a sequence is read and continued."""

    prompt_end: int
    prompt_start: int = 0  # past the tokens that the caller did not write
    sampling: Sampling = PLAIN
    strengths: Mapping[str, float] = field(default_factory=dict)  # 0 has an attribute scored only
    min_tokens: int = 0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    descriptions: Mapping[str, Description] = field(default_factory=dict)  # named as in `strengths`


class Tables(NamedTuple, Generic[ArrayT]):
    tokens: ArrayT  # [lanes, context + 1]
    slots: ArrayT  # the same: where each position lies in the KV cache
    biased: ArrayT  # [lanes, MAX_LOGIT_BIASES + MAX_REFUSALS]: tokens
    biases: ArrayT
    strengths: ArrayT  # [lanes, attributes]
    about_strengths: ArrayT  # [lanes, MAX_DESCRIPTIONS]
    last_layers: ArrayT  # [lanes, MAX_DESCRIPTIONS * (the AboutHead's width + 1)]
    cues: ArrayT  # [lanes, MAX_DESCRIPTIONS * CUES * CUE]
    settings: ArrayT  # [lanes, SETTINGS]


_WHOLE_TABLES = ("tokens", "slots", "biased")  # int64; the others are float64


class Lanes:
    def __init__(
        self,
        count: int,
        context: int,
        attributes: Sequence[str],
        vocabulary_size: int,
        about_width: int = 0,
    ) -> None:
        self.count = count  # also the number of one more lane, for the rows that pad a graph
        self.context = context
        self._attributes = attributes
        self._vocabulary_size = vocabulary_size
        widths = [context + 1] * 2 + [MAX_LOGIT_BIASES + MAX_REFUSALS] * 2 + [len(attributes)]
        widths += [MAX_DESCRIPTIONS * size for size in (1, about_width + 1, CUES * CUE_FIELDS)]
        widths += [len(_NAMES)]
        self._sizes = [(count + 1) * width for width in widths]
        self._starts = dict(
            zip(Tables._fields, np.cumsum([0, *self._sizes]).tolist(), strict=False)
        )
        self.memory = np.zeros(sum(self._sizes), np.int64)
        on_host = self.tables_in(torch.from_numpy(self.memory))
        self.tables = Tables[NDArray[Any]](*(table.numpy() for table in on_host))
        self.settings = self.tables.settings.view(SETTINGS)[:, 0]
        self.cues = self.tables.cues.view(CUE).reshape(count + 1, MAX_DESCRIPTIONS, CUES)
        self.changes: list[tuple[int, int]] = []  # stretches of `memory`, until a runner clears it
        self.set_rules(count, Rules(prompt_end=1))

    def tables_in(self, memory: Tensor) -> Tables[Tensor]:
        """Views of a copy of `self.memory`."""
        tables = []
        for name, part in zip(Tables._fields, memory.split(self._sizes), strict=True):
            typed = part if name in _WHOLE_TABLES else part.view(torch.float64)
            tables.append(typed.view(self.count + 1, len(part) // (self.count + 1)))
        return Tables(*tables)

    def write(self, table: str, lane: int, values: ArrayLike, start: int = 0) -> None:
        row, values = getattr(self.tables, table)[lane], np.asarray(values)
        row[start : start + len(values)] = values
        first = self._starts[table] + lane * len(row) + start
        self.changes.append((first, first + len(values)))

    def set_rules(self, lane: int, rules: Rules) -> None:
        sampling, size = rules.sampling, self._vocabulary_size
        settings = vars(sampling) | {
            "temperature": max(sampling.temperature, _GREEDY),
            "top_k": min(sampling.top_k or size, size),
            "prompt_start": rules.prompt_start,
            "prompt_end": rules.prompt_end,
            "min_tokens": rules.min_tokens,
            "bias_count": len(rules.logit_bias),
            "description_count": len(rules.descriptions),
            "is_steered": any(rules.strengths.values()),
            "is_heard": bool(rules.strengths),
        }
        self.write("settings", lane, [settings[name] for name in _NAMES])
        self.write("strengths", lane, [rules.strengths.get(name, 0) for name in self._attributes])
        if rules.logit_bias:
            self.write("biased", lane, list(rules.logit_bias))
            self.write("biases", lane, list(rules.logit_bias.values()))
        if rules.descriptions:
            layers, cues = map(np.concatenate, zip(*rules.descriptions.values(), strict=True))
            self.write("about_strengths", lane, [rules.strengths[n] for n in rules.descriptions])
            self.write("last_layers", lane, layers)
            self.write("cues", lane, cues.view(np.float64))


def ease_in(settings: Tensor, strengths: Tensor, positions: Tensor) -> Tensor:
    """Weaken, in place, rows of `Tables` that draw one of their first tokens."""
    own = dict(zip(_NAMES, settings.unbind(1), strict=True))
    share = ((positions + 2 - own["prompt_end"]) / (own["ease_in"] + 1)).clamp_(0, 1).square_()
    own["attribute_weight"].mul_(share)
    own["attribute_top_p"].pow_(share)
    # An avoided attribute keeps its whole weight: the very first word may be the one to avoid.
    strengths.div_(share[:, None].where((strengths < 0) & (share[:, None] > 0), 1))
    # Most prompts have a favourite sequel, which would open half the texts; an empty one has not.
    is_opening = (positions + 1 == own["prompt_end"]) & (positions > 0) & (own["ease_in"] > 0)
    own["temperature"].mul_(1 + _OPENING_HEAT * is_opening)
    return settings


def by_name(settings: Tensor) -> dict[str, Tensor]:
    """Rows of `Tables.settings`, as a float32 column [rows, 1] for each field."""
    return dict(zip(_NAMES, settings.float().split(1, dim=1), strict=True))
