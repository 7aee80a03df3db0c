"""A Word paragraph as a short text with tags, such as `Press <b>Save</b>.<footnote/>`.

A tag says only how its words differ from their neighbours, so the text stays the same when
another program saves the file. The paragraph that it came from turns it into runs again.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from twinserve_models.files.documents.office.package import NOT_XML
from twinserve_models.files.documents.office.runs import Piece, Span, Text, Thing
from twinserve_models.files.inline.parts import Code, Part, Role, has_role, joined, spell
from twinserve_models.files.inline.target import Target

_CODE = re.compile(
    r"(?i)<(?!a ).*(?:Style|font)=[^=]{0,40}(?:verbatim|(?<!uni)code|mono\b|courier|consol)"
)
_TAG = re.compile("(<[^<>]*>)")
_ANCHOR = re.compile("<@[^<>]*>")


@dataclass
class _Scope:
    """The looks of the words that stand directly in one span, by their opening tags."""

    span: Span
    looks: dict[str, str] = field(default_factory=dict)
    usual: str = ""  # the look that the translator is not shown


class _Open(NamedTuple):
    scope: _Scope
    properties: str
    closing: str


class Wording:
    def __init__(self, paragraph: Span) -> None:
        pieces = paragraph.pieces
        seen = [n for n, piece in enumerate(pieces) if not _is_anchor(piece)] or [0, -1]
        self._before = [each for each in pieces[: seen[0]] if isinstance(each, Thing)]
        self._after = [each for each in pieces[seen[-1] + 1 :] if isinstance(each, Thing)]
        self._things: dict[str, list[Thing]] = defaultdict(list)
        self._scopes: dict[str, list[_Scope]] = defaultdict(list)
        self._top = _Scope(paragraph)
        self.look: frozenset[str] = frozenset()  # that all its own words share
        self._parts = joined(self._read(pieces[seen[0] : seen[-1] + 1], self._top))
        self.value = self._value(self._parts)

    @property
    def has_prose(self) -> bool:
        return any(isinstance(part, str) and any(map(str.isalpha, part)) for part in self._parts)

    @property
    def things(self) -> list[Thing]:
        inner = (thing for things in self._things.values() for thing in things)
        return [*self._before, *inner, *self._after]

    def write(self, target: Target) -> str:
        # Tags that have the same label are told apart by their order.
        counts = Counter(part.source for part in self._parts if isinstance(part, Code))
        parts = [
            Code(part.source, part.role, is_ordered=True)
            if isinstance(part, Code) and part.source.endswith("/>") and counts[part.source] > 1
            else part
            for part in self._parts
        ]
        return self._value(target.translate(_with_whole_code(parts)))

    def can_spell(self, value: str) -> bool:
        own = Counter(_TAG.findall(self.value))
        looks = {tag for scope in self._all_scopes() for tag in scope.looks}
        tags = Counter(tag for tag in _TAG.findall(value) if tag[1] != "/" and tag not in looks)
        return tags <= own

    def spell(self, value: str, replaced: "Wording | None", keeps_look: bool) -> str:
        """As runs, which take over the anchors of the text that is `replaced`."""
        things = {tag: iter(each) for tag, each in self._things.items()}
        scopes = {tag: iter(each) for tag, each in self._scopes.items()}
        plain = self._top.looks.get("", "")
        if replaced and keeps_look and set(self._top.looks) == set(replaced._top.looks) == {""}:
            plain = replaced._top.looks[""]
        opened, runs = [_Open(self._top, plain, "")], []
        for number, token in enumerate(_TAG.split(value)):
            scope, properties, _ = opened[-1]
            if not number % 2:
                runs.append(_run(token, properties))
            elif token.startswith("</"):
                runs.append(opened.pop().closing if len(opened) > 1 else "")
            elif token.endswith("/>"):
                thing = next(things.get(token, iter(())), None)
                runs.append(thing.xml if thing else "")
            elif inner := next(scopes.get(token, iter(())), None):
                runs.append(inner.span.opening)
                opened.append(_Open(inner, inner.looks.get("", ""), inner.span.closing))
            else:
                opened.append(_Open(scope, scope.looks.get(token, properties), ""))
        runs += (each.closing for each in reversed(opened))
        unplaced = [thing for left in things.values() for thing in left]
        loose = [e for e in (*unplaced, *(replaced.things if replaced else ())) if e.is_anchor]
        before = [*self._before, *(each for each in loose if "Start " in each.label)]
        after = [*self._after, *(each for each in loose if "Start " not in each.label)]
        return "".join([*(each.xml for each in before), *runs, *(each.xml for each in after)])

    def _all_scopes(self) -> list[_Scope]:
        return [self._top, *(scope for scopes in self._scopes.values() for scope in scopes)]

    def _read(self, pieces: Sequence[Piece], scope: _Scope) -> Iterator[Part]:
        """What the translator is given. Each code is spelt as in the value."""
        tags, current = self._label_looks(pieces, scope), scope.usual
        for index, piece in enumerate(pieces):
            wanted = current if _is_anchor(piece) else tags.get(index, scope.usual)
            if wanted != current:
                yield from _pair(current)[1:] if current != scope.usual else ()
                yield from _pair(wanted)[:1] if wanted != scope.usual else ()
                current = wanted
            if isinstance(piece, Text):
                yield piece.text
            elif isinstance(piece, Thing):
                tag = f"<{'@' * piece.is_anchor}{_escaped(piece.label)}/>"
                self._things[tag].append(piece)
                yield Code(tag, piece.role)
            else:
                opening, closing = _pair(_opening(piece.label))
                self._scopes[opening.source].append(inner := _Scope(piece))
                yield from (opening, *self._read(piece.pieces, inner), closing)
        yield from _pair(current)[1:] if current != scope.usual else ()

    def _label_looks(self, pieces: Sequence[Piece], scope: _Scope) -> dict[int, str]:
        """Fills in `scope`, and gives the opening tag of each text by its index."""
        texts = {n: piece for n, piece in enumerate(pieces) if isinstance(piece, Text)}
        words = {n: text for n, text in texts.items() if not text.text.isspace()} or texts
        shared = frozenset.intersection(*[text.look for text in words.values()] or [frozenset()])
        tags = {n: _opening(" ".join(sorted(text.look - shared))) for n, text in texts.items()}
        lengths: Counter[str] = Counter()
        for index, text in words.items():
            scope.looks.setdefault(tags[index], text.properties)
            lengths[tags[index]] += len(text.text)
        if scope is self._top:
            self.look = shared
        if lengths and "" not in lengths:
            scope.usual = max(lengths, key=lambda tag: (not _CODE.match(tag), lengths[tag]))
        for index in sorted(texts.keys() - words.keys()):  # a space shows no look of its own
            before, after = tags.get(index - 1), tags.get(index + 1)
            if before is not None and before == after and before in lengths:
                tags[index] = before
            elif tags[index] not in lengths:
                tags[index] = scope.usual
        return tags

    def _value(self, parts: Sequence[Part]) -> str:
        """With the tags of the usual looks, which the translator has not seen."""
        scopes = {tag: iter(each) for tag, each in self._scopes.items()}
        usual, tagged = [self._top.usual], list[Part]()
        for part in parts:
            if isinstance(part, str) and usual[-1]:
                opening, closing = _pair(usual[-1])
                tagged += [opening, part, closing]
                continue
            tagged.append(part)
            if isinstance(part, Code) and part.role is Role.OPEN:
                inner = next(scopes.get(part.source, iter(())), None)
                usual.append(inner.usual if inner else "")
            elif has_role(part, Role.CLOSE):
                usual.pop()
        return spell(tagged, _escaped)


def gist(value: str) -> str:
    return " ".join(filter(None, _ANCHOR.sub("", value).split(" ")))


def _with_whole_code(parts: Sequence[Part]) -> list[Part]:
    """Code and the tags of its look are one name to the translator."""
    merged: list[Part] = []
    for part in parts:
        merged.append(part)
        if isinstance(part, Code) and part.role is Role.CLOSE and _CODE.match(part.tag):
            start = len(merged) - 1
            while (start := start - 1) and not has_role(merged[start], Role.OPEN):
                pass
            merged[start:] = [Code(spell(merged[start:], _escaped), Role.NAME)]
    return merged


def _is_anchor(piece: Piece) -> bool:
    return isinstance(piece, Thing) and piece.is_anchor


def _opening(label: str) -> str:
    return label and f"<{_escaped(label)}{' ' * label.endswith('/')}>"


def _pair(opening: str) -> tuple[Code, Code]:
    name = re.split("[ =>]", opening[1:])[0]
    return Code(opening, Role.OPEN, opening), Code(f"</{name}>", Role.CLOSE, opening)


def _escaped(text: str) -> str:
    return html.escape(NOT_XML.sub("", text), quote=False)


def _run(text: str, properties: str) -> str:
    inner = "<w:noBreakHyphen/>".join(
        piece and f'<w:t xml:space="preserve">{_escaped(html.unescape(piece))}</w:t>'
        for piece in text.split("\u2011")
    )
    return inner and f"<w:r>{properties}{inner}</w:r>"
