"""What callers ask of a steered model, and what they get back. Nothing here imports torch.

`SteeredModel.prepare_generation` and `prepare_score` check a request against the limits below.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

__all__ = [
    "MAX_CHARACTERS",
    "MAX_LOGIT_BIASES",
    "MAX_STOPS",
    "MAX_STOP_CHARACTERS",
    "MAX_STRENGTH",
    "RANGES",
    "Choice",
    "FinishReason",
    "Generation",
    "GenerationRequest",
    "Score",
    "ScoreRequest",
    "ScoredToken",
]

MAX_CHARACTERS = 100_000  # of a prompt or a text; the model's context length usually binds first
MAX_STRENGTH = 4.0  # in either direction
MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256
MAX_LOGIT_BIASES = 1024
# Both ends are allowed.
RANGES: Mapping[str, tuple[float, float]] = {
    "max_tokens": (0, 1_000_000),
    "min_tokens": (0, 1_000_000),
    "max_sentences": (1, 1000),
    "n": (1, 128),
    "seed": (-(2**63), 2**64 - 1),
    "temperature": (0, 100),
    "top_p": (0, 1),
    "top_k": (0, 1_000_000),
    "repetition_penalty": (0.1, 10),
    "presence_penalty": (-2, 2),
    "frequency_penalty": (-2, 2),
    "no_repeat_ngram": (0, 16),
    "attribute_weight": (0, 100),
    "attribute_top_p": (0, 1),
    "logprobs": (0, 20),
}

FinishReason = Literal["stop", "length"]


@dataclass(frozen=True, kw_only=True)
class GenerationRequest:
    """`n` continuations of one prompt. A sampling field left at None takes its default."""

    # A string is read after the start-of-text token; token ids are read exactly as given.
    prompt: str | Sequence[int] = ""
    # Names, or name to strength: 1 is the tuned default, 0 only scores, negative steers away.
    attributes: Sequence[str] | Mapping[str, float] = ()
    max_tokens: int = 50
    min_tokens: int = 0
    max_sentences: int | None = None
    stop: str | Sequence[str] = ()
    n: int = 1
    # The index of the first choice. Draws depend on the seed and the index, so the prompts of a
    # list can share a seed.
    first_index: int = 0
    seed: int | None = None

    preset: Literal["paper"] | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None  # 0 is no cap
    attribute_weight: float | None = None
    attribute_top_p: float | None = None
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    no_repeat_ngram: int | None = None  # 0 is off
    logit_bias: Mapping[int, float] = field(default_factory=dict)  # from -100 to 100

    echo: bool = False  # each choice's text and tokens begin with the prompt's
    logprobs: int | None = None  # fill `Choice.tokens`, with this many alternatives for each


@dataclass(frozen=True)
class ScoredToken:
    """A token under the plain model, before temperature, penalties and steering."""

    id: int
    text: str  # joined, these give the text; a character split over tokens goes to the last one
    logprob: float | None  # None only for the first of a prompt of token ids
    alternatives: Sequence[tuple[str, float]] = ()  # text and logprob, the likeliest first
    attributes: Mapping[str, float] = field(default_factory=dict)  # filled by scoring only


@dataclass(frozen=True)
class Choice:
    """One continuation, or, as a Progress value, the part of it that is new.

    A choice's parts join to the whole, and only the last has `finish_reason` and `attributes`.
    """

    index: int
    text: str
    finish_reason: FinishReason | None = None
    # For each requested attribute, the heads' own score of prompt and continuation together.
    attributes: Mapping[str, float] = field(default_factory=dict)
    tokens: Sequence[ScoredToken] = ()


@dataclass(frozen=True)
class Generation:
    """The Finished value of a generation job."""

    choices: Sequence[Choice]
    seed: int
    prompt_tokens: int
    completion_tokens: int


@dataclass(frozen=True, kw_only=True)
class ScoreRequest:
    text: str
    attributes: Sequence[str] | None = None  # None is all of them
    tokens: bool = False


@dataclass(frozen=True)
class Score:
    """The Finished value of a scoring job."""

    attributes: Mapping[str, float]  # the tokens' probabilities, averaged with weights 1, 2, 3…
    logprob: float
    perplexity: float
    token_count: int
    tokens: Sequence[ScoredToken] = ()
