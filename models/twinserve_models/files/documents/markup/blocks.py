"""Markdown's blocks: CommonMark's, GitHub's tables, and those that site generators add."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from twinserve_models.files.documents.document import MAX_DEPTH
from twinserve_models.files.documents.markup import jsx, templates
from twinserve_models.files.documents.markup.effort import Effort, TooIntricateError
from twinserve_models.files.documents.markup.pieces import Piece
from twinserve_models.files.documents.markup.tags import Tag
from twinserve_models.files.inline.parts import Role

ESM = re.compile(
    r"""import\ (?:["']|[\w*,\s]{0,200}+(?:\{[^{}]{0,2000}+\}\s*+from\s*+|(?<=from\ ))["'])
    | export\ (?:(?:const|let|var)\ \w+\ ?[=:]|(?:async\ )?function\b|default\ [\w({]|[{*])""",
    re.VERBOSE,
)

_READINGS = 6  # of each character, on average
_INDENT = 4
# MkDocs' admonitions and tabs, whose content is indented.
_CONTAINER = re.compile(
    r"""(?:(?:!!!|\?\?\?\+?)\ ?[\w-]++(?:\ ++[\w-]++)*+|===[!+]{0,2}(?=\ +"))
    (?:\ +(?:"(?P<title>.*)"|'.*'))?\ *$""",
    re.VERBOSE,
)
# A definition's and a footnote's, whose content starts on the same line.
_MARKER = re.compile(r":[ \t]+(?=\S)|\[\^[^\s\]]+\]:[ \t]*")
_OWN_LINES = [
    re.compile(pattern)
    for pattern in (
        r":{3,}[\w-]+\[(?P<title>.*)\](?:\{[^{}]*\})? *$",  # Docusaurus
        r":{3,} ?[\w-]+ +(?P<title>[^\s{](?:.*\S)?) *$",
        r"/{3,} *[\w-]+ *\| *(?P<title>[^\s<^#].*(?<! )) *$",  # PyMdown's blocks
        r"\*\[[^\]]+\]: *(?P<title>\S(?:.*\S)?) *$",  # an abbreviation
        r":{3,}|/{3,}(?: *[\w-]+(?: *\|.*)?)? *$|;*-+8<-+(?: |$)|\{([*!]).*\1\} *$",
        r"\{:.*\} *$|\{ *[.#][^{}]*\} *$|\[\[?_?TOC_?\]\]? *$|<-{3,}> *$|\^ *$",
    )
]
_HAS_OPTIONS = re.compile(r"::: [\w.]+ *$|/{3,} *\w")
_ENDS = [
    (re.compile(opening), re.compile(ending, re.MULTILINE))
    for opening, ending in (
        (r"\$\$(?!.*\$\$ *[^\s(])", r"\$\$(?: *\([^()\n]*\))?[ \t]*$"),
        (r"\\\[(?= *$|.*\\\] *$)", r"\\\][ \t]*$"),
        (r"\\begin\{", r"^[ \t]*\\end\{(?:equation|align|gather|multline|eqnarray)\*?\}"),
        (r"-+8<-+ *$", r"-8<-+[ \t]*$"),
        (r"\{::comment\}", r"\{:/(?:comment)?\}"),
    )
]
_COMMENT = re.compile("<!--"), re.compile("-->")
_COMMENT_IN_TEXT = re.compile(r"<!--[^>]*-->\s*[^\s<]")
_TAG = re.compile(r"</?\w+(?:>|\s[^<>]*+>?)")
_BLANK_LINE = re.compile(r"\n[ \t]*(?=\n)|\Z")
_SPACE = re.compile(r"[ \t]*")
_MAY_START = frozenset("!?=:/*[{<^;-$\\ie")


class _Reading:
    """What the rules share while they read one text."""

    def __init__(self, text: str, is_mdx: bool) -> None:
        self.text, self.is_mdx = text, is_mdx
        self.effort = Effort(_READINGS * len(text))
        self._found: dict[re.Pattern[str], tuple[int, re.Match[str] | None]] = {}

    def end_of_next(self, pattern: re.Pattern[str], start: int) -> int | None:
        """Many openings may look for the same end, or for one that never comes."""
        since, found = self._found.get(pattern, (len(self.text) + 1, None))
        if start < since or (found and found.start() < start):
            self._found[pattern] = start, (found := pattern.search(self.text, start))
        return found.end() if found else None


class _Sink(list[Token]):
    """Hands on each token once its rule has filled it in, and keeps none."""

    def __init__(self, take: Callable[[Token], None]) -> None:
        self._take, self.last = take, cast(Token | None, None)

    def append(self, token: Token | None) -> None:
        if self.last:
            self._take(self.last)
        self.last = token


def read_blocks(
    text: str, is_mdx: bool, take: Callable[[Token], None], generator: str
) -> dict[str, Any]:
    """Calls `take` as it goes, so that a limit stops it. Gives the links' definitions.

    `text` is masked. Beside markdown-it's tokens come `verbatim`, `title` and `tags`.
    """
    parser, sink = _parser(is_mdx), _Sink(take)
    env: dict[str, Any] = {"reading": _Reading(text, is_mdx), "references": {}}
    env |= {"generator": generator, "is_commonmark": generator not in ("mkdocs", "jekyll")}
    parser.block.parse(text, parser, env, sink)
    sink.append(None)
    return cast(dict[str, Any], env["references"])


def lenient_parser() -> MarkdownIt:
    """To it any address makes a link, as it does to the parsers that build sites."""
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2, "inline_definitions": True})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = lenient_parser().enable("table")
    ends = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.before("table", "extension", _extension, {"alt": ends})
    if is_mdx:
        parser.disable(["code", "html_block"]).block.ruler.at("paragraph", _paragraph)
    else:
        parser.block.ruler.at("html_block", _html_block, {"alt": ends})
    return parser


def _html_block(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """A sentence runs on through a comment that wrapping has put at the start of a line."""
    span = state.bMarks[line] + state.tShift[line], state.eMarks[line]
    is_in_text = (silent and state.parentType == "paragraph") or not state.env["is_commonmark"]
    if is_in_text and _COMMENT_IN_TEXT.match(state.src, *span):
        return False
    if not state.env["is_commonmark"] and (found := _TAG.match(state.src, *span)):
        # In older dialects these start a paragraph, and HTML ends with its element.
        tag = Tag(found[0])
        if "markdown" in tag.values or not (tag.is_code or tag.role is Role.BREAK):
            return False
        is_outermost = state.sCount[line] == state.blkIndent and not tag.is_end
        if is_outermost and not (silent or tag.is_code):
            last = _line_after_element(state, tag, line, last)
    return html_block(state, line, last, silent)


def _line_after_element(state: StateBlock, tag: Tag, first: int, last: int) -> int:
    same, depth = re.compile(rf"(?i)<(/?){tag.name}\b"), 0
    for line in range(first, last):
        slashes = same.findall(state.src, state.bMarks[line], state.eMarks[line])
        depth += len(slashes) - 2 * slashes.count("/")
        if state.isEmpty(line) or state.sCount[line] < state.blkIndent:
            break
        if depth <= 0:
            return line + 1
    return last


def _extension(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    reading: _Reading = state.env["reading"]
    reading.effort.spend(2)  # every rule that looks ahead asks this one about each line
    text, start, end = state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line]
    if state.is_code_block(line) and not silent and _goes_on_with_list(state):
        _push_indented(state, line, last, state.blkIndent + _INDENT)
        return True
    if text[start : start + 1] not in _MAY_START or state.is_code_block(line):
        return False
    if container := _CONTAINER.match(text, start, end):
        if not silent:
            _push_line(state, line, container)
            _push_indented(state, line + 1, last, state.sCount[line] + _INDENT)
        return True
    if marker := _MARKER.match(text, start, end):
        if not silent:
            _push_marked(state, line, last, marker)
        return True
    stop = _end_of_verbatim(reading, start, end, silent)
    if stop and (after := bisect_left(state.eMarks, stop) + 1) <= last:
        return silent or _push(state, "verbatim", line, after)
    if own := next(filter(None, (each.match(text, start, end) for each in _OWN_LINES)), None):
        if not silent:
            _push_line(state, line, own)
            if _HAS_OPTIONS.match(text, start, end):
                _push_options(state, line, last)
        return True
    if pieces := _tags(reading, start, state.eMarks[last - 1], silent):
        after = bisect_left(state.eMarks, pieces[-1].end) + 1
        return silent or _push(state, "tags", line, after, pieces=pieces)
    return False


def _goes_on_with_list(state: StateBlock) -> bool:
    """To MkDocs four spaces are inside an item, however far its own text is indented."""
    last = cast(_Sink, state.tokens).last
    return state.env["generator"] == "mkdocs" and bool(last and last.type.endswith("list_close"))


def _end_of_verbatim(reading: _Reading, start: int, end: int, is_in_paragraph: bool) -> int | None:
    text = reading.text
    if not is_in_paragraph and text[start - 1 : start] in "\n" and ESM.match(text, start):
        return _end_of_script(reading, start)
    for opening, ending in [*_ENDS, *[_COMMENT] * reading.is_mdx]:
        if found := opening.match(text, start, end):
            return reading.end_of_next(ending, found.end())
    tag = None if reading.is_mdx else templates.TAG.match(text, start)
    if tag and (closing := templates.verbatim_end(tag[0])):
        stop = reading.end_of_next(closing, tag.end())
        return stop if stop and not text[stop:end].strip() else None
    return None


def _end_of_script(reading: _Reading, position: int) -> int:
    """At the first blank line outside braces."""
    text = reading.text
    while True:
        stop = reading.end_of_next(_BLANK_LINE, position) or len(text)
        brace = text.find("{", position, stop)
        end = jsx.end_of_expression(text, brace, len(text), reading.effort) if brace >= 0 else None
        if end is None:
            return position + len(text[position:stop].rstrip())
        position = end


def _tags(reading: _Reading, start: int, limit: int, is_in_paragraph: bool) -> list[Piece]:
    """The pieces of lines that hold only templates' tags or JSX. Markdown goes on after them."""
    text, pieces, position = reading.text, list[Piece](), start
    while position < limit and text[position] != "\n":
        if not (piece := _tag(reading, position, limit)):
            return []
        space = _SPACE.match(text, piece.end)
        assert space
        position = space.end()
        pieces += [piece, *[Piece(piece.end, position, Role.BREAK)] * bool(space[0])]
    if reading.is_mdx or not pieces:
        return pieces
    if tag := pieces[0].tag:
        return pieces if tag.is_component or "markdown" in tag.values else []
    is_value = pieces[0].role is Role.NAME and not templates.is_shortcode(text[start:position])
    return [] if is_in_paragraph and is_value else pieces


def _tag(reading: _Reading, start: int, limit: int) -> Piece | None:
    text, effort = reading.text, reading.effort
    if not reading.is_mdx:
        if found := templates.TAG.match(text, start, limit):
            return Piece(start, found.end(), templates.role_of(found[0]), is_template=True)
        limit = min(limit, reading.end_of_next(_BLANK_LINE, start) or limit)
    elif text[start] == "{":
        if (end := jsx.end_of_expression(text, start, limit, effort)) is None:
            raise TooIntricateError("an expression never ends")
        return Piece(start, end, Role.BREAK)
    tag = jsx.tag_at(text, start, limit, effort)
    return Piece(start, start + len(tag.source), Role.BREAK, tag) if tag else None


def _push(state: StateBlock, kind: str, line: int, after: int, **meta: object) -> bool:
    token = state.push(kind, "", 0)
    token.map, token.meta, state.line = [line, after], meta, after
    return True


def _push_line(state: StateBlock, line: int, found: re.Match[str]) -> None:
    if (found.groupdict().get("title") or "").strip():
        _push(state, "title", line, line + 1, span=found.span("title"))
    else:
        _push(state, "marker", line, line + 1)


def _push_options(state: StateBlock, line: int, last: int) -> None:
    after = line + 1
    while after < last and not state.isEmpty(after) and state.sCount[after] > state.sCount[line]:
        after += 1
    if after > line + 1:
        _push(state, "verbatim", line + 1, after)


def _push_marked(state: StateBlock, line: int, last: int, marker: re.Match[str]) -> None:
    saved = state.bMarks[line], state.tShift[line], state.sCount[line]
    indent = min(state.sCount[line] + len(marker[0]), state.blkIndent + _INDENT)
    state.bMarks[line], state.tShift[line], state.sCount[line] = marker.end(), 0, indent
    _push_indented(state, line, last, indent)
    state.bMarks[line], state.tShift[line], state.sCount[line] = saved


def _push_indented(state: StateBlock, line: int, last: int, indent: int) -> None:
    outer, state.blkIndent, state.line = state.blkIndent, indent, line
    state.push("container_open", "", 1).map = [line, line]
    state.md.block.tokenize(state, line, last)
    state.push("container_close", "", -1)
    state.blkIndent = outer


def _paragraph(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """MDX has no indented code, so a block ends a paragraph however far it is indented."""
    enders, after = state.md.block.ruler.getRules("paragraph"), line + 1
    outer, state.parentType = state.parentType, "paragraph"
    while after < state.lineMax and not state.isEmpty(after):
        if state.sCount[after] >= 0 and any(r(state, after, state.lineMax, True) for r in enders):
            break
        after += 1
    state.parentType = outer
    _push(state, "paragraph_open", line, after)
    token = state.push("inline", "", 0)
    token.map, token.content = [line, after], state.getLines(line, after, state.blkIndent, False)
    token.content = token.content.strip(" \t")
    return True
