"""Where a text has what is never translated, and what kind of stand-in each part gets."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from twinserve_models.files.inline.parts import Code, Role, splice
from twinserve_models.files.inline.scanner import scan
from twinserve_models.translation.sentences.spelling import Kind

_KINDS = {Role.NAME: Kind.NAME, Role.NUMBER: Kind.NUMBER}


class Verbatim(NamedTuple):
    start: int
    end: int
    kind: Kind
    code: Code = Code("", Role.NAME)


def find_verbatim(text: str, keep: Sequence[str] = ()) -> list[Verbatim]:
    """The spans to carry over untouched, in order and apart."""
    spans = [
        Verbatim(start, end, _KINDS.get(code.role, Kind.MARKUP), code)
        for start, end, code in scan(text)
    ]
    if not keep:
        return spans
    kept = [Verbatim(*match.span(), Kind.NAME) for match in _whole_words(keep).finditer(text)]
    return _merge_overlaps(spans + kept)


def _whole_words(terms: Iterable[str]) -> re.Pattern[str]:
    """Matches any of `terms`, the longest first, and never inside a word."""
    patterns = [
        (r"(?<!\w)" if term[0].isalnum() else "")
        + re.escape(term)
        + (r"(?!\w)" if term[-1].isalnum() else "")
        for term in sorted(terms, key=len, reverse=True)
    ]
    return re.compile("|".join(patterns))


def blank_out(text: str, spans: Sequence[Verbatim], filler: str = " ") -> str:
    """`text` at the same length, with markup as spaces and the other spans as `filler`."""
    if not spans:
        return text
    fillers = {Kind.MARKUP: " "}
    return splice(text, [(a, b, fillers.get(kind, filler) * (b - a)) for a, b, kind, _ in spans])


def _merge_overlaps(spans: Iterable[Verbatim]) -> list[Verbatim]:
    merged: list[Verbatim] = []
    for span in sorted(spans, key=lambda span: span[:3]):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
