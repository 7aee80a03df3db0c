"""Markdown: CommonMark with GitHub's tables, footnotes, mathematics and front matter."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from twinserve_models.files.documents.document import MAX_DEPTH, Page
from twinserve_models.files.documents.html import add_html, inline_tag
from twinserve_models.files.documents.nodes import Entry
from twinserve_models.files.documents.results import Kind
from twinserve_models.files.inline.parts import Code, Part, Role, UnusableError, joined, spell
from twinserve_models.files.inline.target import Target, unchanged

_Rule = Callable[[StateInline, bool], bool]

MAX_PARAGRAPH_CHARACTERS = 20_000

_TOML_FRONT_MATTER = re.compile(r"\+\+\+\n.*?\n\+\+\+(?=\n|$)", re.DOTALL)
# What site generators and GitHub read in a paragraph: alerts, task boxes, containers, templates.
_OWN_LINE = re.compile(r"\[![A-Za-z]+\]|\[[ xX]\](?= )|\[\[?_?TOC_?\]\]?|(?::::|!!!).*")
_TEMPLATE = re.compile(r"\{%[^{}\n]*%\}|\{\{[<%][^{}\n]*\}\}|\{[#:.][^{}\n]*\}")
_CARRIED = re.compile(r"\{\{[^{}\n]*\}\}|(?<!\w):[a-z0-9_+-]{2,40}:(?!\w)")
_LINK_WITHIN = re.compile(r"""(?:\]\(|\]: ?|href=["'])#([\w-]+)""")
_END_OF_ROW = re.compile(r"[ \t|]*+(?=\n|\Z)")
_VERBATIM = ("fence", "code_block", "math_block", "math_block_label")
_KINDS = {"heading_open": "heading", "th_open": "cell", "td_open": "cell"}
_SYNTAX = re.compile(r"[\\`*_\[\]<&~$]")
_BLOCK_START = re.compile(r"(?m)^(\d{1,9}(?=[.)])|(?=[-+#>=:]))")


