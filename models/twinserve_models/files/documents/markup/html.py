"""HTML: its text, and the attributes that people read."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from twinserve_models.files.documents.document import Page
from twinserve_models.files.documents.markup import templates
from twinserve_models.files.documents.markup.elements import OpenElements
from twinserve_models.files.documents.markup.front_matter import add_front_matter
from twinserve_models.files.documents.markup.pieces import Piece, pieces_of
from twinserve_models.files.documents.markup.tags import (
    SPACES,
    escaped,
    is_foreign,
    text_parts,
    with_shortcodes_paired,
)
from twinserve_models.files.inline.parts import Code, Part, Role, joined, spell
from twinserve_models.files.inline.target import Target

_ROOT = re.compile(r"(?i)<(?:html|body)\s[^<>]*")
_LANGUAGE = re.compile(r"""(?i)((?<![\w-])lang\s*=\s*["']?)[\w-]+""")
_CHARSET = re.compile(r"""(?i)<meta\s[^<>]*?\bcharset=["']?([\w-]+)""")


class Html(Page):
    separator = "\n"
    encoding_label = _CHARSET
    comment = re.compile("<!--")

    def _read(self) -> None:
        span = range(add_front_matter(self), len(self.text))
        add_html(self, templates.masked_page(self), span, OpenElements())

    def declare(self, markup: str, language: str) -> str:
        tag = language.replace("_", "-")
        return _ROOT.sub(lambda root: _LANGUAGE.sub(lambda at: at[1] + tag, root[0]), markup)


class _Stretch(NamedTuple):
    span: tuple[int, int]
    pieces: Sequence[Piece]
    tag: str  # if it is one tag of a block; with a slash if that is its end
    is_prose: bool


def add_html(page: Page, text: str, span: range, elements: OpenElements) -> None:
    """Adds each run of text, framed by the tags that hold just it, and each other tag.

    `text` is the page's, masked.
    """
    stretches = _stretches(text, pieces_of(page, text, span, elements))
    ahead = deque(islice(stretches, 3))
    while ahead:
        opening, *rest = ahead
        tag = opening.tag
        is_framed = len(rest) == 2 and rest[0].is_prose and not (rest[0].tag or opening.is_prose)
        if is_framed and tag and rest[1].tag == f"/{tag}" and tag != "body":
            own, outer = rest[0], (opening.span[0], rest[1].span[1])
            ahead.clear()
        else:
            own, outer = ahead.popleft(), opening.span
        kind = "heading" if re.fullmatch("h[1-6]|title", tag) and own is not opening else "text"
        kind = "cell" if tag in ("td", "th") and own is not opening else kind
        write = partial(write_pieces, text, own.pieces) if own.is_prose else None
        block = page.add(f"<{own.tag}>" if own.tag or not write else kind, own.span, write, outer)
        block.context = "html" if write else block.context
        ahead.extend(islice(stretches, 3 - len(ahead)))


def _stretches(text: str, pieces: Iterable[Piece]) -> Iterator[_Stretch]:
    """Text with its inline tags, and each tag of a block by itself."""
    for is_block, group in groupby(pieces, lambda piece: piece.role is Role.BREAK):
        together = [] if is_block else list(group)
        is_apart = not has_prose(text, together)
        for run in ([piece] for piece in together or group) if is_apart else [together]:
            start, tag = run[0].start, run[0].tag
            if (whole := text[start : run[-1].end]).strip(SPACES):
                lead = len(whole) - len(whole.lstrip(SPACES))
                span = start + lead, start + len(whole.rstrip(SPACES))
                name = "/" * tag.is_end + tag.name if tag and is_apart else ""
                yield _Stretch(span, run, name, has_prose(text, run))


def has_prose(text: str, pieces: Iterable[Piece]) -> bool:
    return any(
        (piece.tag and piece.tag.read)
        or (piece.is_template and templates.has_prose(text[piece.start : piece.end]))
        or (piece.role is None and text[piece.start : piece.end].strip())
        for piece in pieces
    )


def write_pieces(text: str, pieces: Sequence[Piece], target: Target) -> str:
    parts: list[Part] = []
    as_spelt = []  # with its entities and wraps
    for piece in pieces:
        source, tag = text[piece.start : piece.end], piece.tag
        if piece.is_template:
            code = templates.code_of(source, target)
        elif tag and (tag.language or not is_foreign(piece.language, target)):
            rest = templates.unmasked(source[len(tag.source) :])
            code = Code(tag.written(target) + rest, piece.role or tag.role, tag.name)
        elif piece.role or is_foreign(piece.language, target):
            code = Code(
                templates.unmasked(source), piece.role or Role.NAME, tag.name if tag else ""
            )
        else:
            parts += text_parts(source, target)
            as_spelt.append(templates.unmasked(source))
            continue
        parts.append(code)
        as_spelt.append(code.source)
    translated = target.translate(parts := with_shortcodes_paired(parts))
    written = "".join(as_spelt) if translated == joined(parts) else spell(translated, escaped)
    return written.strip(SPACES)
