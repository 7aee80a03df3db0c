"""What a runner is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from twinserve_models.steering.backbone.attention import Indices, KVCache
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.lanes import Lanes
from twinserve_models.steering.sampling.interface import Draws, TokenKinds


@dataclass(frozen=True)
class Parts:
    """What a runner runs.

    In guide mode the heads belong to a smaller model with the same vocabulary, which reads the same
    tokens. A state is then the two models' states side by side, and each head has its own columns.
    """

    backbones: Sequence[Backbone]  # the one that writes, then its guide if it has one
    caches: Sequence[KVCache]
    attributes: Attributes
    lanes: Lanes
    kinds: TokenKinds

    def logits(self, states: Tensor) -> Tensor:
        return self.backbones[0].logits(states[:, : self.backbones[0].width])


class Batch(NamedTuple):
    """One pass: each row reads the token at a position of a lane."""

    lanes: Indices
    positions: Indices
    uniforms: NDArray[np.float64]  # for the last rows, which draw their lanes' next tokens
    rated: Indices  # the rows whose next token, given or drawn, gets its log-probability
    alternatives: int  # the most that any of those wants

    @property
    def first_draw(self) -> int:
        return len(self.lanes) - len(self.uniforms)

    @property
    def draws(self) -> Draws:
        first = self.first_draw
        return Draws(self.lanes[first:], self.positions[first:], self.uniforms)


class Outcome(NamedTuple):
    tokens: Indices  # [draws]
    heard: NDArray[Any]  # [rows, attributes]: the normal discriminators' probabilities
    is_finite: NDArray[np.bool_]  # [rows]: if not, the backbone overflowed
    ratings: NDArray[np.float32]  # [rated, 1 + 2 * alternatives or more], as `rate` gives them


class Runner(Protocol):
    # Whether a pass may start before the last one's outcome is in. The runner then has to put the
    # tokens that it draws into its own copy of the lanes.
    runs_ahead: bool

    def start(self, batch: Batch) -> Callable[[], Outcome]:
        """Begin a pass. The result waits for its end."""


def rate(logits: Tensor, tokens: Tensor, alternatives: int) -> Tensor:
    """For each row its token's log-probability, then the id and that of each of the likeliest."""
    logprobs = logits.log_softmax(1)
    own = logprobs.gather(1, tokens[:, None])
    if not alternatives:
        return own
    values, ids = logprobs.topk(min(alternatives, logits.shape[1]))
    return torch.cat([own, torch.stack([ids.float(), values], 2).flatten(1)], 1)
