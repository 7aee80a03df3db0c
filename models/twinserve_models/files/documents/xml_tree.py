"""XML as elements that know where they stand in the file, and their content as a message."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.document import MAX_DEPTH, Catalogue, Document
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group, Markup
from twinserve_models.files.inline.arguments import count_in
from twinserve_models.files.inline.parts import Edit, splice
from twinserve_models.files.inline.slots import Masks

_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_PROLOG = re.compile(r"(?:[^<]++|<!--.*?-->|<\?.*?\?>|<![^>]*+>)*+<[^\s/>]+", re.DOTALL)
_PREFIX = re.compile(r"[<\s]([\w.-]++):[\w.-]")

_Node = TypeVar("_Node", bound=Entry | Group)


@dataclass(slots=True)
class Element:
    """`start` to `end` is all of it, and `inner_start` to `inner_end` its content."""

    name: str
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    content: list["Element | str"] = field(default_factory=list)

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    def children(self, *names: str) -> Iterator["Element"]:
        for child in self.content:
            if isinstance(child, Element) and (not names or child.local_name in names):
                yield child

    def descendants(self) -> Iterator["Element"]:
        for child in self.children():
            yield child
            yield from child.descendants()

    def inner(self, text: str) -> str:
        return text[self.inner_start : self.inner_end]


def parse_xml(document: Document) -> Element:
    """The root. A file that declares entities is refused, so none is ever expanded."""
    text = document.text.lstrip()
    data, parser = text.encode(), expat.ParserCreate("utf-8")
    opened = [Element("", {}, 0, 0)]
    bytes_read, position = 0, len(document.text) - len(text)
    blank_lines = document.text.count("\n", 0, position)

    def here() -> int:
        nonlocal bytes_read, position
        position += len(data[bytes_read : parser.CurrentByteIndex].decode())
        bytes_read = parser.CurrentByteIndex
        return position

    def tag_end(start: int) -> int:
        tag = _TAG.match(document.text, start)
        return tag.end() if tag else start

    def refuse(problem: str) -> None:
        raise document.fault(parser.CurrentLineNumber + blank_lines, problem)

    def on_start(name: str, attributes: dict[str, str]) -> None:
        count_piece()
        if len(opened) > MAX_DEPTH:
            refuse(f"this is nested more than {MAX_DEPTH} deep")
        element = Element(name, attributes, here(), tag_end(position))
        opened[-1].content.append(element)
        opened.append(element)

    def on_end(_: str) -> None:
        element = opened.pop()
        if document.text.endswith("/>", 0, element.inner_start):
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end, element.end = here(), tag_end(position)

    def on_entity(name: str, *_: object) -> None:
        refuse(f"entities are not expanded: write out &{name[:40]}; in full")

    parser.buffer_text = True
    parser.AttlistDeclHandler = lambda *_: refuse("a DTD's default attributes are not applied")
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = lambda piece: opened[-1].content.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = on_entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        problem = f"this is not valid XML ({expat.ErrorString(error.code)})"
        raise document.fault(error.lineno + blank_lines, problem) from None
    return next(opened[0].children())


def parse_fragment(text: str) -> Element:
    return parse_xml(_Fragment(text, "A translation"))


class _Fragment(Document):
    def _parse(self) -> Group:
        return Group(name="", start=0, end=0)


def setting(text: str, position: int, name: str, value: str | None) -> Edit:
    """Sets an attribute of the tag whose name ends at `position`, or takes it away."""
    spelt = "" if value is None else f" {name}={quoteattr(value)}"
    while match := _ATTRIBUTE.match(text, position):
        if match[1] == name:
            return match.start(1) - 1, match.end(), spelt
        position = match.end()
    return position, position, spelt


class XmlCatalogue(Catalogue):
    comment = re.compile(r"<!--(?:[^-]++|-(?!-))*+-->")
    encoding_label = re.compile(r"""\A\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")

    def tree(self, language: str, output: Document | None) -> Group:
        children = [child for child in self.root.children if child not in self._inherited]
        return replace(self.root, children=children)

    def finish(self, text: str, language: str, output: Document | None) -> str:
        """Declares the namespaces that new entries have brought along, as `xliff:g` does."""
        if output is None:
            return text
        (own, _), (theirs, end) = _root_attributes(self.text), _root_attributes(text)
        used = {f"xmlns:{prefix}" for prefix in _PREFIX.findall(text)}
        return splice(
            text, [(end, end, own[name]) for name in sorted(used & own.keys() - {*theirs})]
        )

    @cached_property
    def _inherited(self) -> set[Entry | Group]:
        return set()

    def _left_out(self, node: _Node) -> _Node:
        """The program takes it from the source, where a copy would hide each later change."""
        self._inherited.add(node)
        for entry in node.entries():
            entry.write = None
        return node

    def _leaf(
        self,
        kind: type[Entry],
        name: str,
        element: Element,
        holder: Element,
        spell: Callable[[str], str] = str,
    ) -> Entry:
        """An entry that is all of `element`, with its text in `holder`."""
        start, end = holder.inner_start, holder.inner_end
        if holder.end == start:  # <value/>
            entry = self._entry(kind, name, element, start - 2, start)
            entry.value, entry.spell = "", lambda value: f">{spell(value)}</{holder.name}>"
        else:
            entry = self._entry(kind, name, element, start, end)
            entry.spell = spell
        return entry

    def _entry(self, kind: type[Entry], name: str, element: Element, start: int, end: int) -> Entry:
        entry = self.cut(kind, name, (element.start, start, end, element.end))
        entry.frame = self.comment.findall(entry.lead + entry.trail)
        return entry

    def _whole(self, name: str, element: Element) -> Entry:
        """An element that is only ever copied."""
        entry = self._entry(Markup, name, element, element.start, element.end)
        entry.context = LITERAL
        return entry

    def _group(
        self,
        name: str,
        element: Element,
        children: Sequence[Entry | Group],
        is_ordered: bool = False,
    ) -> Group:
        group = Group(name=name, start=element.start, end=element.end, is_ordered=is_ordered)
        self._enclose(group, children, element.inner_start)
        group.separator = "".join(group.lead[len(group.lead.rstrip()) :].rpartition("\n")[1:])
        return group


