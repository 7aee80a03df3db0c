"""What a Word paragraph refers to by id: links, pictures, styles, lists, bookmarks and comments.

Each program numbers these in its own way. So a paragraph of the source can stand in an output that
has been saved again only once its ids have been made the output's.
"""

import copy
from collections import defaultdict
from functools import cache, cached_property, partial
from itertools import count

from babel.core import get_global
from lxml import etree

from twinserve_models.files.documents.office.package import Package, Relationship, Xml
from twinserve_models.files.documents.updates.record import digest

SOURCE = "source:"  # before an id that holds only in the source

_TRANSITIONAL = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NAME_CHARACTERS = 120
_OFFICE = "urn:schemas-microsoft-com:office:office"
_COMMENT_MARKS = ("commentRangeStart", "commentRangeEnd", "commentReference")
_STYLE_MARKS = ("pStyle", "rStyle", "tblStyle", "basedOn", "link", "next")
_BEHIND_LANGUAGE = ("eastAsianLayout", "specVanish", "oMath")


class Names:
    """Called with a local name, it gives WordprocessingML's, in this file's standard."""

    def __init__(self, root: Xml) -> None:
        self._main, self._related = root.nsmap.get("w"), root.nsmap.get("r", _TRANSITIONAL)
        self.relationship = f"{{{self._related}}}id"

    def __call__(self, name: str) -> str:
        return f"{{{self._main}}}{name}"

    def relationship_type(self, kind: str) -> str:
        return f"{self._related}/{kind}"

    def related_attributes(self, story: Xml) -> list[Xml]:
        # Two searches, as libxml2 takes quadratic time to join their results.
        names = {"r": self._related, "o": _OFFICE}
        return [
            v for path in (".//@r:*", ".//@o:relid") for v in story.xpath(path, namespaces=names)
        ]


def qualify(story: Xml, package: Package, part: str, is_source: bool) -> None:
    """Makes each id say what it stands for."""
    w, related = Names(story), package.relationships(part)
    identity = cache(lambda key: _identity(related[key], package))
    for key in w.related_attributes(story):
        if key in related:
            key.getparent().set(key.attrname, f"{key} {identity(key)}")
    names = {e.get(w("id")): _short(e.get(w("name"), "")) for e in story.iter(w("bookmarkStart"))}
    for each in story.iter(w("bookmarkStart"), w("bookmarkEnd")):
        each.set(w("id"), names.get(each.get(w("id")), "_GoBack"))
    if not is_source:
        return
    for each in story.iter(w("numId"), *map(w, _COMMENT_MARKS)):
        key = w("val" if each.tag == w("numId") else "id")
        each.set(key, SOURCE + each.get(key, ""))
    for each in story.iter(w("lang")):
        each.attrib.pop(w("val"), None)  # the styles will name the translation's
    for each in list(story.iter(w("dataBinding"))):
        # Word would put the source's words back, from the file's properties.
        if each.getparent().find(w("text")) is not None:
            each.getparent().remove(each)


