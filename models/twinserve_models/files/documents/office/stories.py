"""All of a Word file's text as one XML document, and the way back into its parts.

Notes, text boxes, headers and footers stand right behind the paragraph or the section that has
them. So they are paired, moved and dropped along with it, whatever ids a program has given them.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from lxml import etree

from twinserve_models.errors import DataError
from twinserve_models.files.documents.office.package import Package, Relationship, Xml, parse_text
from twinserve_models.files.documents.office.references import SOURCE, Names, Resolver, qualify

LANGUAGE = "language"  # an attribute of the root, in a first translation

_NOTES = ("footnote", "endnote")
_MARGINS = {"header": "hdr", "footer": "ftr"}
_BOX = "textbox"
_MARGIN_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_MARGIN_ORDER = {"default": 0, "first": 1}
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_IGNORABLE = f"{_COMPATIBILITY}Ignorable"
_CHOICES = f"{_COMPATIBILITY}AlternateContent"
_DECLARATION = re.compile(r' (xmlns:[^=]+)="[^"]*"')


class Unfolding:
    def __init__(self, package: Package, is_source: bool) -> None:
        self._package, self._is_source = package, is_source
        self._prefixes: dict[str, str] = {}
        self._ignorable: dict[str, None] = {}

    def text(self) -> str:
        package = self._package
        root = self._story(package.main)
        w = self._w = Names(root)
        if root.prefix != "w" or root.tag != w("document") or root.find(w("body")) is None:
            raise DataError(f"{package.name} is no document as Word saves them. Save it anew.")
        self._notes = {
            (kind, note.get(w("id"))): note
            for kind in _NOTES
            if (part := package.related(package.main, f"{kind}s"))
            for note in self._story(part)
        }
        behind = self._lift(root)
        for section in list(root.iter(w("sectPr"))):
            holder = next(section.iterancestors(w("p")), section)
            for margin in list(self._margins(section)):
                behind.get(holder, holder).addnext(margin)
                behind[holder] = margin
        etree.cleanup_namespaces(root, self._prefixes, list(self._prefixes))
        if self._ignorable:
            root.set(_IGNORABLE, " ".join(self._ignorable))
        return str(etree.tostring(root, encoding="unicode"))

    def _story(self, part: str) -> Xml:
        root = self._package.parse(part)
        self._prefixes = {p: uri for p, uri in root.nsmap.items() if p} | self._prefixes
        self._ignorable |= dict.fromkeys(root.attrib.pop(_IGNORABLE, "").split())
        qualify(root, self._package, part, self._is_source)
        return root

    def _lift(self, story: Xml, is_note: bool = False) -> dict[Xml, Xml]:
        """Puts notes and boxes behind their paragraphs. Gives the last that each paragraph got."""
        w, behind = self._w, dict[Xml, Xml]()
        references = {} if is_note else {w(f"{kind}Reference"): kind for kind in _NOTES}
        for twin in _fallbacks(story, w).values():
            twin.clear()
        for each in list(story.iter(w("txbxContent"), *references)):
            if (holder := next(each.iterancestors(w("p")), None)) is None:
                continue
            if kind := references.get(each.tag):
                if (lifted := self._notes.pop((kind, each.get(w("id"))), None)) is None:
                    raise self._package.damaged(f"a {kind} is missing")
                self._lift(lifted, is_note=True)
            elif len(each):
                lifted = each.makeelement(w(_BOX))
                lifted.extend(list(each))
                each.set(_BOX, "")
            else:
                continue
            behind.get(holder, holder).addnext(lifted)
            behind[holder] = lifted
        return behind

    def _margins(self, section: Xml) -> Iterator[Xml]:
        w, package = self._w, self._package
        for kind in _MARGINS:
            references = section.findall(w(f"{kind}Reference"))
            for each in sorted(references, key=lambda e: _MARGIN_ORDER.get(e.get(w("type")), 2)):
                section.remove(each)
                key = each.get(w.relationship, "").partition(" ")[0]
                if found := package.relationships(package.main).get(key):
                    margin = self._story(found.target)
                    margin.tag = w(_MARGINS[kind])
                    margin.set(w("type"), each.get(w("type"), "default"))
                    margin.set("key", SOURCE * self._is_source + key)
                    self._lift(margin, is_note=True)
                    yield margin


class Folding:
    """Writes a text into `package`. If that is an output's, the text may refer to its `source`."""

    def __init__(self, text: str, package: Package, source: Package | None) -> None:
        self._package, self._source = package.fresh(), source and source.fresh()
        try:
            self._root = parse_text(text)
        except etree.XMLSyntaxError as error:
            raise DataError(f"{package.name} would not be valid: {error.msg}.") from None
        self._w = Names(self._root)
        self._resolver = Resolver(self._package, self._source, self._w)
        self._stories = {package.main: self._root}

    def content(self) -> bytes:
        w, root, package = self._w, self._root, self._package
        if language := root.attrib.pop(LANGUAGE, None):
            self._resolver.declare(language)
        self._resolver.resolve_shared(root)
        notes, margins = self._bind()
        for kind in _NOTES:
            self._write_notes(kind, notes)
        self._write_margins(margins)
        for part, story in self._stories.items():
            self._resolver.resolve_relationships(story, part)
            for holder in story.iter(w("tc"), w("txbxContent"), w("hdr"), w("ftr")):
                last = list(holder.iterchildren(w("p"), w("tbl"), w("sdt"), w("customXml")))[-1:]
                if not last or last[0].tag == w("tbl"):
                    etree.SubElement(holder, w("p"))  # Word opens no file without
            package.put(part, story)
        return package.pack()

    def _bind(self) -> tuple[dict[Xml, Xml], list[tuple[Xml, Xml]]]:
        """Puts boxes back. Gives each reference's note, and each header with its section."""
        w, root = self._w, self._root
        held: dict[Xml, dict[str, list[Xml]]] = defaultdict(lambda: defaultdict(list))
        holders: dict[Xml, Xml] = {}
        for each in root.iter(*map(w, (*_NOTES, *_MARGINS.values(), _BOX))):
            holders[each] = holders.get(each.getprevious(), each.getprevious())
            held[holders[each]][etree.QName(each).localname].append(each)
        pairs: dict[str, dict[Xml, Xml]] = defaultdict(dict)
        margins = []
        for number, holder in enumerate(root.iter(w("p"), w("sectPr")), 1):
            if holder.getparent().tag == w("pPr"):
                continue
            own = held.pop(holder, {})
            for kind in (*_NOTES, _BOX):
                found = holder.iter(w("txbxContent" if kind == _BOX else f"{kind}Reference"))
                places = [each for each in found if kind != _BOX or _BOX in each.attrib]
                if len(places) != len(lifted := own.get(kind, [])):
                    raise self._conflict(number)
                by_id = {each.get(w("id")): each for each in lifted}
                if len(places) > 1 and set(by_id) == {each.get(w("id")) for each in places} - {
                    None
                }:
                    lifted = [by_id[each.get(w("id"))] for each in places]
                pairs[kind].update(zip(places, lifted, strict=True))
            for margin in [each for name in _MARGINS.values() for each in own.get(name, ())]:
                if (section := next(holder.iter(w("sectPr")), None)) is None:
                    raise self._conflict(number)
                margins.append((section, margin))
        if held:
            raise self._conflict(1)
        for place, box in pairs[_BOX].items():
            del place.attrib[_BOX]
            place.extend(list(box))
            box.getparent().remove(box)
        for box, twin in _fallbacks(root, w).items():
            twin.extend(map(copy.deepcopy, box))
        return pairs["footnote"] | pairs["endnote"], margins

    def _conflict(self, number: int) -> DataError:
        return DataError(
            f"{self._package.name}, line {number}: the source has changed where this has a note, "
            "a text box or a header of its own. Take that out, update, and put it back."
        )

    def _write_notes(self, kind: str, notes: dict[Xml, Xml]) -> None:
        """In the order of their references, by which LibreOffice finds them."""
        w = self._w
        references = list(self._root.iter(w(f"{kind}Reference")))
        if not (part := self._resolver.shared_part(f"{kind}s", is_needed=bool(references))):
            return
        story = self._stories[part] = self._new_story(f"{kind}s")
        story.extend(
            [n for n in self._package.parse(part) if n.get(w("type"), "normal") != "normal"]
        )
        taken = {each.get(w("id")) for each in story}
        numbers = (str(number) for number in count(1) if str(number) not in taken)
        for reference, number in zip(references, numbers, strict=False):
            if (note := notes.pop(reference, None)) is not None:
                note.set(w("id"), number)
                reference.set(w("id"), number)
                story.append(note)

    def _write_margins(self, margins: list[tuple[Xml, Xml]]) -> None:
        w, package = self._w, self._package
        related = package.relationships(package.main)
        unused = {key for key, each in related.items() if each.kind in _MARGINS}
        for section, margin in reversed(margins):
            kind = "header" if margin.tag == w("hdr") else "footer"
            key = margin.get("key").removeprefix("" if self._source else SOURCE)
            if key not in unused or related[key].target in self._stories:
                part = package.add(f"word/{kind}.xml", b"", _MARGIN_TYPE.format(kind))
                key = package.relate(package.main, Relationship(w.relationship_type(kind), part))
            unused.discard(key)
            story = self._stories[related[key].target] = self._new_story(_MARGINS[kind])
            story.extend(list(margin))
            margin.getparent().remove(margin)
            attributes = {w("type"): margin.get(w("type")), w.relationship: key}
            section.insert(0, section.makeelement(w(f"{kind}Reference"), attributes))
        package.remove(package.main, unused)

    def _new_story(self, name: str) -> Xml:
        ignorable = {key: value for key, value in self._root.attrib.items() if key == _IGNORABLE}
        return etree.Element(self._w(name), ignorable, self._root.nsmap)


