"""XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from xml.sax.saxutils import quoteattr

from twinserve_models.files.documents.document import (
    Document,
    Entry,
    Target,
    Written,
    digest,
    splice,
)
from twinserve_models.files.documents.xml_tree import Content, Element, parse_xml, utf8_declaration
from twinserve_models.files.messages.message import translate_message

_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")


@dataclass(frozen=True)
class _Segment:
    unit: Element  # the <trans-unit> or <unit>
    holder: Element  # a <trans-unit>, or in version 2 a <segment>
    source: Element
    target: Element | None

    @property
    def state(self) -> str:
        return (self.target or self.holder).attributes.get("state") or self.holder.attributes.get(
            "state", ""
        )


class Xliff(Document):
    is_bilingual = True

    def _parse(self) -> None:
        root = parse_xml(self)
        if root.local_name != "xliff":
            raise self.fault(self.line_at(root.start), f"this is <{root.name}>, and not <xliff>")
        self._is_old = root.attributes.get("version", "1").startswith("1")
        self._heads = list(root.children("file")) if self._is_old else [root]
        for head in self._heads:
            self.source = head.attributes.get("source-language" if self._is_old else "srcLang")
            self.target = head.attributes.get(self._target_attribute)
        self._segments = list(self._segments_in(root, root, ""))
        self.entries = [self._entry(key, segment.source) for key, segment in self._segments]
        self._by_key = dict(self._segments)

    def translations(self) -> list[Entry]:
        """Tools such as Angular's copy the source into a target that is yet to be translated."""
        return [
            self._entry(key, segment.target, segment.state.startswith(("needs", "initial")))
            for key, segment in self._segments
            if segment.target and segment.target.content
            if segment.state not in ("", "new", "initial", "needs-translation")
            or self._inner(segment.target) != self._inner(segment.source)
        ]

    def assemble(self, written: Sequence[Written | None], target: Target) -> str:
        edits = utf8_declaration(self.text)
        if target.earlier is not self:
            edits += [self._set(h, self._target_attribute, target.tag) for h in self._heads]
        for (key, segment), new in zip(self._segments, written, strict=True):
            state, opening = (
                self._state(new),
                f"<{segment.source.name.removesuffix('source')}target",
            )
            closing = f"</{opening[1:]}>"
            element = f"{opening}{f' state={quoteattr(state)}' * self._is_old}>"
            element = f"{element}{new.text}{closing}" if new else ""
            if new and new.is_kept and isinstance(target.earlier, Xliff):
                old = target.earlier._by_key[key]
                assert old.target
                state, element = old.state, target.earlier.text[old.target.start : old.target.end]
            elif segment.holder.attributes.get("approved") == "yes":  # that was another target
                edits.append(self._set(segment.holder, "approved", "no"))
            if state and not self._is_old:
                edits.append(self._set(segment.holder, "state", state))
            if segment.target:
                edits.append((segment.target.start, segment.target.end, element))
            elif element:
                last = [*segment.holder.children("source", "seg-source")][-1]
                before = self.text[segment.holder.inner_start : segment.source.start]
                edits.append((last.end, last.end, before[len(before.rstrip()) :] + element))
        if isinstance(target.earlier, Xliff):
            edits += self._kept_notes(target.earlier)
        return splice(self.text, edits)

    @property
    def _target_attribute(self) -> str:
        return "target-language" if self._is_old else "trgLang"

    def _state(self, new: Written | None) -> str:
        if new and not new.needs_review:
            return "translated"
        return "needs-review-translation" if self._is_old else "initial"

    def _kept_notes(self, earlier: "Xliff") -> Iterator[tuple[int, int, str]]:
        """What translators have noted. A kind of note that the source has, such as the location,
        is a tool's, and the source's is newer."""
        units = {
            segment.unit.start: (segment.unit, earlier._by_key[key].unit)
            for key, segment in self._segments
            if key in earlier._by_key
        }
        for unit, old_unit in units.values():
            own = {str(note.attributes or self._inner(note)) for note in _notes(unit)}
            added = "".join(
                earlier.text[note.start : note.end]
                for note in _notes(old_unit)
                if str(note.attributes or earlier._inner(note)) not in own
            )
            if holder := unit if self._is_old else next(unit.children("notes"), None):
                yield holder.inner_end, holder.inner_end, added
            elif added:
                yield unit.inner_start, unit.inner_start, f"<notes>{added}</notes>"

    def _segments_in(
        self, parent: Element, element: Element, key: str
    ) -> Iterator[tuple[str, _Segment]]:
        """A key holds the source, so that a translation is not found again once that changes."""
        if element.attributes.get("translate") == "no":
            return
        key += f"/{element.attributes.get('id') or element.attributes.get('original', '')}"
        if element.local_name not in ("trans-unit", "segment"):
            for child in element.children():
                yield from self._segments_in(element, child, key)
        elif source := next(element.children("source"), None):
            unit = element if self._is_old else parent
            segment = _Segment(unit, element, source, next(element.children("target"), None))
            if source.content:
                yield f"{key}/{digest(self._inner(source))}", segment

    def _entry(self, key: str, element: Element, needs_review: bool = False) -> Entry:
        content = Content(self.text, element, _is_code)
        line = self.line_at(element.start)
        return Entry(key, line, content.source, partial(_write, content), needs_review)

    def _inner(self, element: Element) -> str:
        return self.text[element.inner_start : element.inner_end]

    def _set(self, element: Element, name: str, value: str) -> tuple[int, int, str]:
        """The edit that gives an element's attribute this value."""
        start = end = element.start + 1 + len(element.name)
        while match := _ATTRIBUTE.match(self.text, end):
            start = end = match.end()
            if match[1] == name:
                start = match.start(1) - 1
                break
        return start, end, f" {name}={quoteattr(value)}"


def _notes(unit: Element) -> list[Element]:
    return [note for holder in (unit, *unit.children("notes")) for note in holder.children("note")]


def _is_code(element: Element) -> bool:
    is_protected = {("mtype", "protected"), ("translate", "no")} & element.attributes.items()
    return element.local_name not in ("g", "mrk", "pc") or bool(is_protected)


def _write(content: Content, target: Target) -> str:
    # Unless a file asks to preserve it, a line break in XML is the layout of the file.
    message = re.sub(r"(?<=\S)\n[ \t]+(?=\S)", " ", content.message)
    translated = translate_message(message, target)
    return content.source if translated == message else content.spell(translated)
