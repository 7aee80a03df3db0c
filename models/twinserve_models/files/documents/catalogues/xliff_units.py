"""A unit of an XLIFF file, and the edits that give it a new target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from twinserve_models.files.documents.catalogues.xliff_content import (
    Scope,
    segments_in,
    write_content,
)
from twinserve_models.files.documents.nodes import Entry, Unit, Written
from twinserve_models.files.documents.xml_tree import Element, parse_fragment, setting
from twinserve_models.files.inline.parts import Edit, splice

# Another language's, or another translation's.
_NOT_CARRIED = ("xml:lang", "state-qualifier", "phase-name")


@dataclass(eq=False, slots=True, kw_only=True)
class Segment(Unit):
    """A <trans-unit>, or in version 2 a <segment>. Its frame is its notes and the like."""

    file: str  # all the text, in which its elements stand
    scope: Scope
    element: Element
    source: Element
    segmented: Element | None  # its <seg-source>
    target: Element | None

    def gist(self, value: str) -> str:
        return value if self.scope.keeps_space else " ".join(value.split())

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        assert isinstance(source, Segment)
        edits = list(self._reframed(source, framed)) if source.frame != framed else []
        if new or not self.shows_source:
            edits += self._resourced(source)
        if new and source.write:
            edits += self._retargeted(source, new)
        return self.lead + splice(self.text, edits, self.element.start) + self.trail

    def as_translation(self) -> Entry:
        write = partial(write_content, self.file, self.scope, self.target) if self.target else None
        return replace(self, write=write)

    def with_own_segments(self, value: str) -> str:
        """Another unit's translation of the same source, whose segments have other numbers."""
        mids = map(_mid, segments_in(self.segmented or self.source))

        def renumbered(segment: Element, spelt: str) -> str:
            mid = next(mids, _mid(segment))
            return splice(spelt, [setting(spelt, 1 + len(segment.name), "mid", mid)])

        return _with_segments(value, renumbered)

    def spelt(self, element: Element | None) -> str:
        return self.file[element.start : element.end] if element else ""

    def _resourced(self, source: "Segment") -> Iterator[Edit]:
        if (words := source.source.inner(source.file)) != self.source.inner(self.file):
            yield self.source.inner_start, self.source.inner_end, words
        if (segments := source.spelt(source.segmented)) != self.spelt(self.segmented):
            end = (self.segmented or self.source).end
            yield self.source.end, end, segments and self._indent() + segments

    def _retargeted(self, source: "Segment", new: Written) -> Iterator[Edit]:
        element, target = self.element, self.target
        is_old = element.local_name == "trans-unit"
        review, unstarted = ("needs-review-translation", "new") if is_old else ("initial",) * 2
        done = "final" if new.is_approved else "translated"
        state = unstarted if not new.value else review if new.needs_review else done
        if element.attributes.get("approved") == "yes":  # that was another translation
            yield self._setting(element, "approved", "no")
        if not is_old:
            yield self._setting(element, "state", state)
            yield self._setting(element, "subState", None)
        # With no target, the program would show the key.
        value = new.value or source.value * (source.value != source.source.inner(source.file))
        if target and self.translation and value == self.translation.value:
            yield from [self._setting(target, "state", state)] * is_old
        elif target:
            whole = self._target(self._with_begun(source, value), state if is_old else None)
            yield target.start, target.end, whole * bool(value)
        elif value:
            end = (self.segmented or self.source).end
            yield end, end, self._indent() + self._target(value, state if is_old else None)

    def _target(self, value: str, state: str | None) -> str:
        name, target = f"{self.source.name.removesuffix('source')}target", self.target
        tag = self.file[target.start : target.inner_start].rstrip("/>") if target else f"<{name}"
        settings = dict.fromkeys(_NOT_CARRIED) | {"state": state}
        if "xml:space" in self.source.attributes:
            settings["xml:space"] = self.source.attributes["xml:space"]
        edits = [setting(tag, 1 + len(name), *each) for each in settings.items()]
        return f"{splice(tag, edits).rstrip()}>{value}</{name}>"

    def _with_begun(self, source: "Segment", value: str) -> str:
        """A translator who has filled only some of the segments keeps those."""
        if self is source or self.translation or not (self.target and source.segmented):
            return value
        begun = {_mid(each): self.spelt(each) for each in segments_in(self.target) if each.content}
        return _with_segments(value, lambda each, own: begun.get(_mid(each), own))

    def _reframed(self, source: "Segment", framed: Sequence[str]) -> Iterator[Edit]:
        """What a tool has noted follows the source, and what translators have noted stays."""
        gone, known = {*framed} - {*source.frame}, {*framed, *self.frame}
        end = self.element.inner_start
        for child in self.element.children():
            if plain(self.spelt(child)) in gone:
                yield end + len(self.file[end : child.start].rstrip()), child.end, ""
            end = child.end
        for note in map(source.spelt, notes_in(source.element)):
            if plain(note) not in known:
                yield end, end, self._indent() + note

    def _setting(self, element: Element, name: str, value: str | None) -> Edit:
        return setting(self.file, element.start + 1 + len(element.name), name, value)

    def _indent(self) -> str:
        before = self.file[self.element.inner_start : self.source.start]
        return before[len(before.rstrip()) :]


def notes_in(unit: Element) -> Iterator[Element]:
    return (c for c in unit.children() if c.local_name not in ("source", "seg-source", "target"))


def plain(markup: str) -> str:
    return " ".join(markup.split())


def _mid(segment: Element) -> str | None:
    return segment.attributes.get("mid")


def _with_segments(value: str, change: Callable[[Element, str], str]) -> str:
    if "mtype" not in value:
        return value
    text = f"<target>{value}</target>"
    segments = segments_in(parse_fragment(text))
    edits = [(each.start, each.end, change(each, text[each.start : each.end])) for each in segments]
    return splice(value, edits, len("<target>"))
