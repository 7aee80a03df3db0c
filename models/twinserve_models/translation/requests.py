"""What callers ask of the translator, and what they get back. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from twinserve_models.options import option

Decoding = Literal["parallel", "serial", "sample"]
Address = Literal["formal", "informal"]
UNDETERMINED = "und"  # the detected language of a text with no words

Check = Literal[
    "copy",
    "language",
    "dropped",
    "doubled",
    "repeated",
    "figures",
    "formality",
    "untranslated",
    "inflected",
    "pieces",
    "unsure",
    "slur",
]
FAILURES: Mapping[Check, str] = {
    "copy": "the translation merely copies its source",
    "language": "the translation has words of another language",
    "dropped": "the translation seems to leave something out",
    "doubled": "the translation seems to say something twice",
    "repeated": "the translation repeats a word that its source has once",
    "figures": "the translation's figures differ from its source's",
    "formality": "the translation addresses its reader in the other form",
    "untranslated": "a sentence in no served language is left as it was",
    "inflected": "a glossary term stands as given for an inflected form, so check its ending",
    "pieces": "the sentence was translated in pieces, so as to keep its placeholders",
    "slur": "the model wrote a slur that the source lacks, so the sentence is left as it was",
    "unsure": "the model is unsure of the translation, and may have made it up",
}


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


@dataclass(frozen=True)
class TranslationRequest:
    """One text, which may hold many sentences and lines."""

    text: str
    _: KW_ONLY
    source: str = option("auto", "A language's code or name, or auto.")
    targets: Sequence[str] | None = option(None, "By default, each that a sentence is not in.")
    glossary: Mapping[str, Mapping[str, str]] = option(
        {}, "Target language to term to the words that must translate it."
    )
    keep: Sequence[str] = option((), "Strings to carry over untouched.")
    known: Mapping[str, str] = option(
        {}, "Language to a finished translation of this text, used as a further source."
    )
    partial: Mapping[str, str] = option(
        {}, "Language to words that the translation must hold, in this order."
    )
    format: Literal["text", "paragraphs", "markdown", "html", "icu"] = option(
        "text",
        "In text every line stays a line; in paragraphs, single line breaks are wraps. "
        "Of markdown, html and icu, only the prose is translated.",
    )
    formality: Literal["default", "formal", "informal"] = option(
        "default", "Address the reader as Sie, vous and vy, or as du, tu and ty."
    )
    interface: bool | None = option(
        None, "Whether the text is an app's label or message. By default, in catalogues and icu."
    )
    numbers: Literal["localise", "keep"] = option(
        "localise", "Give amounts the target's separators and clock, or keep them as written."
    )
    decoding: Literal["parallel", "serial", "sample"] = option(
        "parallel", "Every gap at once, one insertion a round, or sampled."
    )
    beams: int | None = option(
        None,
        "Wordings to try side by side. More is better and slower. By default the translator's own.",
        (1, LIMITS.beams),
    )
    temperature: float = option(0.5, "For sampling.", (0, LIMITS.temperature))
    seed: int | None = option(None, "For sampling. Repeats a result.")
    n: int = option(1, "Samples; the others come in alternatives.", (1, LIMITS.n))
    trace: bool = option(False, "Also return the canvas after each round.")
    # By target, how a file has addressed its readers so far. A translator follows it if it can.
    usual_addresses: Mapping[str, Address] = field(default_factory=dict)
    is_message: bool = False  # of a catalogue; unlike `interface`, no translator refuses it

    @property
    def is_interface(self) -> bool:
        return self.is_message if self.interface is None else self.interface


class Detection(NamedTuple):
    language: str  # the likeliest of those served
    probability: float  # among those; 0 if the text seems to be in none of them


@dataclass(frozen=True)
class Problem:
    """A check that one sentence failed."""

    check: Check
    sentence: str  # the source's


@dataclass(frozen=True)
class Translation:
    text: str
    confidence: float  # an estimate of chrF against a human translation, from 0 to 1
    glossary_applied: Sequence[str] = ()
    alternatives: Sequence[str] = ()  # the other n - 1 samples, the surest first
    problems: Sequence[Problem] = ()
    model: str = ""  # the translator that wrote it
    from_memory: int = 0  # how many of its sentences a translation memory gave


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

    languages: Sequence[str] | None = option(None, "By default all.")
    n: int = option(1, "Sentences to sample.", (1, LIMITS.n))
    temperature: float = option(0.7, "Higher is more varied.", (0, LIMITS.temperature))
    seed: int | None = option(None, "Repeats a result. The reply gives the one used.")
    partial: Mapping[str, str] = option(
        {}, "Language to words that the sentence must hold, in this order."
    )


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
    failed_checks: Sequence[Check] = ()
    warnings: Sequence[str] = ()  # the same in words
