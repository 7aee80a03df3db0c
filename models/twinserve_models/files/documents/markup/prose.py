"""The translation of one paragraph, heading or cell of Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from markdown_it.token import Token

from twinserve_models.files.documents.markup import templates
from twinserve_models.files.documents.markup.blocks import read_blocks
from twinserve_models.files.documents.markup.spans import read_spans
from twinserve_models.files.documents.markup.tags import (
    Tag,
    is_foreign,
    quoted,
    with_shortcodes_paired,
)
from twinserve_models.files.inline.lines import LETTER
from twinserve_models.files.inline.parts import (
    Code,
    Part,
    Role,
    UnusableError,
    has_role,
    joined,
    spell,
)
from twinserve_models.files.inline.target import Target, unchanged

TITLE = re.compile(r"""(?<=\s)("[^"\\]+"|'[^'\\]+')(?=\s*+\)?\Z)""")  # of a link or its definition

# Python-Markdown shows a backslash before any other character, so those become entities.
_ESCAPES = {c: f"\\{c}" for c in "\\`*_{}[]()#+-.!>|"} | {"<": "&lt;", "&": "&amp;"}
_ESCAPES |= {c: f"&#{ord(c)};" for c in "~$^=:/?;"}
_SYNTAX = "\\`*_{}[]<~$^|"  # to some parser, wherever it stands
_ANY_SYNTAX = re.compile(
    rf"[{re.escape(_SYNTAX)}]|&(?=#?\w+;)|([=+])(?=\1)|:(?=[a-z0-9_+-]+:)|!\Z|\A\("
)
_BLOCK_START = re.compile(r"(?m)^(\d{1,9}(?=[.)]))?([-+#>=:.)!?/;])")
_PLAIN_START = re.compile(r"(?!import |export )[^\W\d_][^\n]*")
_ROLES = {"name": Role.NAME, "mark": Role.MARK, "own_line": Role.BREAK, "icon": Role.NAME}
_WITH_INNER_PROSE = ("template", "tag", "attributes", "image", "link_close")
_PARAGRAPH = ["inline"]
_NEW_LINE = Code("\n", Role.BREAK)
_SOFT_BREAK = Code(" ", Role.BREAK)


@dataclass
class Prose:
    is_mdx: bool
    generator: str
    references: Mapping[str, Any] = field(default_factory=dict)

    def translate(self, content: str, target: Target, is_block: bool = False) -> str:
        """Escapes no more than it must for the translation to parse to what was meant."""
        tokens = self._tokens(content)
        translated = target.translate(parts := self._parts(tokens, target))
        has_inner_prose = any(t.type in _WITH_INNER_PROSE for t in tokens)
        as_it_was = self._parts(tokens, unchanged()) if has_inner_prose else parts
        if (meant := _spelling(translated)) == _spelling(as_it_was):
            return content
        shapes = _PARAGRAPH, self._blocks(content) if is_block else []
        for written in _spellings(translated, tokens):
            is_same = _spelling(self._parts(self._tokens(written), unchanged())) == meant
            if is_same and (not is_block or self._blocks(written) in shapes):
                return written
        raise UnusableError("the translation would parse to another tree")

    def words(self, content: str) -> str:
        """What its anchor is made of. That cannot be known if a template writes part of it."""
        if not re.search(r"[^\w ,.?'-]|_", content):
            return content
        try:
            tokens = self._tokens(content.replace("\n", " "))
        except UnusableError:
            return ""
        if any(token.type == "template" for token in tokens):
            return ""
        spelt = ("name",) if self.generator == "mkdocs" else ("name", "icon")
        shown = (
            token.meta["source"] if token.type in spelt else token.content
            for token in tokens
            if token.type in ("text", "text_special", "code_inline", *spelt)
        )
        return templates.unmasked("".join(shown))

    def as_paragraph(self, text: str) -> str:
        """A heading's `1. Start` would make a list."""
        return text if self._blocks(text) == _PARAGRAPH else _as_no_block(text)

    def _masked(self, content: str) -> str:
        return content if self.is_mdx else templates.masked(content)

    def _tokens(self, content: str) -> list[Token]:
        return read_spans(self._masked(content), self.references, self.is_mdx)

    def _blocks(self, text: str) -> list[str]:
        if _PLAIN_START.fullmatch(text):
            return _PARAGRAPH
        found: list[Token] = []
        read_blocks(self._masked(text), self.is_mdx, found.append, self.generator)
        kinds = [token.type for token in found if not token.type.startswith("paragraph")]
        return kinds + ["heading"] * text.startswith("#")  # Python-Markdown's need no space

    def _parts(self, tokens: Sequence[Token], target: Target) -> list[Part]:
        parts: list[Part] = []
        stream, foreign = iter(tokens), ""
        for token in stream:
            if token.markup == "autolink":
                next(stream)
                part: Part = Code(templates.unmasked(next(stream).meta["source"]), Role.NAME)
            else:
                part = self._part(token, target)
            if (tag := token.meta.get("tag")) and not tag.is_empty:
                if is_foreign(tag.language, target) or tag.name == foreign:
                    foreign = "" if tag.is_end else tag.name
            elif foreign and token.type == "text":
                part = _Words(spell([part]), Role.NAME)
            last = parts[-1] if parts else ""
            if token.type == "attributes" and isinstance(last, Code) and last is not _SOFT_BREAK:
                parts[-1] = replace(last, source=last.source + spell([part]))
            elif part:
                parts.append(part)
        return with_shortcodes_paired(_with_edges_settled(joined(_with_breaks_settled(parts))))

    def _part(self, token: Token, target: Target) -> Part:
        kind, source = token.type, token.meta.get("source", token.markup)
        if kind in ("text", "text_special"):
            return templates.unmasked(token.content)
        if kind == "softbreak":
            return _SOFT_BREAK
        if kind == "hardbreak":
            return Code("\\\n" if source.startswith("\\") else "  \n", Role.BREAK)
        if kind == "template":
            return templates.code_of(source, target)
        if kind == "tag":
            return _element(token.meta["tag"], source, target)
        if kind == "attributes":
            written = Tag(f"<x {source[1:-1]} >").written(target)
            return Code(f"{{{written[3:-2]}}}", Role.BREAK)
        if kind in _ROLES or kind == "html_inline":
            role = _ROLES.get(kind, Role.MARK)
            return Code(templates.unmasked(source or token.content), role, kind)
        source = source.replace("\n", " ")
        if kind in ("image", "link_close") and source.endswith(")"):
            source = TITLE.sub(lambda title: quoted(title[0], target), source)
        source = templates.unmasked(source)
        if kind == "image":
            alt = templates.unmasked(token.content)
            alt = alt if "![" in alt else self.translate(alt, target)
            return Code(f"![{alt}".replace("\n", " ") + source, Role.MARK)
        if token.nesting:
            role = Role.OPEN if token.nesting > 0 else Role.CLOSE
            return Code("[" if kind == "link_open" else source, role, token.tag)
        return Code(source, Role.NAME)


