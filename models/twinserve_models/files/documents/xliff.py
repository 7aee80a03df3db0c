"""XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from xml.sax.saxutils import quoteattr

from twinserve_models.files.documents.document import Finished, splice
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group, Markup, Unit, Written
from twinserve_models.files.documents.xml_tree import Content, Element, XmlCatalogue, parse_xml
from twinserve_models.files.inline.arguments import check_parts
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.message import translate_message

_Edit = tuple[int, int, str]

_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_CODE_ID = re.compile(r"""<(?:\w+:)?(?:x|ph|g|pc|bx|bpt|sc)\s[^<>]*?\bid=["']([^"']*)""")
_TAGS = re.compile(r"<[^<>]*>")
_UNSTARTED = ("new", "initial", "needs-translation")
_APPROVED = ("final", "signed-off", "reviewed")


@dataclass(eq=False, slots=True, kw_only=True)
class _Segment(Unit):
    """A <trans-unit>, or in version 2 a <segment>. Its frame is its notes and the like."""

    file: "Xliff"
    element: Element
    source: Element
    target: Element | None

    def gist(self, value: str) -> str:
        return " ".join(value.split())

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        assert isinstance(source, _Segment)
        edits = list(self._reframed(source, framed)) if source.frame != framed else []
        if new and self.value != source.value:
            edits.append((self.source.inner_start, self.source.inner_end, source.value))
            edits += [(each.start, each.end, "") for each in self.element.children("seg-source")]
        if new and source.write:
            edits += self._retargeted(new)
        return self.lead + splice(self.text, edits, self.element.start) + self.trail

    def as_translation(self) -> Entry:
        write = partial(_write, self.file.text, self.target) if self.target else None
        return replace(self, write=write)

    def _retargeted(self, new: Written) -> Iterator[_Edit]:
        is_old, target, element = self.file.is_old, self.target, self.element
        review = "needs-review-translation" if is_old else "initial"
        state = review if new.needs_review or not new.value else "translated"
        if element.attributes.get("approved") == "yes":  # that was another translation
            yield self.file.setting(element, "approved", "no")
        if not is_old:
            yield self.file.setting(element, "state", state)
            if "subState" in element.attributes:
                yield self.file.setting(element, "subState", None)
        name = f"{self.source.name.removesuffix('source')}target"
        whole = f"<{name}{f' state={quoteattr(state)}' * is_old}>{new.value}</{name}>"
        if target and new.value and self.translation and new.value == self.translation.value:
            yield from [self.file.setting(target, "state", state)] * is_old
        elif target:
            yield target.start, target.end, whole * bool(new.value)
        elif new.value:
            last = [*element.children("source", "seg-source")][-1]
            yield last.end, last.end, self._indent() + whole

    def _reframed(self, source: "_Segment", framed: Sequence[str]) -> Iterator[_Edit]:
        """What a tool has noted follows the source, and what translators have noted stays."""
        end = self.element.inner_start
        for child in self.element.children():
            own = _plain(self.file.text[child.start : child.end])
            if own in framed and own not in source.frame:
                yield end + len(self.file.text[end : child.start].rstrip()), child.end, ""
            end = child.end
        for child in _notes(source.element):
            own = source.file.text[child.start : child.end]
            if _plain(own) not in framed and _plain(own) not in self.frame:
                yield end, end, self._indent() + own

    def _indent(self) -> str:
        before = self.file.text[self.element.inner_start : self.source.start]
        return before[len(before.rstrip()) :]


class Xliff(XmlCatalogue):
    is_bilingual = True

    def _parse(self) -> Group:
        root = parse_xml(self)
        if root.local_name != "xliff":
            raise self.fault(self.line_at(root.start), f"this is <{root.name}>, and not <xliff>")
        self.is_old = root.attributes.get("version", "1").startswith("1")
        files = list(root.children("file"))
        self._heads = files if self.is_old else [root]
        for head in self._heads:
            self.source = head.attributes.get("source-language" if self.is_old else "srcLang")
            self.target = head.attributes.get(self._target_attribute)
        # Tools rename a file as they like, so the name of an only one is no key.
        groups = [self._holder(file, "file" if len(files) == 1 else "") for file in files]
        return self._as_root(self._group("xliff", root, groups))

    def declare(self, markup: str, language: str) -> str:
        def named(tag: re.Match[str]) -> str:
            start, end = _place_of(tag[0], len(tag[1]), self._target_attribute)
            setting = f" {self._target_attribute}={quoteattr(language.replace('_', '-'))}"
            return tag[0][:start] + setting + tag[0][end:]

        name = "file" if self.is_old else "xliff"
        return re.sub(
            rf"""(<(?:\w+:)?{name})(?![\w:-])(?:[^>"']|"[^"]*"|'[^']*')*+>""", named, markup
        )

    def check(self, source: Entry, translation: str, language: str) -> None:
        if odd := {*_CODE_ID.findall(source.value)} ^ {*_CODE_ID.findall(translation)}:
            raise UnusableError(f"only it or its source has the code {min(odd)[:40]}")
        check_parts(_TAGS.sub("", source.value), _TAGS.sub("", translation))

    def setting(self, element: Element, name: str, value: str | None) -> _Edit:
        """The edit that gives an element's attribute this value, or takes it away."""
        start, end = _place_of(self.text, element.start + 1 + len(element.name), name)
        return start, end, "" if value is None else f" {name}={quoteattr(value)}"

    def finished(self) -> Iterator[Finished]:
        """Those that are plain text."""
        for unit in self.entries:
            assert isinstance(unit, _Segment)
            if unit.target and unit.translation and not unit.translation.needs_review:
                pair = unit.source.content, unit.target.content
                if all(isinstance(piece, str) for content in pair for piece in content):
                    yield Finished("".join(map(str, pair[0])), "".join(map(str, pair[1])))

    @property
    def _target_attribute(self) -> str:
        return "target-language" if self.is_old else "trgLang"

    def _holder(self, element: Element, name: str = "", is_prose: bool = True) -> Group:
        """A file, a group, or the unit and the notes of version 2."""
        attributes, kind = element.attributes, element.local_name
        is_prose = is_prose and attributes.get("translate") != "no"
        is_ordered = kind in ("unit", "notes")
        nodes: list[Entry | Group] = []
        body = next(element.children("body"), element) if kind == "file" else element
        for child in body.children():
            own = child.local_name
            if own in ("group", "unit") or (own == "notes" and is_ordered):
                nodes.append(self._holder(child, "", is_prose))
            elif own in ("trans-unit", "segment") and (segment := self._segment(child, is_prose)):
                nodes.append(segment)
            elif is_ordered:
                nodes.append(self._literal(child))
        name = name or attributes.get("id") or attributes.get("original") or kind
        return self._group(name, element, nodes, is_ordered)

    def _segment(self, element: Element, is_prose: bool) -> _Segment | None:
        parts = {child.local_name: child for child in element.children()}
        if (source := parts.get("source")) is None or not source.content:
            return None
        text, target, attributes = self.text, parts.get("target"), element.attributes
        segment = _Segment(
            name=attributes.get("id", "unit") if self.is_old else "segment",
            start=element.start,
            end=element.end,
            line=self.line_at(source.start),
            text=text[element.start : element.end],
            value=source.inner(text),
            file=self,
            element=element,
            source=source,
            target=target,
        )
        if len(parts) > 1 + bool(target):
            segment.frame = [_plain(text[each.start : each.end]) for each in _notes(element)]
        if "<!--" in segment.text:
            segment.frame += self.comment.findall(segment.text)
        if is_prose and attributes.get("translate") != "no":
            segment.write = partial(_write, text, source)
        if target and target.content:
            state, value = (
                target.attributes.get("state") or attributes.get("state", ""),
                target.inner(text),
            )
            is_approved = state in _APPROVED or attributes.get("approved") == "yes"
            # Tools such as Angular's copy the source into a target that is yet to be translated.
            if is_approved or state not in _UNSTARTED or value != segment.value:
                needs_review = state.startswith(("needs", "initial")) and not is_approved
                segment.translation = Written(value, needs_review, is_approved=is_approved)
        return segment

    def _literal(self, element: Element) -> Entry:
        text, start = self.text[element.start : element.end], element.start
        entry = Markup(
            name=element.local_name, start=start, end=element.end, line=0, text=text, value=text
        )
        entry.context, entry.is_optional = LITERAL, entry.name == "note"
        return entry


def _notes(unit: Element) -> Iterator[Element]:
    return (c for c in unit.children() if c.local_name not in ("source", "seg-source", "target"))


def _plain(markup: str) -> str:
    return " ".join(markup.split())


def _place_of(text: str, position: int, name: str) -> tuple[int, int]:
    """Where an attribute is in the tag whose attributes start here, or where it would be."""
    while match := _ATTRIBUTE.match(text, position):
        if match[1] == name:
            return match.start(1) - 1, match.end()
        position = match.end()
    return position, position


def _is_code(element: Element) -> bool:
    is_protected = {("mtype", "protected"), ("translate", "no")} & element.attributes.items()
    return element.local_name not in ("g", "mrk", "pc") or bool(is_protected)


def _write(text: str, source: Element, target: Target) -> str:
    content = Content(text, source, _is_code)
    # Unless a file asks to preserve it, a line break in XML is the layout of the file.
    message = re.sub(r"(?<=\S)\n[ \t]+(?=\S)", " ", content.message)
    translated = translate_message(message, target)
    return content.source if translated == message else content.spell(translated)