def _root_attributes(text: str) -> tuple[dict[str, str], int]:
    """As they are spelt, and where they end."""
    prolog, found = _PROLOG.match(text), {}
    position = prolog.end() if prolog else len(text)
    while match := _ATTRIBUTE.match(text, position):
        found[match[1]], position = f" {match[0].lstrip()}", match.end()
    return found, position


class Content:
    """An element's content as a message, in which its inline elements are masked."""

    def __init__(self, text: str, element: Element) -> None:
        self.source, self._text = element.inner(text), text
        self._masks = Masks(self.source)
        self.message = self._masked(element)

    def spell(self, message: str) -> str:
        is_cdata = self.source.lstrip().startswith("<![CDATA[") and "]]>" not in message
        return self._masks.restore(
            message, lambda t: t and f"<![CDATA[{t}]]>" if is_cdata else escape(t)
        )

    def _masked(self, element: Element) -> str:
        pieces = element.content
        return "".join(self._words(p) if isinstance(p, str) else self._inline(p) for p in pieces)

    def _words(self, text: str) -> str:
        return text

    def _inline(self, element: Element) -> str:
        if not element.content:
            return self._code(element)
        opening = self._masks.opening(self._text[element.start : element.inner_start])
        closing = self._masks.closing(self._text[element.inner_end : element.end], opening)
        return opening + self._masked(element) + closing

    def _code(self, element: Element) -> str:
        """It is carried over with all that it holds."""
        source = self._text[element.start : element.end]
        return self._masks.argument(source, bool(re.search(r"%\S*d\b", count_in(source) or "")))
