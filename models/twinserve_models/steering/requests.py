"""What callers ask of a steered model, and what they get back. Nothing here imports torch.

A field declared with `option` is also a field of the routes, a keyword of the Python API and a
flag. `JobFactory` checks it against its bounds.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from twinserve_models.options import option

MAX_CHARACTERS = 100_000  # of a prompt or a text; the model's context length usually binds first
MAX_STRENGTH = 4.0  # in either direction
MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256
MAX_LOGIT_BIASES = 1024
MAX_DESCRIPTIONS = 16
MAX_DESCRIPTION_CHARACTERS = 300
MAX_BANNED = 256
MAX_BANNED_CHARACTERS = 64
MAX_SCORED_WORDS = 1000
MAX_MESSAGES = 1000
CHAT_TOKENS = 512
TOXIC = "toxic"  # a bundled attribute, which is for steering away
ABOUT = "about:"  # before a description, this makes the name of its score

FinishReason = Literal["stop", "length"]


def split_strength(entry: str) -> tuple[str, float]:
    """`name` or `name=strength`, as on a command line. `E=mc2` is a name."""
    match = re.fullmatch(r"(.*)=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*", entry, re.DOTALL)
    return (match[1].strip(), float(match[2])) if match else (entry.strip(), 1.0)


def steering_options(strengths: Mapping[str, float]) -> dict[str, Any]:
    """`strengths` are by the names of their scores, so descriptions begin with `ABOUT`."""
    about = {name.removeprefix(ABOUT): s for name, s in strengths.items() if name.startswith(ABOUT)}
    attributes = {name: s for name, s in strengths.items() if not name.startswith(ABOUT)}
    return {"about": about, "attributes": attributes}


@dataclass(frozen=True)
class GenerationRequest:
    """`n` continuations of one prompt. A sampling field left at None takes its preset's value."""

    # A string is read after the start-of-text token; token ids are read exactly as given.
    prompt: str | Sequence[int] = ""
    _: KW_ONLY

    messages: Sequence[Mapping[str, str]] | None = option(
        None, "In place of a prompt: a chat to reply to, each turn with its role and content."
    )
    about: str | Sequence[str] | Mapping[str, float] = option(
        (), "What the text should be about: a description, several, or description to strength."
    )
    attributes: Sequence[str] | Mapping[str, float] = option(
        (), "Names, or name to strength (-4 to 4): 1 is usual, 0 only scores, negative steers away."
    )
    banned_words: str | Sequence[str] = option(
        (), "Words or phrases that never appear, as whole words in any letter case."
    )
    max_tokens: int = option(
        50, f"The most tokens in a choice; in a chat, {CHAT_TOKENS} by default.", (0, 1_000_000)
    )
    min_tokens: int = option(0, "The fewest tokens in a choice.", (0, 1_000_000))
    max_sentences: int | None = option(None, "Stop after this many sentences.", (1, 1000))
    stop: str | Sequence[str] = option((), "Stop before the first of these strings.")
    ignore_eos: bool = option(False, "Write on after an end-of-text token.")
    n: int = option(1, "Choices for each prompt.", (1, 128))
    seed: int | None = option(None, "The same seed repeats a result.", (-(2**63), 2**64 - 1))

    preset: Literal["paper"] | None = option(
        None, "`paper` gives the published decoding's defaults. /models lists all defaults."
    )
    temperature: float | None = option(None, "0 is greedy.", (0, 100))
    top_p: float | None = option(
        None,
        "Keep the model's likeliest tokens up to this total probability (the paper's ρ1).",
        (0, 1),
    )
    top_k: int | None = option(None, "The most candidates in a step; 0 is no cap.", (0, 1_000_000))
    attribute_weight: float | None = option(
        None, "How strongly the heads' ratings count (the paper's λ).", (0, 100)
    )
    attribute_top_p: float | None = option(
        None, "Keep the best-rated tokens up to this total probability (the paper's ρ2).", (0, 1)
    )
    ease_in: int | None = option(
        None,
        "The pull towards a goal grows over this many tokens, the first drawn hotter.",
        (0, 100),
    )
    ease_off: float | None = option(
        None, "Tokens that the heads rate above this count as equally good; 1 is off.", (0.1, 1)
    )
    keyword_penalty: float | None = option(
        None, "Steering holds back words that the text has just used; 0 is off.", (0, 10)
    )
    grammar_floor: float | None = option(
        None, "The share of their odds that English function words keep under steering.", (0, 1)
    )
    repetition_penalty: float | None = option(
        None, "Scales down the logits of tokens in the prompt or the text; 1 is off.", (0.1, 10)
    )
    presence_penalty: float | None = option(
        None, "Taken from the logits of tokens already written; 0 is off.", (-2, 2)
    )
    frequency_penalty: float | None = option(
        None, "Taken from a token's logit each time that it is written; 0 is off.", (-2, 2)
    )
    no_repeat_ngram: int | None = option(
        None, "No run of this many tokens comes twice; 0 is off.", (0, 16)
    )
    logit_bias: Mapping[int, float] = option(
        {}, "Token id to a number from -100 to 100, which is added to its logit."
    )
    logprobs: int | None = option(
        None, "Give each token's log-probability, with this many alternatives.", (0, 20)
    )

    # The index of the first choice. Draws depend on the seed and the index, so the prompts of a
    # list can share a seed.
    first_index: int = 0
    echo: bool = False  # each choice's text and tokens begin with the prompt's
    separators: bool = False  # "<|endoftext|>" in the prompt is the token, and not plain text
    streamed: bool = True  # if not, nobody reads the text of Progress events
    caller: str = ""  # callers share no cached prefixes
    fills_context: bool = False  # max_tokens is lowered to what the context leaves


def generation_request(prompt: str = "", **fields: Any) -> GenerationRequest:
    """From the fields that a user has set. A reply needs more room than a continuation."""
    if fields.get("messages") is not None and "max_tokens" not in fields:
        fields |= {"max_tokens": CHAT_TOKENS, "fills_context": True}
    return GenerationRequest(prompt, **fields)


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
    cached_tokens: int = 0  # those of the prompt that came from the prefix cache


@dataclass(frozen=True)
class ScoreRequest:
    text: str
    _: KW_ONLY

    about: str | Sequence[str] = option((), "Descriptions to score the text against.")
    attributes: Sequence[str] | None = option(
        None, "The names to score; by default all, or none if `about` is given."
    )
    tokens: bool = option(False, "Also score each token.")
    windows: bool = option(False, "Score a text longer than the context in overlapping windows.")
    words: bool = option(False, "Also give each word's effect on each attribute.")

    rated: bool = True  # if not, nobody reads its log-probabilities, and they are left at 0
    caller: str = ""


@dataclass(frozen=True)
class ScoredWord:
    text: str
    start: int  # in characters of the scored text
    end: int
    # How much higher the words around it score with it than without, in logits.
    attributes: Mapping[str, float]


@dataclass(frozen=True)
class Score:
    """The Finished value of a scoring job."""

    attributes: Mapping[str, float]  # the tokens' probabilities, as `heads/pooling.py` joins them
    logprob: float
    perplexity: float
    token_count: int
    tokens: Sequence[ScoredToken] = ()
    words: Sequence[ScoredWord] = ()