class Markdown(Page):
    def _read(self) -> None:
        self._references: dict[str, Any] = {}
        front = _TOML_FRONT_MATTER.match(self.text)
        text = "\n" * front[0].count("\n") + self.text[front.end() :] if front else self.text
        tokens = _block_parser().parse(text, self._references)
        self._lines = self.text.split("\n")
        matter = front[0] if front else ""
        if tokens and tokens[0].type == "front_matter" and tokens[0].map:
            matter = "\n".join(self._lines[: tokens[0].map[1]])
        if matter:
            self.add("front matter", (0, len(matter)), lambda _: matter).context = "front matter"
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.level >= MAX_DEPTH and token.map:
                raise self.fault(token.map[0] + 1, f"this is nested more than {MAX_DEPTH} deep")
            if token.type == "inline" and token.content and before:
                self._add_inline(token, before)
            elif token.type == "html_block":
                self._add_html(token)
            elif token.type in _VERBATIM and token.map:
                start = max(self.end, self.line_starts[token.map[0]])
                self.add(
                    "code", (start, start + len(self._source_from(start, token.map[1]).rstrip()))
                )

    def remarks(self, written: Mapping[Entry, str]) -> Iterable[tuple[Entry, Kind, str]]:
        """A heading's anchor is made of its words, and link targets are not ours to change."""
        linked = set(_LINK_WITHIN.findall(self.text))
        for entry, new in written.items():
            old, anchor = _anchor(entry.value), _anchor(new)
            if entry.name == "heading" and old in linked and anchor != old:
                yield entry, "check", f"links to #{old} now have to lead to #{anchor}"

    def _add_inline(self, token: Token, parent: Token) -> None:
        assert token.map
        kind = _KINDS.get(parent.type, "paragraph")
        first, is_cell = token.map[0], kind == "cell"
        if len(token.content) > MAX_PARAGRAPH_CHARACTERS:
            raise self.fault(
                first + 1, f"a paragraph has over {MAX_PARAGRAPH_CHARACTERS:,} characters"
            )
        lines = (token.content.replace("|", "\\|") if is_cell else token.content).split("\n")
        outer = max(self.end, self.line_starts[first])
        # The parser gives the lines of a block, and its text less the marks at their starts.
        if is_cell:
            start = self.text.find(lines[0], outer)
            end = start + len(lines[0])
            rest = _END_OF_ROW.match(self.text, end)
            last = rest.end() if rest else end
        else:
            start, end = self._span(lines, first)
            last = end + len(self._source_from(end, (parent.map or token.map)[1]).rstrip("\n"))
        write = partial(self._translate, token.content, is_block=kind == "paragraph")
        block = self.add(kind, (start, end), write, (outer, last))
        indent = re.sub(r"[^>\t]", " ", block.lead)
        block.value = token.content
        block.adapt = _as_paragraph if kind == "paragraph" else partial(_replace, "\n", " ")
        block.spell = partial(_replace, *(("|", "\\|") if is_cell else ("\n", f"\n{indent}")))

    def _add_html(self, token: Token) -> None:
        assert token.map
        start, end = self._span(token.content.rstrip().split("\n"), token.map[0])
        # A list's indents are only space to HTML, but a quotation's marks would be text.
        if self.text[start:end].split() == token.content.split():
            add_html(self, start, end)

    def _source_from(self, start: int, line: int) -> str:
        """Up to the start of this line."""
        return self.text[start : self.line_starts[line] if line < len(self.line_starts) else None]

    def _span(self, lines: Sequence[str], first: int) -> tuple[int, int]:
        last_start = self._find(lines[-1], first + len(lines) - 1)
        return self._find(lines[0], first), last_start + len(lines[-1].strip())

    def _find(self, content: str, line: int) -> int:
        return self.line_starts[line] + self._lines[line].rfind(content.strip())

    def _translate(self, content: str, target: Target, is_block: bool = False) -> str:
        """Escapes no more than it must for the translation to parse to what was meant."""
        tokens = self._tokens(content)
        translated = target.translate(list(self._parts(tokens, target)))
        if translated == joined(self._parts(tokens, unchanged())):
            return content
        escaped = {t.content: t.markup for t in tokens if t.type == "text_special"}
        as_before = {ord(c): s for c, s in escaped.items() if len(c) == 1 and not c.isalnum()}
        as_before = {code: spelt for code, spelt in as_before.items() if chr(code) not in ".-!()"}
        plain = spell(translated, lambda text: text.translate(as_before))
        careful = spell(translated, lambda text: _SYNTAX.sub(r"\\\g<0>", text))
        for written in (plain, careful, _BLOCK_START.sub(r"\1\\", careful)):
            is_same = joined(self._parts(self._tokens(written), unchanged())) == translated
            if is_same and (not is_block or _blocks(written) == _blocks(content)):
                return written
        raise UnusableError("the translation would parse to another tree")

    def _tokens(self, content: str) -> list[Token]:
        [inline] = _inline_parser().parseInline(content, dict(self._references))
        return inline.children or []

    def _parts(self, tokens: Sequence[Token], target: Target) -> Iterator[Part]:
        stream = iter(enumerate(tokens))
        for index, token in stream:
            source = token.meta.get("source", token.markup).replace("\n", " ")
            if token.type in ("text", "text_special"):
                yield token.content
            elif token.type == "softbreak":
                beside = [*tokens[max(0, index - 1) : index + 2]]
                is_kept = any(each.type == "own_line" for each in beside)
                yield Code("\n", Role.BREAK) if is_kept else " "
            elif token.type == "hardbreak":
                yield Code("\\\n" if source.startswith("\\") else "  \n", Role.BREAK)
            elif token.type == "image":
                yield Code(self._image(token, target), Role.MARK)
            elif token.type == "html_inline":
                code, is_skipped = inline_tag(token.content.replace("\n", " "), target)
                inner = _up_to(stream, f"</{code.tag}>") if is_skipped else ""
                yield replace(code, source=code.source + inner)
            elif token.markup == "autolink":
                next(stream)
                yield Code(next(stream)[1].meta["source"], Role.NAME)
            elif token.nesting:
                role = Role.OPEN if token.nesting > 0 else Role.CLOSE
                yield Code("[" if token.type == "link_open" else source, role, token.tag)
            elif token.type == "footnote_ref":
                yield Code(f"[^{token.meta['label']}]", Role.MARK)
            elif token.type == "math_inline":
                yield Code(f"${token.content}$".replace("\n", " "), Role.NAME)
            else:
                yield Code(source, Role.BREAK if token.type == "own_line" else Role.NAME)

    def _image(self, token: Token, target: Target) -> str:
        alt = self._translate(token.content, target) if token.content else ""
        return f"![{alt}{token.meta['source']}".replace("\n", " ")


