"""A Word paragraph's content as a row of pieces, however a program has cut it into runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.document import MAX_DEPTH
from twinserve_models.files.documents.updates.record import digest
from twinserve_models.files.documents.xml_tree import Element
from twinserve_models.files.inline.parts import Role, UnusableError

MAX_LOOK_CHARACTERS = 10_000

_CHARACTERS_OF_A_PIECE = 500
_UNSEEN = re.compile(  # properties that programs add and drop as they save
    r"(?!w:).*|w:(?:lang|noProof|\w+Cs|kern|spacing|w|rPrChange|webHidden|snapToGrid|rtl|cs)"
)
_SWITCHES = {"true": "", "1": "", "on": "", "single": "", "false": "0", "off": "0", "none": "0"}
_IGNORED = ("rPr", "pPr", "proofErr", "lastRenderedPageBreak", "softHyphen", "smartTagPr")
_ANCHORS = re.compile("(?:bookmark|commentRange|perm|moveFromRange|moveToRange)(?:Start|End)")
_CONTAINERS = ("hyperlink", "ins", "moveTo", "customXml", "dir", "bdo")
_CHOSEN = re.compile(r"<\w+:(?:checkbox|date|dropDownList|comboBox|picture|citation)\b")
_BREAKS = ("tab", "ptab", "br", "cr")
_SIGNS = re.compile(r"(?:foot|end)note(?:Ref|Reference)|del|moveFrom")
_PICTURES = ("drawing", "pict", "object", "AlternateContent")
_PICTURE_ID = re.compile(r' r:(?:embed|id|link)="[^" ]* ([^"]*)"')
_FLOATS = re.compile("<wp:anchor|position:absolute")
_FIELDS_OF_PROSE = ("HYPERLINK", "TOC", "INDEX")
_FIELD_NAME = re.compile(r'\s*([^\s"]*)\s*(\\l)?\s*(?:"([^"]*)"|([^\s\\]*))')


class Text(NamedTuple):
    text: str
    properties: str  # as XML
    look: frozenset[str]  # those that a reader sees, such as `b` and `sz=28`


class Thing(NamedTuple):
    """What is carried over whole: a tab, a picture, a field, a note's sign."""

    label: str
    xml: str
    role: Role
    is_anchor: bool = False  # an end of a bookmark or a comment, which no reader sees


@dataclass
class Span:
    """A paragraph, or a link or another element in it that holds runs."""

    label: str = ""
    opening: str = ""
    closing: str = ""
    pieces: list["Text | Thing | Span"] = field(default_factory=list)


Piece = Text | Thing | Span


class _FieldCode(NamedTuple):
    kind: str  # begin, separate, end, or the name of the element that holds an instruction
    xml: str
    instruction: str


