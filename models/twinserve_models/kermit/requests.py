"""What callers ask of the translator, and what they get back. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

__all__ = [
    "LIMITS",
    "UNDETERMINED",
    "Decoding",
    "JointRequest",
    "JointResult",
    "Translation",
    "TranslationLimits",
    "TranslationRequest",
    "TranslationResult",
    "TranslationScore",
    "TranslationScoreRequest",
]

Decoding = Literal["parallel", "serial", "sample"]
UNDETERMINED = "und"  # the detected language of a text with no words


@dataclass(frozen=True)
class TranslationLimits:
    characters: int = 50_000  # of a text, or of a known or candidate translation
    sentences: int = 2_000  # of a text, times n
    n: int = 16
    beams: int = 8
    temperature: float = 5.0
    glossary_terms: int = 1_000  # for each language
    keep_strings: int = 200
    term_characters: int = 200  # of a glossary term, its translation, or a string to keep
    partial_words: int = 32
    given_tokens: int = 256  # of one sentence with its glossary terms and partial words
    scored_sentences: int = 100
    scored_tokens: int = 192  # of one sentence of /score/translations


LIMITS = TranslationLimits()


@dataclass(frozen=True, kw_only=True)
class TranslationRequest:
    """One text, which may hold many sentences and lines."""

    text: str
    source: str = "auto"
    targets: Sequence[str] | None = None  # every other language by default
    glossary: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by target language
    keep: Sequence[str] = ()
    known: Mapping[str, str] = field(default_factory=dict)
    partial: Mapping[str, str] = field(default_factory=dict)
    decoding: Decoding = "parallel"
    beams: int = 3  # first tokens that "parallel" tries side by side
    temperature: float = 0.5  # with `seed` and `n`, for "sample" only
    seed: int | None = None
    n: int = 1
    trace: bool = False


@dataclass(frozen=True)
class Translation:
    text: str
    confidence: float  # an estimate of chrF against a human translation, from 0 to 1
    glossary_applied: Sequence[str] = ()
    alternatives: Sequence[str] = ()  # the other n - 1 samples, the surest first


@dataclass(frozen=True)
class TranslationResult:
    """The Finished value of a translation job."""

    source: str
    rounds: int
    translations: Mapping[str, Translation]
    warnings: Sequence[str] = ()
    seed: int | None = None  # when sampling
    trace: Sequence[Mapping[str, str]] | None = None  # each target's text after each round


@dataclass(frozen=True, kw_only=True)
class JointRequest:
    """`n` new sentences, each in all of `languages`."""

    languages: Sequence[str] | None = None  # all by default
    n: int = 1
    temperature: float = 0.7
    seed: int | None = None
    partial: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class JointResult:
    """The Finished value of a joint job."""

    seed: int
    texts: Sequence[Mapping[str, str]]  # for each sample, by language


@dataclass(frozen=True, kw_only=True)
class TranslationScoreRequest:
    """Its job's Finished value is a dict of TranslationScore by language."""

    text: str
    source: str = "auto"
    translations: Mapping[str, str]


@dataclass(frozen=True)
class TranslationScore:
    logprob: float  # in nats: a lower bound over fixed insertion orders
    confidence: float