def with_prefixes(text: str, source: str) -> str:
    """An output's text, whose root also declares what its source's does."""
    own, theirs = text[: text.index(">")], source[: source.index(">")]
    head = own + "".join(m[0] for m in _DECLARATION.finditer(theirs) if f" {m[1]}=" not in own)
    root, other = parse_text(f"{head}/>"), parse_text(f"{theirs}/>")
    ignorable = dict.fromkeys(f"{root.get(_IGNORABLE, '')} {other.get(_IGNORABLE, '')}".split())
    if ignorable:
        root.set(_IGNORABLE, " ".join(ignorable))
    return str(etree.tostring(root, encoding="unicode")).removesuffix("/>") + text[len(own) :]


def _fallbacks(story: Xml, w: Names) -> dict[Xml, Xml]:
    """Word saves each text box twice: the copy that is for older programs, by its box."""
    found: dict[Xml, Xml] = {}
    for choices in story.iter(_CHOICES):
        if len(choices) == 2 and next(choices.iterancestors(_CHOICES), None) is None:
            boxes, twins = (list(choice.iter(w("txbxContent"))) for choice in choices)
            is_flat = all(next(e.iterdescendants(e.tag), None) is None for e in (*boxes, *twins))
            if is_flat and len(boxes) == len(twins):
                found.update(zip(boxes, twins, strict=True))
    return found
