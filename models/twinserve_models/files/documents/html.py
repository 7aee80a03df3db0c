"""HTML: its text, and the attributes that people read."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from itertools import groupby, pairwise

from twinserve_models.files.documents.document import Document, Spliced, Target, spell
from twinserve_models.files.inline.parts import Code, Part, Role, joined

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
_DECLARATION = re.compile(
    r"""(?i)<html\s[^<>]*?\blang=["']?([\w-]+)|<meta\s[^<>]*?\bcharset=["']?(?!utf-8)([\w-]+)"""
)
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


class Html(Spliced):
    has_keys = False

    def _parse(self) -> None:
        for start, end, run in runs_of(self):
            self._add(start, end, partial(write_run, run))

    def _declarations(self, target: Target) -> Iterable[tuple[int, int, str]]:
        for match in _DECLARATION.finditer(self.text):
            yield (*match.span(1), target.tag) if match[1] else (*match.span(2), "utf-8")


_Run = Sequence[tuple[Piece, str]]


def runs_of(
    document: Document, start: int = 0, end: int | None = None
) -> Iterator[tuple[int, int, _Run]]:
    """The stretches with something to translate: text with its inline tags, or a block's tag."""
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
        for run in [[pair] for pair in group] if is_block else [list(group)]:
            if any(piece.read or (not piece.role and source.strip()) for piece, source in run):
                whole, offset = "".join(source for _, source in run), start + run[0][0].start
                lead = len(whole) - len(whole.lstrip(_SPACES))
                yield offset + lead, offset + len(whole.rstrip(_SPACES)), run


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
