"""HTML as lines of text to translate, and the same markup around their translations."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate, groupby, pairwise
from typing import Literal

# A sentence runs on through these; any other tag ends it.
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|q|s|samp|small|span"
    "|strong|sub|sup|time|u|var|wbr"
)
_UNTRANSLATED = frozenset({"code", "kbd", "math", "pre", "samp", "script", "style", "svg"})
_VOID = frozenset({"area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "wbr"})
_SPACES = " \t\r\n\f"  # those that HTML collapses; a no-break space is text
_STAND_IN = re.compile(r"<(\d+)>")

_Kind = Literal["text", "inline", "block"]


@dataclass(frozen=True)
class _Piece:
    kind: _Kind
    source: str


class Markup:
    """`text` has a line for each run of words, with `<0>`, `<1>`… in place of its inline tags."""

    def __init__(self, source: str) -> None:
        self._tags: list[str] = []
        self._around = [""]  # what comes before each line, and after the last
        lines = []
        for is_block, group in groupby(_Parser(source).pieces(), lambda p: p.kind == "block"):
            pieces = list(group)
            run = "".join(piece.source for piece in pieces)
            if is_block or not any(
                p.kind == "text" and html.unescape(p.source).strip() for p in pieces
            ):
                self._around[-1] += run
                continue
            self._around[-1] += run[: len(run) - len(run.lstrip(_SPACES))]
            self._around.append(run[len(run.rstrip(_SPACES)) :])
            line = "".join(map(self._spell, pieces)).strip(_SPACES)
            lines.append(re.sub(f"[{_SPACES}]+", " ", line))
        self.text = "\n".join(lines)

    def rebuild(self, translation: str) -> str:
        lines = translation.split("\n") if len(self._around) > 1 else []
        after = zip(lines, self._around[1:], strict=True)
        return self._around[0] + "".join(self._restore(line) + rest for line, rest in after)

    def _spell(self, piece: _Piece) -> str:
        if piece.kind == "text":
            return _escape_once(piece.source)
        self._tags.append(piece.source)
        return f"<{len(self._tags) - 1}>"

    def _restore(self, line: str) -> str:
        parts = _STAND_IN.split(line)
        parts[0::2] = map(_escape_once, parts[0::2])
        parts[1::2] = (self._tags[int(number)] for number in parts[1::2])
        return "".join(parts)


def _escape_once(text: str) -> str:
    """Spells `&eacute;` as a letter, and leaves only `&`, `<` and `>` as entities."""
    return html.escape(html.unescape(text), quote=False)


class _Parser(HTMLParser):
    """Cuts the source into pieces that join to exactly what was given."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self._starts: list[tuple[int, _Kind]] = [(0, "block")]
        self._skipped: list[str] = []  # an untranslated element, once for each level that is open

    def pieces(self) -> Iterator[_Piece]:
        self.feed(self._source)
        self.close()
        for (start, kind), (end, _) in pairwise([*self._starts, (len(self._source), "block")]):
            yield _Piece(kind, self._source[start:end])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._begin_tag(tag)
        skips = tag in _UNTRANSLATED or (("translate", "no") in attrs and tag not in _VOID)
        if tag in self._skipped or (skips and not self._skipped):
            self._skipped.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._begin_tag(tag)
        if tag in self._skipped:
            self._skipped.pop()

    def handle_data(self, data: str) -> None:
        self._begin("text")

    def handle_comment(self, data: str) -> None:
        self._begin("inline")

    def handle_decl(self, decl: str) -> None:
        self._begin("block")

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]

    def _begin_tag(self, tag: str) -> None:
        self._begin("inline" if _INLINE.fullmatch(tag) else "block")

    def _begin(self, kind: _Kind) -> None:
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        # `<br/>` is reported twice, as a start and as an end.
        if not self._skipped and (start, kind) != self._starts[-1]:
            self._starts.append((start, kind))
