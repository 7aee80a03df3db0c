"""Checking requests against the limits, and resolving their language names."""

import secrets
from collections.abc import Mapping, Sequence, Set
from typing import TypeVar

from twinserve_models.errors import InputError
from twinserve_models.options import check_options, check_text, replaced
from twinserve_models.translation.languages.names import resolve_language
from twinserve_models.translation.requests import LIMITS, JointRequest, TranslationRequest
from twinserve_models.translation.sentences.spelling import plain_spelling

T = TypeVar("T")


def checked_translation(request: TranslationRequest, served: Sequence[str]) -> TranslationRequest:
    """All but `source`, which may need detecting."""
    check_text(request.text, LIMITS.characters, "text")
    check_options(request)
    if request.n > 1 and request.decoding != "sample":
        raise InputError('n above 1 needs decoding "sample": the others have one result.', "n")
    check_count(len(request.keep), LIMITS.keep_strings, "strings", "keep")
    _check_terms(request.keep, "keep")
    for entries in request.glossary.values():
        check_count(len(entries), LIMITS.glossary_terms, "terms", "glossary")
        _check_terms([*entries, *entries.values()], "glossary")
    for text in request.known.values():
        check_text(text, LIMITS.characters, "known")
    return replaced(
        request,
        targets=_language_list(request.targets, served, "targets"),
        glossary=by_language(request.glossary, served, "glossary"),
        keep=[string.strip() for string in request.keep],
        known=by_language(request.known, served, "known"),
        partial=_checked_partial(request.partial, served),
        seed=seed_or_random(request.seed),
    )


def check_controls(request: TranslationRequest, controls: Set[str], translator: str) -> None:
    for name in ("known", "partial", "trace", "interface"):
        if getattr(request, name) and name not in controls:
            raise InputError(f"{translator} does not support {name}: leave it out.", name)
    if request.decoding not in ("parallel", *controls):
        raise InputError(f"{translator} does not support {request.decoding} decoding.", "decoding")


def checked_joint(request: JointRequest, served: Sequence[str]) -> JointRequest:
    check_options(request)
    languages = _language_list(request.languages, served, "languages") or list(served)
    partial = _checked_partial(request.partial, served)
    check_partial_is_used(partial, languages)
    return replaced(request, languages=languages, partial=partial)


def check_partial_is_used(partial: Mapping[str, str], written: Sequence[str]) -> None:
    if unused := [key for key, words in partial.items() if key not in written and words.strip()]:
        raise InputError(
            f"partial has words for {unused[0]}, which is not being written. "
            f"The languages being written are: {', '.join(written) or 'none'}.",
            "partial",
        )


def check_given_tokens(count: int, param: str) -> None:
    if count > LIMITS.given_tokens:
        raise InputError(
            f"One sentence and the words that it must hold come to {count} tokens, and the limit "
            f"is {LIMITS.given_tokens}. Give fewer or shorter ones in {param}.",
            param,
        )


def check_count(count: int, limit: int, unit: str, param: str) -> None:
    if count > limit:
        raise InputError(f"{param} has {count} {unit}, and the limit is {limit}.", param)


def by_language(values: Mapping[str, T], served: Sequence[str], param: str) -> dict[str, T]:
    resolved = {resolve_language(name, served, param): value for name, value in values.items()}
    if len(resolved) < len(values):
        raise InputError(f"{param} names one language twice: keep one spelling of it.", param)
    return resolved


def seed_or_random(seed: int | None) -> int:
    return secrets.randbelow(2**31) if seed is None else seed


def _language_list(
    names: Sequence[str] | None, served: Sequence[str], param: str
) -> list[str] | None:
    if names is None:
        return None
    if not names:
        raise InputError(
            f"{param} is empty: leave it out, or name some of {', '.join(served)}.", param
        )
    names = [names] if isinstance(names, str) else names
    return list(
        dict.fromkeys(resolve_language(name, served, param) for name in dict.fromkeys(names))
    )


def _checked_partial(partial: Mapping[str, str], served: Sequence[str]) -> dict[str, str]:
    for words in partial.values():
        check_text(words, 2 * LIMITS.term_characters, "partial")
        check_count(len(words.split()), LIMITS.partial_words, "words", "partial")
    return by_language(partial, served, "partial")


def _check_terms(terms: Sequence[str], param: str) -> None:
    for term in terms:
        check_text(term, LIMITS.term_characters, param)
        if not plain_spelling(term):
            raise InputError(f"{param} holds an empty string: remove it.", param)