def read_span(element: Element, text: str, span: Span) -> Span:
    """Fills in the pieces. A whole field becomes one, which holds prose if it is a link."""
    pieces = span.pieces
    fields: list[tuple[int, list[str], list[str]]] = []  # where each starts; its words; its XML
    for piece, xml in _pieces(element, text):
        if isinstance(piece, _FieldCode) and piece.kind == "begin":
            fields.append((len(pieces), [], []))
            if len(fields) > MAX_DEPTH:
                raise UnusableError(f"fields are nested more than {MAX_DEPTH} deep")
        if not fields:
            pieces.append(
                Thing("field", xml, Role.BREAK) if isinstance(piece, _FieldCode) else piece
            )
            continue
        start, words, whole = fields[-1]
        whole.append(xml)
        if not isinstance(piece, _FieldCode):
            pieces.append(piece)
        elif piece.kind == "end":
            fields.pop()
            pieces[start:] = _field("".join(words), "".join(whole), pieces[start:], xml)
            if fields:
                fields[-1][2].extend(whole)
        elif piece.kind == "separate":
            if not _is_separated(pieces[start : start + 1]):
                pieces[start:] = [Thing("field", "".join(whole), Role.BREAK)]
        else:
            words.append(piece.instruction)
    for start, _, whole in reversed(fields):
        if not _is_separated(pieces[start : start + 1]):  # its instruction goes on in the next
            pieces[start:] = [Thing("field", "".join(whole), Role.BREAK)]
    # Each piece of a translation may be written with the longest properties.
    longest = max((len(each.properties) for each in pieces if isinstance(each, Text)), default=0)
    count_piece(len(pieces) * (longest // _CHARACTERS_OF_A_PIECE))
    return span


def look_of(properties: Element | None) -> frozenset[str]:
    look = set()
    for each in properties.children() if properties else ():
        values = each.attributes
        if each.local_name == "rFonts":
            if font := values.get("w:asciiTheme") or values.get("w:ascii"):
                look.add(f"font={font}")
        elif not _UNSEEN.fullmatch(each.name):
            value = values.get("w:fill") or values.get("w:val", "")
            look.add(f"{each.local_name}={_SWITCHES.get(value, value)}".removesuffix("="))
    return frozenset(look)


def _is_separated(pieces: list[Piece]) -> bool:
    return bool(pieces) and isinstance(pieces[0], Thing) and pieces[0].label == "field"


def _field(instruction: str, xml: str, pieces: list[Piece], end: str) -> list[Piece]:
    name, label = _field_names(instruction)
    if name in _FIELDS_OF_PROSE and _is_separated(pieces):
        assert isinstance(pieces[0], Thing)
        return [Span(label, pieces[0].xml, end, pieces[1:])]
    return [Thing(label, xml, Role.NAME if _is_separated(pieces) else Role.MARK)]


def _field_names(instruction: str) -> tuple[str, str]:
    """A link has the same label as a field and as an element."""
    found = _FIELD_NAME.match(instruction)
    assert found
    name, argument = found[1].upper(), "#" * bool(found[2]) + (found[3] or found[4] or "")
    argument = "" if argument.lstrip("#").startswith("_") else argument  # Word's own bookmarks
    return name, f"{'a' if name == 'HYPERLINK' else name or 'FIELD'} {argument.rstrip('/')}".strip()


def _pieces(parent: Element, text: str) -> Iterator[tuple[Piece | _FieldCode, str]]:
    """Each with its XML."""
    for child in parent.children():
        name, xml = child.local_name, text[child.start : child.end]
        content = next(child.children("sdtContent"), None)
        if name == "r":
            yield from _in_run(child, text)
        elif name == "smartTag":  # which Word itself drops
            yield from _pieces(child, text)
        elif name in _CONTAINERS or (content and not _CHOSEN.search(xml)):
            inner = content or child
            first = next((e for e in inner.children() if not e.name.endswith("Pr")), None)
            if first:
                around = text[child.start : first.start], text[inner.inner_end : child.end]
                yield read_span(inner, text, Span(_span_label(child), *around)), xml
        elif _ANCHORS.fullmatch(name):
            if (key := child.attributes.get("w:id", "")) != "_GoBack":
                yield Thing(f"{name} {key}", xml, Role.MARK, is_anchor=True), xml
        elif name == "fldSimple":
            yield Thing(_field_names(child.attributes.get("w:instr", ""))[1], xml, Role.NAME), xml
        elif name not in _IGNORED and not name.endswith("Pr"):
            yield _thing(child, xml), xml


def _in_run(run: Element, text: str) -> Iterator[tuple[Piece | _FieldCode, str]]:
    found = next(run.children("rPr"), None)
    properties, look = text[found.start : found.end] if found else "", look_of(found)
    if len(properties) > MAX_LOOK_CHARACTERS:
        raise UnusableError(f"a run's formatting has over {MAX_LOOK_CHARACTERS:,} characters")
    count_piece(len(run.content) * (len(properties) // _CHARACTERS_OF_A_PIECE))
    for child in run.children():
        name, xml = child.local_name, f"<w:r>{properties}{text[child.start : child.end]}</w:r>"
        words = "".join(each for each in child.content if isinstance(each, str))
        if name == "t" and len(words) > 2 and words.isspace() and "u" in look:
            yield Thing("blank", xml, Role.NAME), xml  # a line to write on
        elif name in ("t", "noBreakHyphen"):
            if child.attributes.get("xml:space") != "preserve":
                words = words.strip(" \t\n")
            words = re.sub("[\r\n]", " ", words) if name == "t" else "\u2011"
            if words:
                yield Text(words, properties, look), xml
        elif name in ("fldChar", "instrText"):
            yield _FieldCode(child.attributes.get("w:fldCharType", name), xml, words), xml
        elif name == "commentReference":
            yield Thing(f"commentEnd {child.attributes.get('w:id')}", xml, Role.MARK, True), xml
        elif name not in _IGNORED:
            yield _thing(child, xml), xml


def _thing(element: Element, xml: str) -> Thing:
    name = element.local_name
    if name in _BREAKS:
        is_page = element.attributes.get("w:type") in ("page", "column")
        return Thing("page" if is_page else name.replace("cr", "br"), xml, Role.BREAK)
    if name in _PICTURES:
        shown = _PICTURE_ID.search(xml)
        label = f"picture {shown[1][:200]}" if shown else "shape"
        return Thing(label, xml, Role.MARK if _FLOATS.search(xml) else Role.NAME)
    if _SIGNS.fullmatch(name):
        return Thing(name.removesuffix("erence").removesuffix("Ref"), xml, Role.MARK)
    words = re.sub("<[^>]*>", "", xml) + element.attributes.get("w:char", "")
    return Thing(f"{name} {digest(words)[:4]}" if words else name, xml, Role.NAME)


def _span_label(element: Element) -> str:
    if element.local_name != "hyperlink":
        return element.local_name
    address = element.attributes.get("r:id", "").partition(" ")[2].rstrip("/")
    anchor = element.attributes.get("w:anchor", "_")
    return f"a {address}{'' if anchor.startswith('_') else f'#{anchor}'}".strip()
