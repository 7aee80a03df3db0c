"""What a sampler is asked, and what it answers.

It chooses each row's next token by nucleus sampling, plain or attribute-driven (Eq. 9 to 11).
`KernelSampler` does so on the CPU, and `StaticSampler` on a GPU.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from twinserve_models.steering.presets import Sampling

__all__ = ["OVERFLOW", "SETTINGS", "Draw", "Sampled", "Sampler", "most_candidates", "tabulate"]

OVERFLOW = "The backbone overflowed. Try a wider --precision."
SETTINGS = 7  # the columns of a table before the strengths

_GREEDY = 1e-6  # a temperature that leaves only the best token, and overflows nothing


class Draw(NamedTuple):
    """How one row is to be sampled."""

    settings: Sampling
    strengths: Mapping[str, float]
    key: tuple[int, ...]  # seed, choice and position: all that the random numbers depend on

    @property
    def is_steered(self) -> bool:
        return any(self.strengths.values())

    @property
    def uniform(self) -> float:
        """A number in (0, 1]."""
        digest = hashlib.blake2b(repr(self.key).encode(), digest_size=6).digest()
        return (int.from_bytes(digest) + 1) / 2**48


class Sampled(NamedTuple):
    tokens: list[int]
    # p(attribute | prefix) of each row's state, by the normal discriminators. They come with the
    # tokens so that a GPU is waited for once. A row is sure to get only those that it names.
    probabilities: list[list[float]]


class Sampler(Protocol):
    def __call__(self, logits: Tensor, states: Tensor, draws: Sequence[Draw]) -> Sampled:
        """Raises FloatingPointError if a state is not finite."""


def tabulate(draws: Sequence[Draw], names: Sequence[str], vocabulary: int) -> NDArray[np.float64]:
    """A row for each draw: its `SETTINGS`, then the strength of each of `names`."""
    return np.array(
        [
            [
                max(draw.settings.temperature, _GREEDY),
                draw.settings.top_p,
                _cap(draw, vocabulary),
                draw.settings.attribute_weight,
                draw.settings.attribute_top_p,
                draw.uniform,
                draw.is_steered,
                *[draw.strengths.get(name, 0.0) for name in names],
            ]
            for draw in draws
        ],
        np.float64,
    )


def most_candidates(draws: Sequence[Draw], vocabulary: int) -> int:
    """The most tokens that any of the draws can have in its nucleus."""
    return max((_cap(draw, vocabulary) for draw in draws), default=1)


def _cap(draw: Draw, vocabulary: int) -> int:
    return min(draw.settings.top_k or vocabulary, vocabulary)
