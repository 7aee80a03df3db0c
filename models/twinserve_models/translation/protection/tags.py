"""Taking paired inline tags out of a text, so that the network reads whole words and sentences."""

import re
from collections.abc import Iterator, Sequence

from twinserve_models.translation.protection.verbatim import Verbatim
from twinserve_models.translation.sentences.pairs import Mark
from twinserve_models.translation.sentences.spelling import Kind

# No sentence runs on through one of these.
BLOCK_TAG = re.compile(
    r"</?(?:p|div|br|hr|h[1-6]|[uod]l|li|d[td]|table|t[rdh]|thead|tbody|blockquote|pre|section"
    r"|article|header|footer|nav|title|option|html|head|body)(?![\w:.-])",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)([\w:.-]++).*(?<!/)>", re.DOTALL)
_EMPHASIS = ("**", "__", "~~")
_DEEPEST_UNCLOSED = 8  # how many tags with no partner a pair may enclose


def take_out_pairs(text: str, spans: Sequence[Verbatim]) -> tuple[str, list[Mark]]:
    """The text without them, and where they were. A pair that encloses nothing stays."""
    parts, marks, position, length = [], [], 0, 0
    for (start, end, _), opens in sorted(_paired(text, spans)):
        if between := text[position:start]:
            parts.append(between)
            length += len(between)
        marks.append(Mark(length, text[start:end], opens))
        position = end
        # <a>One</a><a>Two</a> are two words.
        if parts and parts[-1][-1].islower() and text[end : end + 1].isupper():
            parts.append(" ")
            length += 1
            marks[-1] = marks[-1]._replace(offset=length) if opens else marks[-1]
    return "".join(parts) + text[position:], marks


def _paired(text: str, spans: Sequence[Verbatim]) -> Iterator[tuple[Verbatim, bool]]:
    unclosed: list[tuple[str, Verbatim]] = []
    for span in spans:
        if span.kind != Kind.MARKUP:
            continue
        name, may_open, may_close = _role(text, span)
        names = [name for name, _ in reversed(unclosed[-_DEEPEST_UNCLOSED:])]
        if may_close and name in names:
            del unclosed[len(unclosed) - names.index(name) :]
            _, opening = unclosed.pop()
            if opening.end < span.start:
                yield from [(opening, True), (span, False)]
        elif may_open:
            unclosed.append((name, span))


def _role(text: str, span: Verbatim) -> tuple[str, bool, bool]:
    """What a piece of markup pairs by, and whether it can open and close a pair."""
    markup = text[span.start : span.end]
    if markup in _EMPHASIS:
        before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
        return markup, bool(after.strip()), bool(before.strip())
    if markup in ("[", "![") or markup.startswith("]("):
        return "[", markup[0] != "]", markup[0] == "]"
    if (tag := _TAG.fullmatch(markup)) and markup.count("<") == 1 and not BLOCK_TAG.match(markup):
        return tag[2].lower(), not tag[1], bool(tag[1])
    return "", False, False
