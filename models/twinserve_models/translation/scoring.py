"""What scoring a given translation needs, whichever network reads it."""

from collections.abc import Sequence
from typing import NamedTuple

from twinserve_models.errors import InputError
from twinserve_models.translation.attempts import FAILED_CHECK
from twinserve_models.translation.checks.values import figures_differ
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.requests import FAILURES, Check, TranslationScore
from twinserve_models.translation.sentences.spelling import plain_spelling
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.tools import Tools

_MAX_CHARACTERS = 5000  # of a passage: far more than its tokens can spell, but for addresses


class SentenceScore(NamedTuple):
    logprob: float
    confidence: float
    checks: Sequence[Check]


def paired(text: Document, candidate: Document) -> list[tuple[Sentence, Sentence]]:
    """Sentence by sentence if both have as many, or else as one passage."""
    pairs = [(text.as_one_sentence(), candidate.as_one_sentence())]
    if len(text.sentences) == len(candidate.sentences) > 1:
        pairs = list(zip(text.sentences, candidate.sentences, strict=True))
    longest = max(len(sentence.text) for pair in pairs for sentence in pair)
    check_length(longest, _MAX_CHARACTERS, "characters")
    return pairs


def check_length(length: int, limit: int, unit: str) -> None:
    if length > limit:
        raise InputError(
            f"A passage of {length} {unit} is over the limit of {limit}. Long texts are scored "
            "sentence by sentence, so both sides need as many sentences.",
            "translations",
        )


def failed_checks(tools: Tools, sentence: Sentence, candidate: Sentence) -> list[Check]:
    ours, theirs = (
        plain_spelling(blank_out(each.text, each.verbatim)) for each in (sentence, candidate)
    )
    checks = tools.inspector(candidate.language).inspect_given(ours, theirs)
    if figures_differ(ours, sentence.language, theirs, candidate.language):
        checks.append("figures")
    return checks


def summed_up(parts: Sequence[SentenceScore]) -> TranslationScore:
    """A text is as doubtful as its worst sentence."""
    lowest = min(part.confidence for part in parts)
    checks = list(dict.fromkeys(check for part in parts for check in part.checks))
    return TranslationScore(
        logprob=sum(part.logprob for part in parts),
        confidence=lowest * FAILED_CHECK if checks else lowest,
        failed_checks=checks,
        warnings=[FAILURES[check] for check in checks],
    )