class _Words(Code):
    """Text in another language, which stays."""


def _element(tag: Tag, source: str, target: Target) -> Code:
    content = templates.unmasked(source[len(tag.source) :])
    role = Role.NAME if content and tag.role is not Role.BREAK else tag.role
    return Code(tag.written(target) + content, role, tag.name)


def _with_breaks_settled(parts: Sequence[Part]) -> Iterator[Part]:
    """Wrapped lines are joined, but a statement or a row of kramdown's tables keeps its line."""
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if part is _SOFT_BREAK:
            is_row = isinstance(after, str) and after.startswith("|")
            is_kept = is_row or has_role(before, Role.BREAK) or has_role(after, Role.BREAK)
            yield _NEW_LINE if is_kept else " "
        else:
            yield part


def _with_edges_settled(parts: list[Part]) -> list[Part]:
    """An icon before or after all the words is no part of the sentence."""
    worded = [n for n, part in enumerate(parts) if isinstance(part, str) and LETTER.search(part)]
    return [
        replace(part, role=Role.MARK)
        if isinstance(part, Code)
        and part.tag == "icon"
        and worded
        and not worded[0] < n < worded[-1]
        else part
        for n, part in enumerate(parts)
    ]


def _spelling(parts: Sequence[Part]) -> list[Part]:
    """Without the roles, which depend on where a part stands."""
    return joined(
        part.source
        if isinstance(part, _Words)
        else Code(part.source, Role.NAME)
        if isinstance(part, Code)
        else part
        for part in parts
    )


def _spellings(parts: Sequence[Part], tokens: Sequence[Token]) -> Iterator[str]:
    """Ever more careful ones. Syntax that the source's text lacks is escaped in all of them."""
    bare = Counter("".join(token.content for token in tokens if token.type == "text"))
    escapes = {
        token.content: token.markup
        for token in tokens
        if token.type == "text_special" and len(token.content) == 1
        if not (token.content.isalnum() or token.content in ".-!()" or bare[token.content])
    }
    text = "".join(part for part in parts if isinstance(part, str))
    new = {c: _ESCAPES[c] for c in _SYNTAX if c in text and text.count(c) > bare[c]}
    plain = str.maketrans(new | escapes)
    yield spell(parts, lambda text: text.translate(plain))
    every = _ESCAPES | {"|": "\\|" if "|" in new else "|"}

    def escape(text: str) -> str:
        return _ANY_SYNTAX.sub(lambda found: every[found[0]], text)

    yield (careful := spell(parts, escape))
    yield _as_no_block(careful)


def _as_no_block(text: str) -> str:
    return _BLOCK_START.sub(lambda start: (start[1] or "") + _ESCAPES[start[2]], text)
