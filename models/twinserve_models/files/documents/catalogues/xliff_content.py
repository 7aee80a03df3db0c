"""The content of an XLIFF source: its inline codes, what is marked to stay, and its segments."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from xml.sax.saxutils import escape

from twinserve_models.files.documents.xml_tree import Content, Element
from twinserve_models.files.inline.parts import Role, splice
from twinserve_models.files.inline.syntax import CHOICE
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.message import translate_message

_LAYOUT = re.compile(r"(?<=\S)\n[ \t]+(?=\S)")
_LINE_BREAK = re.compile(r"(\n[ \t\n]*)")
_CHOICE = re.compile(CHOICE)
_WRAPPERS = ("g", "mrk", "pc")
# What a placeholder stands for: its content, or Angular's name for it.
_NATIVE_BREAK = re.compile(r"<br ?/?>|\\n|LINE_BREAK(?:_\d+)?")
_NATIVE_OPENING = re.compile(r"<[a-zA-Z][^<>]*(?<!/)>|START_\w+")
_NATIVE_CLOSING = re.compile(r"</[^<>]*>|CLOSE_\w+")


@dataclass(frozen=True, slots=True)
class Scope:
    """What an element inherits from those around it."""

    is_prose: bool = True
    keeps_space: bool = False
    limits: Mapping[str, str] = field(default_factory=dict)
    markers: Mapping[str, bool] = field(default_factory=dict)  # each open <sm>, with its is_prose

    @property
    def is_translated(self) -> bool:
        return next(reversed(list(self.markers.values())), self.is_prose)

    def inside(self, element: Element) -> "Scope":
        attributes = element.attributes
        if _INHERITED.isdisjoint(attributes) and attributes.get("mtype") != "protected":
            return self
        is_prose, space = _says_prose(element), attributes.get("xml:space")
        return Scope(
            self.is_prose if is_prose is None else is_prose,
            self.keeps_space if space is None else space == "preserve",
            {**self.limits, **{name: attributes[name] for name in _LIMITS if name in attributes}},
            self.markers if is_prose is None else {},
        )

    def behind(self, element: Element) -> "Scope":
        """A marker holds from its <sm> to its <em>, which may be in a later segment."""
        attributes, is_prose = element.attributes, _says_prose(element)
        if element.local_name == "sm" and is_prose is not None:
            return replace(self, markers={**self.markers, attributes.get("id", ""): is_prose})
        if element.local_name == "em" and (closed := attributes.get("startRef")) in self.markers:
            return replace(self, markers={k: v for k, v in self.markers.items() if k != closed})
        return self


_LIMITS = ("maxwidth", "maxbytes", "size-unit")
_INHERITED = {"translate", "xml:space", *_LIMITS}


def write_content(text: str, scope: Scope, element: Element, target: Target) -> str:
    """Each segment of version 1's <seg-source> is translated by itself, and stays in its <mrk>."""
    if segments := list(segments_in(element)):
        edits = [
            (
                each.inner_start,
                each.inner_end,
                write_content(text, scope.inside(each), each, target),
            )
            for each in segments
        ]
        return splice(element.inner(text), edits, element.inner_start)
    content = _Source(text, element, scope)
    translated = translate_message(content.message, target)
    return content.source if translated == content.message else content.spell(translated)


def segments_in(element: Element) -> Iterator[Element]:
    for child in element.children():
        yield from [child] if child.attributes.get("mtype") == "seg" else segments_in(child)


def allows_prose(element: Element) -> bool:
    return any(map(_says_prose, element.descendants()))


def _says_prose(element: Element) -> bool | None:
    if element.attributes.get("mtype") == "protected":
        return False
    return {"yes": True, "no": False}.get(element.attributes.get("translate", ""))


class _Source(Content):
    def __init__(self, text: str, element: Element, scope: Scope) -> None:
        self._scope, self._halves = scope, list[str]()
        # The branches of an ICU message may stand on lines of their own.
        self._keeps_lines = scope.keeps_space and not _CHOICE.search(element.inner(text))
        super().__init__(text, element)

    def _words(self, text: str) -> str:
        if text.strip() and not self._scope.is_translated:
            return self._masks.argument(escape(text))
        if not self._keeps_lines:
            return text if self._scope.keeps_space else _LAYOUT.sub(" ", text)
        return _LINE_BREAK.sub(lambda match: self._masks.single(match[0], Role.BREAK), text)

    def _inline(self, element: Element) -> str:
        if element.local_name not in _WRAPPERS:
            self._scope = self._scope.behind(element)
            return self._placeholder(element)
        outer, inner = self._scope, self._scope.inside(element)
        if not inner.is_translated and not allows_prose(element) and inner is not outer:
            return self._code(element)
        self._scope = inner
        masked = super()._inline(element)
        self._scope = self._scope if inner is outer else outer
        return masked

    def _placeholder(self, element: Element) -> str:
        source, name = self._text[element.start : element.end], element.local_name
        attributes, inner = element.attributes, "".join(map(str, element.content))
        native = (
            inner if name == "ph" and inner else attributes.get("equiv", attributes.get("id", ""))
        )
        is_break = attributes.get("ctype") == "lb" or attributes.get("subType") == "xlf:lb"
        if is_break or _NATIVE_BREAK.fullmatch(native):
            return self._masks.single(source, Role.BREAK)
        if name in ("bpt", "bx", "sc", "sm") or _NATIVE_OPENING.fullmatch(native):
            self._halves.append(self._masks.opening(source))
            return self._halves[-1]
        if name in ("ept", "ex", "ec", "em", "it") or _NATIVE_CLOSING.fullmatch(native):
            if self._halves and name != "it":
                return self._masks.closing(source, self._halves.pop())
            return self._masks.single(source, Role.BREAK)  # no word may cross a lone half
        return self._code(element)