class Resolver:
    """Undoes `qualify`, and brings over from the `source` what `package` lacks."""

    def __init__(self, package: Package, source: Package | None, w: Names) -> None:
        self._package, self._source, self._w = package, source, w
        self._taken: dict[str, str] = {}
        self._lists = {"0": "0"}  # which is no list
        self._style_ids: dict[str, str] = {}

    def declare(self, language: str) -> None:
        """So that spelling is checked, and words are hyphenated, in that language."""
        w, (base, *rest) = self._w, language.replace("_", "-").split("-")
        region = get_global("likely_subtags").get(base, "").split("_")[2:]
        if not (part := self.shared_part("styles")):
            return
        defaults = styles = self._package.edit(part)
        for name in ("docDefaults", "rPrDefault", "rPr"):
            if defaults.find(w(name)) is None:
                defaults.insert(0, defaults.makeelement(w(name)))
            defaults = defaults.find(w(name))
        if defaults.find(w("lang")) is None:
            later = sum(1 for _ in defaults.iterchildren(*map(w, _BEHIND_LANGUAGE)))
            defaults.insert(len(defaults) - later, defaults.makeelement(w("lang")))
        for each in styles.iter(w("lang")):
            each.set(w("val"), "-".join([base, *(rest or region)]))

    def shared_part(self, kind: str, is_needed: bool = False) -> str | None:
        package, source = self._package, self._source
        if is_needed and source and not package.related(package.main, kind):
            for each in source.relationships(source.main).values():
                if each.kind == kind:
                    package.relate(package.main, package.take(source, each, self._taken))
        return package.related(package.main, kind)

    def resolve_shared(self, root: Xml) -> None:
        """All but relationships, which each part has for itself."""
        w, seen = self._w, set()
        numbers: dict[str, int] = defaultdict(count().__next__)
        for each in list(root.iter(w("bookmarkStart"), w("bookmarkEnd"))):
            if (key := (each.tag, each.get(w("id")))) in seen:
                each.getparent().remove(each)
            seen.add(key)
            each.set(w("id"), str(numbers[key[1]]))
        for each in list(root.iter(*map(w, _COMMENT_MARKS))):
            if self._source and each.get(w("id"), "").startswith(SOURCE):
                each.getparent().remove(each)  # an output's comments are its own
            each.set(w("id"), each.get(w("id"), "").removeprefix(SOURCE))
        for each in root.iter(w("numId")):
            if (key := each.get(w("val"), "")).startswith(SOURCE):
                each.set(w("val"), self._list(key.removeprefix(SOURCE)))
        if self._source:
            self._resolve_styles(root)

    def resolve_relationships(self, story: Xml, part: str) -> None:
        key_of = cache(partial(self._key_in, part))
        for value in self._w.related_attributes(story):
            value.getparent().set(value.attrname, key_of(value))

    def _key_in(self, part: str, value: str) -> str:
        package, (key, _, identity) = self._package, value.partition(" ")
        own = package.relationships(part).get(key)
        if (own and _identity(own, package) == identity) or value not in self._all_relationships:
            return key
        holder, found = self._all_relationships[value]
        found = package.take(holder, found, self._taken) if holder is self._source else found
        return package.relate(part, found)

    @cached_property
    def _all_relationships(self) -> dict[str, tuple[Package, Relationship]]:
        found = {}
        for package in filter(None, (self._source, self._package.fresh())):
            related = package.relationships(package.main).values()
            kinds = ("header", "footer", "footnotes", "endnotes")
            for part in (package.main, *(each.target for each in related if each.kind in kinds)):
                for key, each in package.relationships(part).items():
                    found[f"{key} {_identity(each, package)}"] = package, each
        return found

    def _resolve_styles(self, element: Xml) -> None:
        w = self._w
        for each in element.iter(*map(w, _STYLE_MARKS)):
            each.set(w("val"), self._style(each.get(w("val"), "")))

    def _style(self, key: str) -> str:
        """The output's style of that id or name, or else a copy of the source's."""
        w, (own, named, theirs) = self._w, self._styles
        if key in own or key not in theirs:
            return key
        if key not in self._style_ids:
            self._style_ids[key] = named.get(_name_of(theirs[key], w), key)
            if self._style_ids[key] == key and (part := self.shared_part("styles")):
                self._package.edit(part).append(style := copy.deepcopy(theirs[key]))
                self._resolve_styles(style)
                for each in style.iter(w("numId")):
                    each.set(w("val"), self._list(each.get(w("val"), "")))
                for each in style.iter(w("lang")):
                    each.attrib.pop(w("val"), None)
        return self._style_ids[key]

    @cached_property
    def _styles(self) -> tuple[set[str], dict[str, str], dict[str, Xml]]:
        """The output's ids, those by their names, and the source's styles by id."""
        own, theirs = (
            self._by_id(package, "styles", "style", "styleId")
            for package in (self._package, self._source)
        )
        return set(own), {_name_of(style, self._w): key for key, style in own.items()}, theirs

    def _list(self, key: str) -> str:
        """The id of a copy of the source's list."""
        if not self._source:
            return key
        if key not in self._lists:
            w, (lists, schemes) = self._w, self._source_lists
            named = lists[key].find(w("abstractNumId")) if key in lists else None
            part = self.shared_part("numbering", is_needed=True)
            if named is None or named.get(w("val")) not in schemes or not part:
                return "0"
            numbering = self._package.edit(part)
            scheme, own = copy.deepcopy(schemes[named.get(w("val"))]), copy.deepcopy(lists[key])
            etree.strip_elements(scheme, w("nsid"), w("pStyle"), w("lvlPicBulletId"))
            for new, attribute in ((scheme, w("abstractNumId")), (own, w("numId"))):
                siblings = numbering.findall(new.tag)
                taken = {each.get(attribute) for each in siblings}
                new.set(attribute, next(str(n) for n in count(1) if str(n) not in taken))
                numbering.insert(numbering.index(siblings[-1]) + 1 if siblings else 2**30, new)
            own.find(w("abstractNumId")).set(w("val"), scheme.get(w("abstractNumId")))
            self._lists[key] = own.get(w("numId"))
        return self._lists[key]

    @cached_property
    def _source_lists(self) -> tuple[dict[str, Xml], dict[str, Xml]]:
        return (
            self._by_id(self._source, "numbering", "num", "numId"),
            self._by_id(self._source, "numbering", "abstractNum", "abstractNumId"),
        )

    def _by_id(self, package: Package | None, kind: str, name: str, key: str) -> dict[str, Xml]:
        if not package or not (part := package.related(package.main, kind)):
            return {}
        return {each.get(self._w(key)): each for each in package.edit(part).iter(self._w(name))}


def _identity(relationship: Relationship, package: Package) -> str:
    is_address = relationship.is_external or relationship.target.startswith("#")
    return _short(relationship.target) if is_address else package.digest(relationship.target)


def _short(name: str) -> str:
    """It is repeated wherever its id stands."""
    return name if len(name) <= _NAME_CHARACTERS else name[:_NAME_CHARACTERS] + digest(name)


def _name_of(style: Xml, w: Names) -> str:
    name = style.find(w("name"))
    return str(style.get(w("styleId")) if name is None else name.get(w("val"), "")).casefold()
