"""Markdown: CommonMark, with what GitHub, MkDocs, Docusaurus, Jekyll and Hugo add to it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar

from markdown_it.token import Token

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.markup import templates
from twinserve_models.files.documents.markup.blocks import ESM, read_blocks
from twinserve_models.files.documents.markup.effort import TooIntricateError
from twinserve_models.files.documents.markup.elements import OpenElements
from twinserve_models.files.documents.markup.front_matter import add_front_matter
from twinserve_models.files.documents.markup.headings import PIN, Heading, give_anchors
from twinserve_models.files.documents.markup.html import Html, add_html, has_prose, write_pieces
from twinserve_models.files.documents.markup.pieces import Piece
from twinserve_models.files.documents.markup.prose import TITLE, Prose
from twinserve_models.files.documents.markup.sites import Site, SitePage, anchors_linked_in
from twinserve_models.files.documents.markup.tags import Tag, quoted
from twinserve_models.files.documents.nodes import Block, Entry
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.target import Target

MAX_PARAGRAPH_CHARACTERS = 20_000

_MAX_PIN_CHARACTERS = 500
_END_OF_ROW = re.compile(r"[ \t|]*+(?=\n|\Z)")
_CODE_SPAN = re.compile(r"(?<!`)(``?)(?!`)[^\n]{1,300}?(?<!`)\1(?!`)")
_END_TAG = re.compile(r"</[\w.-]+>")
_VERBATIM = ("fence", "code_block", "verbatim")
_KINDS = {"heading_open": "heading", "th_open": "cell", "td_open": "cell"}


class Markdown(SitePage):
    is_always_mdx: ClassVar[bool] = False
    comment = Html.comment

    def join(self, site: Site) -> None:
        self.site = site
        if site.generator:  # each reads it in its own way
            self.root = self._parse()
        else:
            self._give_anchors()

    def remarks(self, written: Mapping[Entry, str]) -> Iterable[Finding]:
        """Of anchors that cannot be pinned: a tab's, and one that a template helps to make."""
        linked = {*anchors_linked_in([self.text]), *self.site.linked}
        anchor, anchors = "", {heading.anchor for heading in self._headings}
        for entry in self.entries:
            is_changed = written.get(entry, entry.value) != entry.value
            if isinstance(entry, Heading):
                anchor = entry.anchor
                if is_changed and not anchor and templates.TAG.search(entry.value):
                    yield entry.finding("check", "its anchor changes. Give it one in the source")
            elif is_changed and entry.lead.lstrip().startswith("==="):
                own = self._slug(entry.value)
                for lost in sorted(linked & {own, f"{anchor}-{own}"} - anchors):
                    yield entry.finding("check", f"links to #{lost} no longer open this tab")

    def _read(self) -> None:
        if isinstance(self.like, Markdown):
            self.site = self.like.site
        self._prose = prose = Prose(self._is_mdx(), self.site.generator)
        self._elements, self._headings = OpenElements(), list[Heading]()
        self._last = Token("", "", 0)
        masked = templates.masked_page(self)
        text = self.text if prose.is_mdx else masked
        if "|" in text:  # to Python-Markdown, one in code ends no cell
            text = _CODE_SPAN.sub(lambda code: code[0].replace("|", templates.PIPE), text)
        body = add_front_matter(self)
        self._masked = re.sub(r"[^\n]", " ", text[:body]) + text[body:]
        try:
            prose.references = read_blocks(self._masked, prose.is_mdx, self._take, prose.generator)
        except TooIntricateError as error:
            raise self.fault(self.line_at(self.end), f"from here on, {error}") from None
        self._give_anchors()

    def _is_mdx(self) -> bool:
        """Docusaurus reads .md as MDX too. Outside its folder, only an import shows that."""
        if isinstance(self.like, Markdown):
            return self.like._prose.is_mdx
        if self.is_always_mdx or self.site.generator == "docusaurus":
            return True
        if self.site.generator or re.search(r"\{%|\{\{[<%]", self.text):  # MDX has no such tags
            return False
        before_code = re.split("```|~~~", self.text, maxsplit=1)[0]
        starts = re.finditer(r"(?m)^import ", before_code)
        return any(ESM.match(before_code, start.start()) for start in starts)

    def _give_anchors(self) -> None:
        if self._headings:
            linked = () if self.like else anchors_linked_in([self.text])
            give_anchors(self._headings, self.site, linked, is_source=not self.like)

    def _take(self, token: Token) -> None:
        count_piece()
        parent, self._last = self._last, token
        if not token.map:
            return
        first, after = token.map
        start = max(self.end, self._line_start(first))
        self.check_depth(token.level + 1, start)
        if token.type == "inline" and token.content.strip():
            self._add_inline(token, parent)
        elif token.type == "html_block" or self._is_indented_html(token):
            self._add_html(token)
        elif token.type in _VERBATIM:
            self.add("code", (start, self._end_of_text(start, after)))
        elif token.type == "tags":
            self._add_tags(token.meta["pieces"], (start, self._end_of_text(start, after)))
        elif token.type == "title":
            span = token.meta["span"]
            write = partial(self._prose.translate, self.text[span[0] : span[1]])
            block = self._add_prose("title", span, write, (start, self._end_of_text(start, after)))
            block.adapt = _on_one_line
        elif token.type == "definition" and token.meta["title"]:
            end = self._end_of_text(start, after)
            if title := TITLE.search(self._masked, start, end):
                write = partial(_write_title, title[0])
                block = self._add_prose("title", title.span(), write, (start, end))
                block.context = block.context or "link title"

    def _is_indented_html(self, token: Token) -> bool:
        """To kramdown, HTML goes on to its end tag, past blank lines."""
        is_inside = self.site.generator == "jekyll" and self._elements.depth > 1
        return is_inside and token.type == "code_block" and "</" in token.content

    def _add_prose(
        self,
        kind: str,
        span: tuple[int, int],
        write: Callable[[Target], str],
        outer: tuple[int, int],
        make: Callable[..., Block] = Block,
    ) -> Block:
        if span[1] - span[0] > MAX_PARAGRAPH_CHARACTERS:
            problem = f"a paragraph has over {MAX_PARAGRAPH_CHARACTERS:,} characters"
            raise self.fault(self.line_at(span[0]), problem)
        if not self._elements.is_translated:
            ends = _END_TAG.findall(self.text, *span)
            self._elements.pass_over(Tag(end, may_be_component=True) for end in ends)
            return self.add(kind, span, None, outer)
        return self.add(kind, span, write, outer, make)

    def _add_inline(self, token: Token, parent: Token) -> None:
        assert token.map
        kind, first, content = _KINDS.get(parent.type, "paragraph"), token.map[0], token.content
        outer = max(self.end, self.line_starts[first])
        # The parser gives the lines of a block, and its text less the marks at their starts.
        if kind == "cell":
            start = self._masked.find(content := content.replace("|", "\\|"), outer)
            end = start + len(content)
            rest = _END_OF_ROW.match(self.text, end)
            last = rest.end() if rest else end
        else:
            start, end = self._span(content.split("\n"), first)
            last = max(end, self._end_of_text(end, (parent.map or token.map)[1], "\n"))
        content, pin = templates.unmasked(content).strip(), ""
        make: Callable[..., Block] = Block
        if kind == "heading":
            found = PIN.search(content, max(1, len(content) - _MAX_PIN_CHARACTERS))
            content = content[: found.start() if found else None].rstrip(" ")
            pin = templates.unmasked(token.content).strip()[len(content) :]
            make = partial(Heading, level=int(parent.tag[1]), pin=pin, slug=self._slug)
        write: Callable[[Target], str]
        write = partial(self._prose.translate, content, is_block=kind == "paragraph")
        if kind == "heading" and "\n" in content and "|" in content:
            write = partial(_write_underlined, write)
        block = self._add_prose(kind, (start, end - len(pin)), write, (outer, last), make)
        if not block.write:
            return
        block.value = content
        block.adapt = {"paragraph": self._prose.as_paragraph, "cell": _as_cell}.get(
            kind, _on_one_line
        )
        block.spell = partial(_indented, re.sub(r"[^>\t]", " ", block.lead) * (kind != "cell"))
        if isinstance(block, Heading):
            self._headings.append(block)

    def _add_html(self, token: Token) -> None:
        assert token.map
        if not token.content.strip():
            return
        start, end = self._span(token.content.rstrip().split("\n"), token.map[0])
        # A list's indents are only space to HTML, but a quotation's marks would be text.
        if self._masked[start:end].split() == token.content.split():
            add_html(self, self._masked, range(start, end), self._elements)

    def _add_tags(self, pieces: Sequence[Piece], outer: tuple[int, int]) -> None:
        span = pieces[0].start, outer[1]
        if self._elements.is_translated and has_prose(self._masked, pieces):
            self.add(
                "tags", span, partial(write_pieces, self._masked, pieces), outer
            ).context = "html"
        else:
            self.add("markup", span, None, outer)
        self._elements.pass_over(piece.tag for piece in pieces if piece.tag)

    def _slug(self, value: str) -> str:
        return self.site.slug(self._prose.words(value))

    def _line_start(self, line: int) -> int:
        return self.line_starts[line] if line < len(self.line_starts) else len(self.text)

    def _end_of_text(self, start: int, line: int, space: str | None = None) -> int:
        """Of what stands before this line."""
        return start + len(self.text[start : self._line_start(line)].rstrip(space))

    def _span(self, lines: Sequence[str], first: int) -> tuple[int, int]:
        worded = [(first + n, line.strip()) for n, line in enumerate(lines) if line.strip()]
        return self._find(*worded[0]), self._find(*worded[-1]) + len(worded[-1][1])

    def _find(self, line: int, content: str) -> int:
        return self._masked.rfind(content, self.line_starts[line], self._line_start(line + 1))


class Mdx(Markdown):
    """With JSX, imports and expressions, and with no indented code."""

    is_always_mdx = True


def _write_underlined(write: Callable[[Target], str], target: Target) -> str:
    if "\n" not in (heading := write(target)):
        raise UnusableError("on one line, it would be the head of a table")
    return heading


def _write_title(title: str, target: Target) -> str:
    return templates.unmasked(quoted(title, target))


def _on_one_line(text: str) -> str:
    return text.replace("\n", " ")


def _as_cell(text: str) -> str:
    masked = _CODE_SPAN.sub(lambda code: templates.hidden(code[0]), templates.masked(text))
    return _on_one_line(templates.unmasked(re.sub(r"(?<!\\)\|", r"\\|", masked)))


def _indented(indent: str, text: str) -> str:
    return text.replace("\n", f"\n{indent}")