def _up_to(stream: Iterator[tuple[int, Token]], closing: str) -> str:
    """The source of what an element such as <kbd> holds, with its end."""
    source = ""
    for _, token in stream:
        own = "[" if token.type == "link_open" else token.meta.get("source") or token.markup
        source += " " if token.type == "softbreak" else own or token.content
        if token.content.lower() == closing:
            break
    return source


def _as_paragraph(text: str) -> str:
    """A heading's `1. Start` would make a list."""
    return text if _blocks(text) == _blocks("a") else _BLOCK_START.sub(r"\1\\", text)


def _replace(old: str, new: str, text: str) -> str:
    return text.replace(old, new)


def _anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _blocks(text: str) -> list[str]:
    return [token.type for token in _block_parser().parse(text)]


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2})
    parser.enable(["table", "strikethrough"]).disable("text_join")
    parser.use(front_matter_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    return parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)


@cache
def _block_parser() -> MarkdownIt:
    return _parser().disable("inline")


@cache
def _inline_parser() -> MarkdownIt:
    """One whose tokens remember how they were spelt."""
    parser = _parser()
    rules = parser.inline.ruler
    rules.at("backticks", _noting_source(rules_inline.backtick))
    rules.at("autolink", _noting_source(rules_inline.autolink))
    rules.at("escape", _noting_source(rules_inline.escape, only="hardbreak"))
    rules.at("link", _noting_destination(rules_inline.link, "["))
    rules.at("image", _noting_destination(rules_inline.image, "!["))
    rules.after("image", "extension", _extension)
    return parser


def _noting_source(rule: _Rule, only: str | None = None) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        has_matched = rule(state, silent)
        if len(state.tokens) > count and only in (None, state.tokens[-1].type):
            state.tokens[-1].meta["source"] = state.src[start : state.pos]
        return has_matched

    return noting


def _noting_destination(rule: _Rule, opening: str) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos + len(opening)
        has_matched = rule(state, silent)
        if has_matched and not silent:
            end = state.md.helpers.parseLinkLabel(state, start - 1)
            source = state.src[end : state.pos]
            # `[rules]` finds its address by its text, which is about to change.
            is_short = source in ("]", "][]")
            state.tokens[-1].meta["source"] = f"][{state.src[start:end]}]" if is_short else source
        return has_matched

    return noting


def _extension(state: StateInline, silent: bool) -> bool:
    starts_line = state.pos == 0 or state.src[state.pos - 1] == "\n"
    patterns = [*[_OWN_LINE] * starts_line, _TEMPLATE, _CARRIED]
    for pattern in patterns:
        if not silent and (match := pattern.match(state.src, state.pos, state.posMax)):
            state.push("carried" if pattern is _CARRIED else "own_line", "", 0).markup = match[0]
            state.pos = match.end()
            return True
    return False
