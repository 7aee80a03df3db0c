"""HTML cut into text and tags, as the standard's tokenizer cuts it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.document import Page
from twinserve_models.files.documents.markup import templates
from twinserve_models.files.documents.markup.elements import OpenElements
from twinserve_models.files.documents.markup.tags import Tag
from twinserve_models.files.inline.parts import Role

_MARKUP = re.compile(
    rf"""(?P<template>{templates.TAG.pattern})
    | (?P<comment><!--(?:-?>|.*?(?:--!?>|\Z)) | \{{\#\s[^{{}}]*\#\}})
    | <!\[CDATA\[.*?(?:\]\]>|\Z) | <[!?][^>]*+>?
    | (?P<tag></?[A-Za-z](?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+(?P<closed>>)?)""",
    re.VERBOSE | re.DOTALL,
)
_ENDS_OF_RAW_TEXT = {
    name: re.compile(rf"(?i)(?=</{name}[\s/>])|\Z") for name in ("script", "style", "textarea")
}
_MAX_LOOSE_BRACKETS = 20


@dataclass(slots=True)
class Piece:
    """Text if it has no role; otherwise a tag, or a whole element that is not translated."""

    start: int
    end: int
    role: Role | None
    tag: Tag | None = None  # that it starts with
    language: str | None = None  # if an element around it names one
    is_template: bool = False


def pieces_of(page: Page, text: str, span: range, elements: OpenElements) -> Iterator[Piece]:
    """They join to that span of `text`, which is the page's, masked."""
    kept: Piece | None = None  # an element that is not translated, so far
    for piece in _tokens(page, text, span):
        tag = piece.tag
        if tag:
            elements.close_for(tag)
        is_inside = not elements.is_translated
        piece.language = elements.language
        if tag:
            elements.open(tag)
        if is_inside and not (tag and not tag.is_end and tag.translates):
            kept = kept or Piece(piece.start, piece.end, Role.BREAK)
            kept.end = piece.end
            continue
        if kept and tag and tag.is_end and kept.tag and kept.tag.name == tag.name:
            kept.end = piece.end
            yield kept
            kept = None
            continue
        if kept:
            kept.role = Role.BREAK if is_inside else kept.role
            yield kept
            kept = None
        if tag and not tag.is_end and tag.hides_content:
            piece.role = Role.BREAK if piece.role is Role.BREAK else Role.NAME
            if not tag.is_empty:
                kept = piece
                continue
        yield piece
    if kept:
        yield kept


def _tokens(page: Page, text: str, span: range) -> Iterator[Piece]:
    position, limit = span.start, span.stop
    unended: set[re.Pattern[str]] = set()
    while found := _MARKUP.search(text, position, limit):
        count_piece()
        start, end = found.span()
        if start > position:
            yield Piece(position, start, None)
        if found["template"]:
            ending = templates.verbatim_end(found[0])
            if ending and ending not in unended and (last := ending.search(text, end, limit)):
                yield Piece(start, end := last.end(), Role.BREAK)
            else:
                unended.update(filter(None, [ending]))
                role = templates.role_of(found[0])
                yield Piece(start, end, role, is_template=True)
        elif found["closed"]:
            tag = Tag(found[0])
            yield Piece(start, end, tag.role, tag)
            if not tag.is_end and not tag.is_empty and tag.name in _ENDS_OF_RAW_TEXT:
                raw = _ENDS_OF_RAW_TEXT[tag.name].search(text, end, limit)
                assert raw
                yield Piece(end, end := raw.end(), Role.BREAK)
        elif found["tag"] and found[0].count("<") > _MAX_LOOSE_BRACKETS:
            raise page.fault(page.line_at(start), "this is not well-formed HTML: a tag never ends")
        else:
            yield Piece(start, end, Role.MARK if found["comment"] else Role.BREAK)
        position = end
    if position < limit:
        yield Piece(position, limit, None)
