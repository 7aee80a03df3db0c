"""HTML: its text, and the attributes that people read."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from itertools import groupby, pairwise
from typing import NamedTuple

from twinserve_models.files.documents.document import Page
from twinserve_models.files.inline.parts import Code, Part, Role, joined, spell
from twinserve_models.files.inline.target import Target

# A sentence runs on through these; any other tag ends it.
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|math|q|s|samp|small"
    "|span|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_UNTRANSLATED = re.compile("code|kbd|math|pre|samp|script|style|svg|textarea|tt|var")
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_ENDS_ITS_SIBLING = ("p", "li", "dd", "dt", "td", "th", "tr", "option")
_READ = {"alt", "title", "placeholder", "aria-label"}
_READ_METADATA = re.compile(r"(?:og:|twitter:)?(?:description|title)")
_ATTRIBUTE = re.compile(r"""\s([^\s=/>]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?""")
_LANGUAGE = re.compile(r"""(?i)(<html\s[^<>]*?\blang=["']?)[\w-]+""")
_CHARSET = re.compile(r"""(?i)<meta\s[^<>]*?\bcharset=["']?([\w-]+)""")
_TEMPLATE = re.compile(r"(\{\{[^{}]{0,300}\}\}|\{%[^{}]{0,300}%\}|<%[^%]{0,300}%>)")
_SPACES = " \t\n\f"  # those that HTML collapses; a no-break space is text
_MAX_LOOSE_BRACKETS = 20


@dataclass(frozen=True)
class Piece:
    """Text if it has no role; otherwise a tag, or a whole element that is not translated."""

    start: int
    role: Role | None
    tag: str = ""
    read: frozenset[str] = frozenset()  # the attributes to translate


class Html(Page):
    separator = "\n"
    encoding_label = _CHARSET

    def _read(self) -> None:
        add_html(self, 0, len(self.text))

    def declare(self, markup: str, language: str) -> str:
        return _LANGUAGE.sub(lambda match: match[1] + language.replace("_", "-"), markup)


_Run = Sequence[tuple[Piece, str]]


def add_html(page: Page, start: int, end: int) -> None:
    """Adds each run of text, framed by the tags that hold just it, and each other tag."""
    runs = list(_runs(page, start, end))
    index = 0
    while index < len(runs):
        opening, *rest = runs[index : index + 3]
        tag = opening.tag
        is_framed = len(rest) == 2 and rest[0].is_prose and not (rest[0].tag or opening.is_prose)
        if is_framed and tag and rest[1].tag == f"/{tag}":
            own, outer = rest[0], (opening.span[0], rest[1].span[1])
        else:
            own, outer = opening, opening.span
        kind = "heading" if re.fullmatch("h[1-6]|title", tag) and own is not opening else "text"
        kind = "cell" if tag in ("td", "th") and own is not opening else kind
        write = partial(write_run, own.pieces) if own.is_prose else None
        block = page.add(f"<{own.tag}>" if own.tag or not write else kind, own.span, write, outer)
        block.context = "html" if write else block.context
        index += 1 if own is opening else 3


class _Stretch(NamedTuple):
    span: tuple[int, int]
    pieces: _Run
    tag: str  # if it is one tag of a block; with a slash if that is its end
    is_prose: bool


def _runs(document: Page, start: int, end: int) -> Iterator[_Stretch]:
    """Text with its inline tags, and each tag of a block by itself."""
    text = document.text[start:end]
    parser = _Parser(text)
    try:
        parser.feed(text)
        # html.parser takes quadratic time to give up on tags that never end.
        if parser.rawdata.count("<") > _MAX_LOOSE_BRACKETS:
            raise AssertionError
        parser.close()
    except AssertionError:  # also how it refuses `<![`
        line = document.line_at(start) + parser.getpos()[0] - 1
        raise document.fault(line, "this is not well-formed HTML: a tag never ends") from None
    bounds = pairwise([*parser.pieces, Piece(len(text), None)])
    pieces = [(piece, text[piece.start : after.start]) for piece, after in bounds]
    for is_block, group in groupby(pieces, lambda pair: pair[0].role is Role.BREAK):
        together = list(group)
        is_apart = is_block or not _has_prose(together)
        for run in [[pair] for pair in together] if is_apart else [together]:
            whole, offset = "".join(source for _, source in run), start + run[0][0].start
            if whole.strip(_SPACES):
                lead = len(whole) - len(whole.lstrip(_SPACES))
                span = offset + lead, offset + len(whole.rstrip(_SPACES))
                tag = "/" * whole.startswith("</") + run[0][0].tag if is_apart else ""
                yield _Stretch(span, run, tag, _has_prose(run))


def _has_prose(run: _Run) -> bool:
    return any(piece.read or (not piece.role and source.strip()) for piece, source in run)


def write_run(run: _Run, target: Target) -> str:
    parts: list[Part] = []
    for piece, source in run:
        if piece.role is not None:
            parts.append(Code(_with_attributes(source, piece, target), piece.role, piece.tag))
        else:
            parts += _text_parts(source)
    translated = target.translate(parts)
    if translated == joined(parts):  # so entities and wraps stay as they were
        written = "".join(_with_attributes(source, piece, target) for piece, source in run)
    else:
        written = spell(translated, partial(html.escape, quote=False))
    return written.strip(_SPACES)


def inline_tag(source: str, target: Target) -> tuple[Code, bool]:
    """One tag that stands in another format, and whether its element is left untranslated."""
    parser = _Parser(source)
    if source.startswith(("<?", "<!")):
        return Code(source, Role.MARK), False
    parser.feed(source)
    piece = parser.pieces[-1]
    code = Code(_with_attributes(source, piece, target), piece.role or Role.MARK, piece.tag)
    return code, parser.skipped_at is not None


def _text_parts(source: str) -> list[Part]:
    return [
        Code(piece, Role.NAME if piece.startswith(("{{", "<%=")) else Role.BREAK)
        if number % 2
        else re.sub(f"[{_SPACES}]+", " ", html.unescape(piece))
        for number, piece in enumerate(_TEMPLATE.split(source))
    ]


def _with_attributes(source: str, piece: Piece, target: Target) -> str:
    def translate(match: re.Match[str]) -> str:
        if match[1].lower() not in piece.read or not match[2]:
            return match[0]
        quote = match[2][0] if match[2][0] in "\"'" else ""
        parts = _text_parts(match[2].strip(quote))
        if (translated := target.translate(parts)) == joined(parts):
            return match[0]
        quote, entity = ("'", "&#39;") if quote == "'" else ('"', "&quot;")
        value = spell(translated, lambda text: html.escape(text, False).replace(quote, entity))
        return f"{match[0].removesuffix(match[2])}{quote}{value}{quote}"

    return _ATTRIBUTE.sub(translate, source) if piece.read else source


class _Parser(HTMLParser):
    """Cuts the source into pieces that join to exactly what was given."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.pieces = [Piece(0, Role.BREAK)]
        self.skipped_at: int | None = None  # the depth of an open element that is not translated
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        self._opened: list[str] = []
        self._counts: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS_ITS_SIBLING and self._opened[-1:] == [tag]:
            self._close(tag)
        is_skipped = self._begin_element(tag, attrs, is_empty=bool(_VOID.fullmatch(tag)))
        if not _VOID.fullmatch(tag):
            if is_skipped and self.skipped_at is None:
                self.skipped_at = len(self._opened)
            self._opened.append(tag)
            self._counts[tag] += 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._begin_element(tag, attrs, is_empty=True)

    def handle_endtag(self, tag: str) -> None:
        skipped_at = self.skipped_at
        self._close(tag)
        if skipped_at is None or len(self._opened) < skipped_at:
            self._begin(Role.CLOSE if _INLINE.fullmatch(tag) else Role.BREAK, tag)

    def handle_data(self, data: str) -> None:
        if self.pieces[-1].role is not None:  # a loose `<` comes as text of its own
            self._begin(None)

    def handle_comment(self, data: str) -> None:
        self._begin(Role.MARK)

    def handle_decl(self, decl: str) -> None:
        self._begin(Role.BREAK)

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]

    def _begin_element(self, tag: str, attrs: list[tuple[str, str | None]], is_empty: bool) -> bool:
        values = {name: (value or "").lower() for name, value in attrs}
        is_skipped = (
            bool(_UNTRANSLATED.fullmatch(tag))
            or values.get("translate") == "no"
            or "notranslate" in values.get("class", "").split()
        )
        read = set(_READ)
        if _READ_METADATA.fullmatch(values.get("name") or values.get("property", "")):
            read.add("content")
        if values.get("type") == "submit" and "name" not in values:
            read.add("value")
        inline = Role.NAME if is_skipped else Role.MARK if is_empty else Role.OPEN
        read = set() if is_skipped else {name for name in read if values.get(name, "").strip()}
        self._begin(inline if _INLINE.fullmatch(tag) else Role.BREAK, tag, frozenset(read))
        return is_skipped

    def _close(self, tag: str) -> None:
        while self._counts[tag]:
            self._counts[closed := self._opened.pop()] -= 1
            if closed == tag:
                break
        if self.skipped_at is not None and len(self._opened) <= self.skipped_at:
            self.skipped_at = None

    def _begin(self, role: Role | None, tag: str = "", read: frozenset[str] = frozenset()) -> None:
        line, column = self.getpos()
        if self.skipped_at is None:
            self.pieces.append(Piece(self._line_starts[line - 1] + column, role, tag, read))
