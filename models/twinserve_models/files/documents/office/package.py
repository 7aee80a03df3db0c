"""An Office file as its parts and their relationships. A part is unpacked only when it is read."""

import copy
import hashlib
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote

from lxml import etree

from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import foresee_pieces, require_awaited

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_PARTS = 10_000
MAX_XML_BYTES = 64 * 2**20  # of all the parts that are parsed
MAX_TAGS = 2_000_000

Xml = Any  # an element of lxml, which has no types
NOT_XML = re.compile("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]")

_TYPES = "[Content_Types].xml"
_RELATIONSHIPS = "http://schemas.openxmlformats.org/package/2006/relationships"
_RELATIONSHIPS_TYPE = "application/vnd.openxmlformats-package.relationships+xml"
_COMPRESSED = (".png", ".jpg", ".jpeg", ".gif", ".xlsx", ".docx")


class Relationship(NamedTuple):
    type: str
    target: str  # a part's name, or an address
    is_external: bool = False

    @property
    def kind(self) -> str:
        """The same in the strict and the transitional standard."""
        return self.type.rpartition("/")[2]


class Package:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise DataError(f"{name} has a password or an old format. Save it anew, with neither.")
        if content.count(b"PK\x01\x02") > MAX_PARTS:  # before zipfile has listed them all
            raise DataError(f"{name} has more than {MAX_PARTS:,} parts.")
        with self._explained():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        members = [each for each in self._archive.infolist() if not each.filename.endswith("/")]
        if sum(each.file_size for each in members) > MAX_UNPACKED_BYTES:
            raise DataError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Split it.")
        if any(each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in members):
            raise self.damaged("it is compressed in another way than Office's")
        self._members = {each.filename.replace("\\", "/"): each for each in members}
        self._names = {part.lower(): part for part in self._members}  # their case does not count
        self._start_anew()
        self.main = self.related("", "officeDocument") or ""
        if not self.main:
            raise self.damaged("it has no main part")

    def _start_anew(self) -> None:
        self._new: dict[str, bytes] = {}
        self._edited: dict[str, Xml] = {}
        self._relationships: dict[str, dict[str, Relationship]] = {}
        self._digests: dict[str, str] = {}
        self._numbers = count(1)
        self._xml_bytes = self._tags = 0

    def fresh(self) -> Self:
        """A copy of the file as it was read, to be edited."""
        other = copy.copy(self)
        other._names = {part.lower(): part for part in self._members}
        other._start_anew()
        return other

    def damaged(self, problem: str) -> DataError:
        return DataError(f"{self.name} is damaged, or is no Office file: {problem}.")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def names(self) -> set[str]:
        return set(self._names.values())

    def read(self, part: str) -> bytes:
        require_awaited()
        if part in self._new:
            return self._new[part]
        if part not in self:
            raise self.damaged(f"it lacks {part[:100]}")
        member = self._members[self._names[part.lower()]]
        with self._explained(), self._archive.open(member) as stream:
            return stream.read(member.file_size + 1)  # with no size, zipfile trusts the data

    def digest(self, part: str) -> str:
        if part not in self._digests:
            content = self.read(part) if part in self else b""
            self._digests[part] = hashlib.sha256(content).hexdigest()[:8]
        return self._digests[part]

    def parse(self, part: str) -> Xml:
        """A tree of the caller's own."""
        content = self.read(part)
        self._xml_bytes += len(content)
        self._tags += content.count(b"<") - content.count(b"</")
        if self._xml_bytes > MAX_XML_BYTES or self._tags > MAX_TAGS:
            limits = f"{MAX_XML_BYTES:,} bytes or {MAX_TAGS:,} tags"
            raise DataError(f"{self.name} has more than {limits} of XML. Split it.")
        foresee_pieces(self._tags)
        try:
            root = parse_text(content)
        except etree.XMLSyntaxError as error:
            raise self.damaged(f"{part[:100]} is not valid XML ({error.msg[:100]})") from None
        if root.getroottree().docinfo.doctype:
            raise self.damaged(f"{part[:100]} has a DOCTYPE")
        return root

    def edit(self, part: str) -> Xml:
        """The tree that `pack` will write."""
        if part not in self._edited:
            self._edited[part] = self.parse(part)
        return self._edited[part]

    def put(self, part: str, root: Xml) -> None:
        self._edited[part] = root

    def relationships(self, part: str) -> dict[str, Relationship]:
        if part not in self._relationships:
            found = self._relationships[part] = {}
            for each in self.parse(_rels_of(part)) if _rels_of(part) in self else ():
                target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
                if not is_external and not target.startswith("#"):
                    path = posixpath.join("/", posixpath.dirname(part), target.replace("\\", "/"))
                    target = posixpath.normpath(path).lstrip("/")
                    target = self._names.get(target.lower()) or unquote(target)
                found[each.get("Id", "")] = Relationship(each.get("Type", ""), target, is_external)
        return self._relationships[part]

    def related(self, part: str, kind: str) -> str | None:
        found = (each.target for each in self.relationships(part).values() if each.kind == kind)
        return next((target for target in found if target in self), None)

    def relate(self, part: str, relationship: Relationship, key: str = "") -> str:
        """Gives its id."""
        taken = self.relationships(part)
        key = key or next(key for n in self._numbers if (key := f"rId{n}") not in taken)
        taken[key] = relationship
        if _rels_of(part) not in self:
            empty = f'<Relationships xmlns="{_RELATIONSHIPS}"/>'.encode()
            self._add(_rels_of(part), empty, _RELATIONSHIPS_TYPE)
        target, mode = relationship.target, {"TargetMode": "External"}
        if not relationship.is_external:
            mode = {}
            if not target.startswith("#"):
                target = quote(posixpath.relpath(f"/{target}", f"/{posixpath.dirname(part)}"))
        attributes = {"Id": key, "Type": relationship.type, "Target": target, **mode}
        etree.SubElement(self.edit(_rels_of(part)), f"{{{_RELATIONSHIPS}}}Relationship", attributes)
        return key

    def remove(self, part: str, keys: set[str]) -> None:
        """Takes out these relationships of `part`, with the parts that they lead to."""
        if not keys:
            return
        gone = {self.relationships(part).pop(key).target for key in keys}
        gone -= {each.target for each in self.relationships(part).values()}
        gone |= set(map(_rels_of, gone))
        for each in [*self.edit(_rels_of(part)), *self.edit(_TYPES)]:
            if each.get("Id") in keys or unquote(each.get("PartName", ""))[1:] in gone:
                each.getparent().remove(each)
        for name in gone:
            self._names.pop(name.lower(), None)

    def add(self, like: str, content: bytes, content_type: str) -> str:
        """A new part, under a free name that is `like` this one."""
        stem, suffix = posixpath.splitext(like)
        name = like
        while name in self or name in self._members:
            name = f"{stem}-{next(self._numbers)}{suffix}"
        self._add(name, content, content_type)
        return name

    def take(self, other: "Package", first: Relationship, taken: dict[str, str]) -> Relationship:
        """Copies all that this leads to in `other`, but for what is `taken` already."""
        waiting: list[str] = []

        def copied(each: Relationship) -> Relationship:
            if each.is_external or each.target not in other:
                return each
            if (part := each.target) not in taken:
                taken[part] = self.add(part, other.read(part), other._type_of(part))
                waiting.append(part)
            return each._replace(target=taken[part])

        result = copied(first)
        for part in waiting:
            for key, each in other.relationships(part).items():
                self.relate(taken[part], copied(each), key)
        return result

    def pack(self) -> bytes:
        """The same parts always give the same bytes."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for part in self._names.values():
                method = 0 if part.lower().endswith(_COMPRESSED) else zipfile.ZIP_DEFLATED
                if (root := self._edited.get(part)) is None:
                    content = self.read(part)
                else:
                    content = etree.tostring(root, encoding="UTF-8", standalone=True)
                archive.writestr(zipfile.ZipInfo(part), content, method)
        return packed.getvalue()

    def _add(self, part: str, content: bytes, content_type: str) -> None:
        self._names[part.lower()], self._new[part] = part, content
        types = self.edit(_TYPES)
        override = types.tag.replace("}Types", "}Override")
        etree.SubElement(types, override, PartName=quote(f"/{part}"), ContentType=content_type)

    def _type_of(self, part: str) -> str:
        for key, value in (("PartName", f"/{part}"), ("Extension", part.rpartition(".")[2])):
            for each in self.edit(_TYPES):
                if unquote(each.get(key, "")).lower() == value.lower():
                    return str(each.get("ContentType"))
        return "application/octet-stream"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        # zipfile refuses a password with RuntimeError, and a bad offset with ValueError.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            raise self.damaged("it cannot be unpacked") from None


def parse_text(text: str | bytes) -> Xml:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(text, parser)


def _rels_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
