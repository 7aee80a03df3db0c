"""XLIFF 1.2 and 2."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from twinserve_models.files.documents.catalogues.xliff_content import (
    Scope,
    allows_prose,
    segments_in,
    write_content,
)
from twinserve_models.files.documents.catalogues.xliff_units import Segment, notes_in, plain
from twinserve_models.files.documents.document import Document, Finished
from twinserve_models.files.documents.nodes import Entry, Group, Written
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.documents.xml_tree import Element, XmlCatalogue, parse_xml, setting
from twinserve_models.files.inline.parts import UnusableError, splice
from twinserve_models.files.messages.message import check_message

_CODE_ID = re.compile(r"""<(?:\w+:)?(?:x|ph|g|pc|bx|bpt|sc)\s[^<>]*?\bid=["']([^"'<>]*)""")
_TAGS = re.compile(r"<(?!!\[)[^<>]*>")
_KEY = re.compile(r"[\w-]++(?:[.:/][\w%-]++)++|[^\W_]*+_\w++")
_UNSTARTED = ("new", "initial", "needs-translation")
_APPROVED = ("final", "signed-off", "reviewed")


class Xliff(XmlCatalogue):
    """Where its sources are keys, as Symfony's may be, the targets are what is translated."""

    is_bilingual = True

    def _parse(self) -> Group:
        root = parse_xml(self)
        if root.local_name != "xliff":
            raise self.fault(self.line_at(root.start), f"this is <{root.name}>, and not <xliff>")
        self._is_old = root.attributes.get("version", "1").startswith("1")
        files = list(root.children("file"))
        for head in files if self._is_old else [root]:
            self.source = head.attributes.get("source-language" if self._is_old else "srcLang")
            self.target = head.attributes.get(self._target_attribute)
        self._wordings: Mapping[str, str] = {}  # by the key that stands for each
        self._segmented: set[str] = set()  # each <seg-source>
        self._with_neighbours: set[int] = set()  # the starts of segments that share their unit
        if isinstance(self.like, Xliff):
            self._wordings = self.like._wordings
        elif wordings := self._keyed_wordings(root):
            self._wordings, self.source = wordings, self.target or self.source
        # Tools rename a file as they like, so the name of an only one is no key.
        scope, name = Scope().inside(root), "file" if len(files) == 1 else ""
        groups = [self._holder(file, scope, name) for file in files]
        return self._as_root(self._group("xliff", root, groups))

    def tree(self, language: str, output: Document | None) -> Group:
        return _copied(self.root) if output is self and self._segmented else self.root

    def declare(self, markup: str, language: str) -> str:
        def named(tag: re.Match[str]) -> str:
            edit = setting(tag[0], len(tag[1]), self._target_attribute, language.replace("_", "-"))
            return splice(tag[0], [edit])

        name = "file" if self._is_old else "xliff"
        tag = rf"""(<(?:\w+:)?{name})(?![\w:-])(?:[^<>"']|"[^<"]*"|'[^<']*')*+>"""
        return re.sub(tag, named, markup)

    def check(self, source: Entry, translation: str, language: str) -> None:
        """Version 2 lets a translator add codes, and move them to another segment of the unit."""
        wanted, found = ({*_CODE_ID.findall(each)} for each in (source.value, translation))
        odd = wanted ^ found if self._is_old else wanted - found
        if odd and source.start not in self._with_neighbours:
            raise UnusableError(f"only it or its source has the code {min(odd)[:40]}")
        check_message(_TAGS.sub("", source.value), _TAGS.sub("", translation), language)

    def remarks(self, written: Mapping[Entry, str]) -> Iterator[Finding]:
        """A width in pixels, which is the default, cannot be told without the font."""
        for entry, value in written.items():
            if isinstance(entry, Segment) and (limits := entry.scope.limits):
                words = html.unescape(re.sub(r"<!\[CDATA\[|]]>", "", _TAGS.sub("", value)))
                sizes = {"char": len(words), "byte": len(words.encode(errors="replace"))}
                for name, unit in (("maxwidth", limits.get("size-unit")), ("maxbytes", "byte")):
                    limit, size = limits.get(name, ""), sizes.get(unit or "", 0)
                    if re.fullmatch("[0-9]{1,9}", limit) and size > int(limit):
                        yield entry.finding(
                            "check", f"it has {size} {unit}s, and {name} is {limit}"
                        )

    def finished(self) -> Iterator[Finished]:
        """Those that are plain text."""
        for unit in self.entries:
            assert isinstance(unit, Segment)
            if unit.target and unit.translation and not unit.translation.needs_review:
                pair = unit.source.content, unit.target.content
                if all(isinstance(piece, str) for content in pair for piece in content):
                    yield Finished("".join(map(str, pair[0])), "".join(map(str, pair[1])))

    @property
    def _target_attribute(self) -> str:
        return "target-language" if self._is_old else "trgLang"

    def _keyed_wordings(self, root: Element) -> dict[str, str]:
        """If it goes from a language into the same, or most of its sources look like keys."""
        if "target" not in self.text:
            return {}
        units = (e for e in root.descendants() if e.local_name in ("trans-unit", "segment"))
        pairs = ({c.local_name: c.inner(self.text) for c in e.children()} for e in units)
        found = {pair.get("source", ""): pair.get("target", "") for pair in pairs}
        keys = sum(bool(_KEY.fullmatch(key)) and own not in ("", key) for key, own in found.items())
        is_monolingual = self.source and self.source.lower() == (self.target or "").lower()
        return found if is_monolingual or 2 * keys > len(found) else {}

    def _holder(self, element: Element, scope: Scope, name: str = "") -> Group:
        """A file, a group, or the unit and the notes of version 2."""
        attributes, kind, scope = element.attributes, element.local_name, scope.inside(element)
        is_ordered = kind in ("unit", "notes")
        nodes: list[Entry | Group] = []
        body = next(element.children("body"), element) if kind == "file" else element
        for child in body.children():
            own = child.local_name
            if own in ("group", "unit") or (own == "notes" and is_ordered):
                nodes.append(self._holder(child, scope))
            elif own in ("trans-unit", "segment") and (segment := self._segment(child, scope)):
                nodes.append(segment)
            elif is_ordered:
                nodes.append(self._whole(own, child))
                nodes[-1].is_optional = own == "note"
            if kind == "unit":
                scope = self._behind(child, scope)
        name = name or attributes.get("id") or attributes.get("original") or kind
        group = self._group(name, element, nodes, is_ordered)
        segments = [node.start for node in nodes if node.name == "segment"]
        self._with_neighbours.update(segments if len(segments) > 1 else ())
        return group

    def _behind(self, part: Element, scope: Scope) -> Scope:
        for source in part.children("source"):
            for code in source.descendants():
                scope = scope.behind(code)
                self.check_depth(len(scope.markers), code.start)
        return scope

    def _segment(self, element: Element, scope: Scope) -> Segment | None:
        parts = {child.local_name: child for child in element.children()}
        if (source := parts.get("source")) is None or not source.content:
            return None
        text, target, own = self.text, parts.get("target"), source.inner(self.text)
        is_keyed = own in self._wordings or bool(self._wordings and " " not in own)
        segmented = parts.get("seg-source")
        prose = target if is_keyed and target and target.content else segmented or source
        value = self._wordings.get(own) or own
        scope = scope.inside(element).inside(source)
        is_prose = scope.is_prose or scope.is_translated or allows_prose(source)
        is_bare_key = is_keyed and value == own and _KEY.fullmatch(own) and prose is not target
        segment = self.cut(
            Segment,
            element.attributes.get("id", "unit") if self._is_old else "segment",
            (element.start, element.start, element.end, element.end),
            line=self.line_at(source.start),
            value=prose.inner(text) if is_keyed and not self.like else value,
            write=partial(write_content, text, scope, prose)
            if is_prose and not is_bare_key
            else None,
            shows_source=not is_keyed,
            file=text,
            scope=scope,
            element=element,
            source=source,
            segmented=segmented,
            target=target,
        )
        if len(parts) > 1 + bool(target):
            segment.frame = [plain(segment.spelt(each)) for each in notes_in(element)]
        if "<!--" in segment.text:
            segment.frame += self.comment.findall(segment.text)
        if segmented:
            self._segmented.add(segmented.inner(text))
            segment.adapt = segment.with_own_segments
        if target and target.content:
            segment.translation = self._held(segment, target)
        return segment

    def _held(self, segment: Segment, target: Element) -> Written | None:
        attributes, value = segment.element.attributes, target.inner(self.text)
        state = target.attributes.get("state") or attributes.get("state", "")
        is_approved = state in _APPROVED or attributes.get("approved") == "yes"
        copies = [segment.value]
        if segment.segmented:
            copies.append(segment.segmented.inner(self.text))
            wanted = sum(bool(each.content) for each in segments_in(segment.segmented))
            filled = [bool(each.content) for each in segments_in(target)]
            if filled and sum(filled) < wanted and not is_approved:
                # Its other segments are filled in, unless its source has changed or gone.
                is_current = not isinstance(self.like, Xliff) or copies[1] in self.like._segmented
                return None if is_current or not any(filled) else Written(value, needs_review=True)
        # Tools such as Angular's copy the source into a target that is yet to be translated.
        if not is_approved and state in _UNSTARTED and value in copies:
            return None
        needs_review = state.startswith(("needs", "initial")) and not is_approved
        return Written(value, needs_review, is_approved=is_approved)


def _copied(group: Group) -> Group:
    """So that a file which is its own output can tell a unit's source from the unit."""
    copies = [
        _copied(each) if isinstance(each, Group) else replace(each) for each in group.children
    ]
    return replace(group, children=copies)
