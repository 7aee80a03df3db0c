"""Markdown's inline tokens, with the generators' own, each of which remembers how it was spelt."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from twinserve_models.files.documents.markup import jsx, templates
from twinserve_models.files.documents.markup.blocks import lenient_parser
from twinserve_models.files.documents.markup.effort import Effort
from twinserve_models.files.documents.markup.tags import Tag

_Rule = Callable[[StateInline, bool], bool]

_READINGS = 12  # of each character, on average
_STEP = 4  # what it costs to look at a token, in characters
# By the character that each starts with. Repeats are bounded, so that searches stay linear.
_EXTENSIONS = {
    first: re.compile(pattern, re.VERBOSE)
    for first, pattern in {
        "[": r"""(?P<own_line>(?<![^\n])(?:\[![A-Za-z]+\][+-]?|\[[ xX]\](?=\ ))(?![(\[]))
            | (?P<mark>\[\^[^\s\[\]]{1,200}\]) | (?P<name>\[\[[^\[\]\n]{1,200}\]\](?![(\[]))""",
        ":": r"(?P<icon>(?<![^\W_]):[a-z0-9_+-]{2,80}:(?![^\W_]))",
        "+": r"""(?P<name>\+\+(?:[\w-]{1,40}|"[^"]{1,40}")(?:\+(?:[\w-]{1,40}|"[^"]{1,40}")){0,8}
            \+\+)""",
        "$": r"""(?P<name>\$\$[^$]{1,2000}+\$\$
            | (?<!\d)\$(?![\s{])(?:[^$\\`]|\\.){1,2000}+(?<!\s)\$(?!\d))""",
        "\\": r"(?P<name>\\\((?![A-Za-z]{3}[A-Za-z ,.]{0,200}\\\))(?:[^\\]|\\[^()]){1,2000}+\\\))",
        "{": r"""(?P<attributes>\{(?::|\ *[.\#](?=[\w-])|\ *[\w-]{1,40}=)[^{}]{0,1000}+\})
            | (?P<name>\{%[^{}]{3,9}%\}`[^`]{1,500}+`\{%[^{}]?endraw[^{}]?%\})""",
    }.items()
}
_STRESS = re.compile(r"(==|\^\^)(?![\s=^])[^=^]{1,1000}+(?<!\s)\1")
# A short reference that markdown-it misses: before a footnote's sign, or a last, stray bracket.
_SHORT = re.compile(r"\[[^\[\]]{1,500}+\](?=\[\^|\(\Z)")
_REFERENCE = re.compile(r"!?\[(?:[^\[\]]|\[[^\[\]]{0,200}+\]){1,500}+\]\[[^\[\]]{0,200}+\]")


class _AnyReference(dict[str, Any]):
    """A site may define a label in another file, or look it up in its code."""

    def get(self, key: str, default: Any = None) -> Any:
        return {"href": "", "title": ""}


def read_spans(text: str, references: Mapping[str, Any], is_mdx: bool) -> list[Token]:
    """`text` is masked. A token's `source` is in its `meta`, where its markup is not enough."""
    parser = _parser()
    env = {"references": references, "is_mdx": is_mdx, "effort": Effort(_READINGS * len(text))}
    return parser.inline.parse(text, parser, env, [])


@cache
def _parser() -> MarkdownIt:
    parser = lenient_parser().enable("strikethrough")
    rules = parser.inline.ruler
    rules.at("backticks", _noting_source(rules_inline.backtick))
    rules.at("autolink", _noting_source(rules_inline.autolink))
    rules.at("link", _noting_destination(rules_inline.link, "["))
    rules.at("image", _noting_destination(rules_inline.image, "!["))
    rules.at("escape", _noting_source(rules_inline.escape))
    rules.before("escape", "extension", _extension)
    skip = parser.inline.skipToken

    def skip_counted(state: StateInline) -> None:
        state.env["effort"].spend(_STEP)
        skip(state)

    parser.inline.skipToken = skip_counted  # type: ignore[method-assign]
    return parser


def _noting_source(rule: _Rule) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        has_matched = rule(state, silent)
        if len(state.tokens) > count:
            state.tokens[-1].meta["source"] = state.src[start : state.pos]
        return has_matched

    return noting


def _noting_destination(rule: _Rule, opening: str) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        if not state.src.startswith(opening, state.pos):
            return False
        start, defined = state.pos + len(opening), state.env["references"]
        limit = state.posMax
        if short := _SHORT.match(state.src, state.pos, limit):
            state.posMax = short.end()
        has_matched = rule(state, silent)
        state.posMax = limit
        if not (has_matched or short) and _REFERENCE.match(state.src, state.pos, state.posMax):
            state.env["references"] = _AnyReference()
            has_matched = rule(state, silent)
            state.env["references"] = defined
        if has_matched and not silent:
            end = state.md.helpers.parseLinkLabel(state, start - 1)
            source = state.src[end : state.pos]
            # `[rules]` finds its address by its text, which is about to change.
            is_short = source in ("]", "][]")
            state.tokens[-1].meta["source"] = f"][{state.src[start:end]}]" if is_short else source
        return has_matched

    return noting


def _extension(state: StateInline, silent: bool) -> bool:
    text, start, limit = state.src, state.pos, state.posMax
    first, tag = text[start], None
    if first in "=^":
        return not silent and _stress(state)
    if first in _EXTENSIONS and (found := _EXTENSIONS[first].match(text, start, limit)):
        kind, end = str(found.lastgroup), found.end()
    elif first not in "{<":
        return False
    elif not state.env["is_mdx"] and (found := templates.TAG.match(text, start, limit)):
        ending = templates.verbatim_end(found[0])
        last = ending and _search(state, ending, found.end())
        kind, end = ("name", last.end()) if last else ("template", found.end())
    elif first == "{":
        kind, end = "name", jsx.end_of_expression(text, start, limit, state.env["effort"]) or 0
        kind = "mark" if text.startswith("{/*", start) else kind
    elif tag := jsx.tag_at(text, start, limit, state.env["effort"]):
        kind, end = "tag", _end_of_element(state, tag)
    else:
        return False
    if end and not silent:
        state.push(kind, "", 0).meta = {"source": text[start:end], "tag": tag}
    state.pos = end or start
    return bool(end)


def _end_of_element(state: StateInline, tag: Tag) -> int:
    """That of the tag, unless its content is not translated."""
    end, depth = state.pos + len(tag.source), 1
    if tag.is_end or tag.is_empty or not tag.hides_content:
        return end
    same = re.compile(rf"(?i)<(/?){re.escape(tag.name)}(?:\s[^<>]*)?>")
    while depth:
        if not (found := _search(state, same, end)):
            return end
        end, depth = found.end(), depth + (-1 if found[1] else 1)
    return end


def _search(state: StateInline, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
    found = pattern.search(state.src, start, state.posMax)
    state.env["effort"].spend((found.end() if found else state.posMax) - start)
    return found


def _stress(state: StateInline) -> bool:
    """PyMdown's ==marked== and ^^inserted^^ words."""
    if not (found := _STRESS.match(state.src, state.pos, state.posMax)):
        return False
    limit = state.posMax
    state.push("stress_open", found[1], 1).markup = found[1]
    state.pos, state.posMax = found.start() + 2, found.end() - 2
    state.md.inline.tokenize(state)
    state.push("stress_close", found[1], -1).markup = found[1]
    state.pos, state.posMax = found.end(), limit
    return True
