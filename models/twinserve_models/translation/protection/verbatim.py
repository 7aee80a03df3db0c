"""Finding what is never translated: addresses, format placeholders, markup and emoji."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from twinserve_models.translation.sentences.spelling import Kind


class Verbatim(NamedTuple):
    start: int
    end: int
    kind: Kind


# Repeats are bounded, so that no text makes the search quadratic.
_PATTERNS = {
    Kind.MARKUP: r"""
        (?<=\p{L}{4})<\w{1,8}>[\d*†,]{1,8}</\w{1,8}>(?!\w)  # a footnote's number
        | </?[A-Za-z0-9][^<>\n]{0,1000}> | <!--.{0,1000}?--> | \*\*|__(?!\w{0,100}__)|~~
        | (?:[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9\#*]\ufe0f?\u20e3)
          [\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u200d\ufe0f\U000e0020-\U000e007f]*
        | !?\[(?=[^\[\]\n]{1,300}\]\([^()\s]{1,1000}\)) | \]\([^()\s]{1,1000}\)
        | (?<!\S)[:;]-?[()DP](?!\S)
    """,
    Kind.NUMBER: r"""
        %(?:\d{1,2}\$|\(\w{1,60}\))?[-+0\#]?\d{0,3}(?:\.\d{1,3})?(?:l{1,2}|z)?[dfgiu](?![a-z]) | %%
        | \{\{?\ ?(?:n|num|count|number|total)\ ?\}?\}
    """,
    Kind.NAME: r"""
        \b(?:[a-z][a-z0-9+]{1,15}://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'”»“]
        | (?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}
        | (?<![\w.-])[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}
          \.(?:com|org|net|io|dev|edu|gov|de|fr|cz|uk|eu|txt|pdf|csv|json|html|png|jpg|py|zip)\b
          (?:/[^\s<>"]*[\w/])?
        | `[^`\n]{1,500}` | \[X\d{1,6}X\]  # Weblate's stand-in
        | (?<![\w:]):[a-z][a-z0-9_]{1,40}:(?![\w:`])  # an emoji's short code
        | \$?\{\{[^{}\n]{0,200}\}\} | [$%]?\{[^{}\n]{0,200}\} | \$[A-Za-z_]\w*
        | %(?:\d{1,2}\$|\(\w{1,60}\))?[-+0\#]?\d{0,3}(?:\.\d{1,3})?[srx@](?![a-z]) | %[A-Z_]{2,60}%
        | (?<!\d)%[A-Za-z1-9](?![A-Za-z\d])
        | (?<![\w&])[@\#][^\W\d]\w* | &(?:[a-zA-Z]{2,10}|\#x?[0-9a-fA-F]{1,6});
        | (?<![^\s"'“„‘«(])(?:~|\.{1,2}|[A-Z]:)?[/\\][\w.-]{1,100}(?:[/\\][\w.-]{0,99}\w){1,30}/?
    """,
}
_VERBATIM = regex.compile(
    "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _PATTERNS.items()), regex.VERBOSE
)
# Most prose has none of what the patterns begin with or turn on, and this search is far quicker.
_UNUSUAL = re.compile(r"""[^a-zA-ZÀ-ž\d\s.,:;!?()"'’“”„«»–—…-]|[.:;][^\s"”]""")


def find_verbatim(text: str, keep: Sequence[str] = ()) -> list[Verbatim]:
    """The spans to carry over untouched, in order and apart."""
    matches = _VERBATIM.finditer(text) if _UNUSUAL.search(text) else ()
    spans = [Verbatim(each.start(), each.end(), Kind[str(each.lastgroup)]) for each in matches]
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


def blank_out(text: str, spans: Iterable[Verbatim], filler: str = " ") -> str:
    """`text` at the same length, with markup as spaces and the other spans as `filler`."""
    parts, position = [], 0
    for start, end, kind in spans:
        parts += [text[position:start], (" " if kind == Kind.MARKUP else filler) * (end - start)]
        position = end
    return "".join(parts) + text[position:]


def _merge_overlaps(spans: Iterable[Verbatim]) -> list[Verbatim]:
    merged: list[Verbatim] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
