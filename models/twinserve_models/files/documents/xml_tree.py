"""XML as elements that know where they stand in the file, and their content as a message."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import escape

from twinserve_models.files.documents.document import MAX_DEPTH, Catalogue, Document
from twinserve_models.files.documents.nodes import Entry, Group
from twinserve_models.files.inline.arguments import count_in
from twinserve_models.files.inline.slots import Masks

_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_OPENS = re.compile(r"<(?:\w+:)?(?:bpt|bx|sc)\b|<x id=\"START_")  # XLIFF's halves of a pair
_CLOSES = re.compile(r"<(?:\w+:)?(?:ept|ex|ec)\b|<x id=\"CLOSE_")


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
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.CharacterDataHandler = lambda piece: opened[-1].content.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = on_entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        problem = f"this is not valid XML ({expat.ErrorString(error.code)})"
        raise document.fault(error.lineno + blank_lines, problem) from None
    return next(opened[0].children())


class XmlCatalogue(Catalogue):
    comment = re.compile(r"<!--.*?-->", re.DOTALL)
    encoding_label = re.compile(r"""\A\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")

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

    def _as_root(self, group: Group) -> Group:
        group.lead = self.text[: group.start] + group.lead
        group.trail += self.text[group.end :]
        group.frame = self.comment.findall(group.lead + group.trail)
        return group


class Content:
    """An element's content as a message, in which its inline elements are masked."""

    def __init__(self, text: str, element: Element, is_whole: Callable[[Element], bool]) -> None:
        """An element that `is_whole` is carried over with all that it holds."""
        self.source = element.inner(text)
        self._text, self._is_whole = text, is_whole
        self._masks, self._halves = Masks(self.source), list[str]()
        self.message = "".join(map(self._mask, element.content))

    def spell(self, message: str) -> str:
        is_cdata = self.source.lstrip().startswith("<![CDATA[") and "]]>" not in message
        return self._masks.restore(
            message, lambda t: t and f"<![CDATA[{t}]]>" if is_cdata else escape(t)
        )

    def _mask(self, node: Element | str) -> str:
        if isinstance(node, str):
            return node
        masks, source = self._masks, self._text[node.start : node.end]
        if _OPENS.match(source):
            self._halves.append(masks.opening(source))
            return self._halves[-1]
        if _CLOSES.match(source) and self._halves:
            return masks.closing(source, self._halves.pop())
        if self._is_whole(node) or not node.content:
            return masks.argument(source, bool(re.search(r"%\S*d\b", count_in(source) or "")))
        opening = masks.opening(self._text[node.start : node.inner_start])
        inner = "".join(map(self._mask, node.content))
        return opening + inner + masks.closing(self._text[node.inner_end : node.end], opening)
