"""A workbook's cells of text, read from its parts and written back into them."""

import hashlib
import html
import re
from collections.abc import Iterator, Mapping
from itertools import chain, count
from typing import NamedTuple

from lxml import etree

from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import require_awaited
from twinserve_models.files.documents.office.package import NOT_XML, Package, Xml, parse_text

TAG = re.compile("(<[^<>]*>)")

_NAME_CHARACTERS = 255  # Excel allows 31
_ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula")
_STRING = re.compile(r'"((?:[^"]|"")*+)"|\[@?([^\[\]]+)\]')  # or the name of a table's column
_VIEWS = ("sheetViews", "dimension", "cols", "sheetData")
_CONTENT = re.compile(r"docProps/|.*(?:\.rels|(?:sharedStrings|calcChain|\]|/table[\d-]*)\.xml)$")
_AFTER_CALCULATION = re.compile("oleSize|customWorkbookViews|pivotCaches|smartTag|web|fileRec|ext")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class Place(NamedTuple):
    sheet: str
    row: int
    column: int

    @classmethod
    def at(cls, sheet: str, address: str) -> "Place | None":
        if not (found := _ADDRESS.fullmatch(address)):
            return None
        letters = enumerate(reversed(found[1]))
        return cls(sheet, int(found[2]), sum((ord(each) - 64) * 26**n for n, each in letters))

    @property
    def address(self) -> str:
        letters, column = "", self.column
        while column:
            column, letter = divmod(column - 1, 26)
            letters = chr(65 + letter) + letters
        return f"{letters}{self.row}"


class Sheets:
    """A text is spelt as in XML, with <br/> for a line break and <r …> around a formatted run."""

    def __init__(self, package: Package) -> None:
        self._package, self._book = package, package.edit(package.main)
        if _name(self._book) != "workbook":
            raise DataError(f"{package.name} is no workbook as Excel saves them. Save it anew.")
        self._prefix = self._book.tag.removesuffix("workbook")
        related, self.parts = package.relationships(package.main), dict[str, str]()
        for sheet in self._book.iter("{*}sheet"):
            key = next((value for name, value in sheet.items() if name.endswith("}id")), "")
            if key in related and related[key].kind == "worksheet":
                self.parts[" ".join(sheet.get("name", "").split("\n"))] = related[key].target
        if len(set(self.parts.values())) < len(self.parts):
            raise package.damaged("two sheets are the same part")
        if any(len(name) > _NAME_CHARACTERS for name in self.parts):
            raise package.damaged(f"a sheet's name has over {_NAME_CHARACTERS} characters")
        strings = package.related(package.main, "sharedStrings")
        shared = {
            str(n): _spell(each) for n, each in enumerate(package.parse(strings) if strings else ())
        }
        self._rows: dict[tuple[str, int], Xml] = {}
        self._cells = dict(self._find_cells())
        self.texts: dict[Place, str] = {}
        for place, cell in self._cells.items():
            if cell.get("t") == "s":
                self.texts[place] = shared.get(cell.findtext("{*}v", "").strip(), "")
            elif cell.get("t") == "inlineStr":
                self.texts[place] = "".join(map(_spell, cell.iterchildren("{*}is")))
        self.texts = {place: text for place, text in self.texts.items() if text}

    def layout(self) -> str:
        """A digest of all but the texts, the columns' widths and the selection."""
        package, found = self._package, hashlib.sha256(repr(list(self.parts)).encode())
        for place, cell in self._cells.items():
            formula = cell.find("{*}f")
            content = cell.findtext("{*}v") if formula is None else etree.tostring(formula)
            is_text = place in self.texts or cell.get("t") in ("s", "inlineStr")
            found.update(repr((*place, cell.get("s"), is_text or content)).encode())
        sheets = [each for part in self.parts.values() for each in package.edit(part)]
        for each in (*sheets, *self._book.iter("{*}definedNames")):
            found.update(b"" if _name(each) in _VIEWS else etree.tostring(each))
        for part in sorted(package.names() - {package.main, *self.parts.values()}):
            found.update(b"" if _CONTENT.match(part) else package.digest(part).encode())
        return found.hexdigest()[:12]

    def widths(self) -> str:
        columns = (self._package.edit(part).iter("{*}col") for part in self.parts.values())
        widths = [[(each.get("min"), each.get("width")) for each in own] for own in columns]
        return hashlib.sha256(repr(widths).encode()).hexdigest()[:12]

    def names_in_use(self) -> set[str]:
        """The texts, in lower case, that formulas, filters and pivot tables look for."""
        package, names = self._package, set[str]()
        caches = [part for part in package.names() if re.search("/pivotCacheDef.*xml$", part)]
        tables = [table for _, table in self._tables()]
        for root in (self._book, *tables, *map(package.edit, self.parts.values())):
            for each in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
                for string, column in _STRING.findall(each.text or ""):
                    names.add(string.replace('""', '"').strip("*<>=") or column.replace("'", ""))
                    names.update(string.split(",") if _name(each) == "formula1" else ())
            names.update(each.get("val", "") for each in root.iter("{*}filter", "{*}customFilter"))
        for part in caches:
            fields = package.parse(part).iter("{*}cacheField", "{*}s")
            names.update(each.get("name") or each.get("v", "") for each in fields)
        for part in (part for part in package.names() if re.search("/pivotTable[^/]*xml$", part)):
            pivot = package.parse(part)
            names.update(value for key, value in pivot.items() if key.endswith("Caption"))
            names.update(each.get("name", "") for each in pivot.iter("{*}dataField"))
        return {name.strip().casefold() for name in names}

    def take_widths(self, other: "Sheets") -> None:
        for sheet in self.parts.keys() & other.parts.keys():
            own, theirs = (each._package.edit(each.parts[sheet]) for each in (self, other))
            styles = {each.get("min"): each.get("style", "0") for each in own.iter("{*}col")}
            etree.strip_elements(own, "{*}cols")
            if found := theirs.findall("{*}cols/{*}col"):
                own.find("{*}sheetData").addprevious(columns := own.makeelement(self._tag("cols")))
                for each in found:
                    style = {"style": styles.get(each.get("min"), "0")}
                    etree.SubElement(columns, self._tag("col"), {**each.attrib, **style})

    def is_visible(self, sheet: str) -> bool:
        states = {each.get("name"): each.get("state") for each in self._book.iter("{*}sheet")}
        return states.get(sheet) in (None, "visible")

    def width(self, sheet: str) -> int:
        filled = (at for at, cell in self._cells.items() if at.sheet == sheet and len(cell))
        return max((at.column for at in filled), default=0)

    def is_taken(self, place: Place) -> bool:
        """By a number or a formula."""
        cell = self._cells.get(place)
        return cell is not None and len(cell) > 0 and cell.get("t") not in ("s", "inlineStr")

    def write(self, values: Mapping[Place, str | float]) -> None:
        """It then has no other texts than these."""
        texts = dict.fromkeys(self.texts, "")
        texts |= {place: each for place, each in values.items() if isinstance(each, str)}
        self._name_columns(texts)
        grown: dict[Xml, str] = {}
        for place, text in {**values, **texts}.items():
            if text != self.texts.get(place):
                self._set(self._cell(place, grown), text)
        for parent, sheet in grown.items():
            parent[:] = sorted(parent, key=lambda each: _order(sheet, each.get("r", "")))
        for sheet in set(grown.values()):  # some programs read no cell beyond it
            etree.strip_elements(self._package.edit(self.parts[sheet]), "{*}dimension")
        if (calculation := self._book.find("{*}calcPr")) is None:
            later = sum(bool(_AFTER_CALCULATION.match(_name(each))) for each in self._book)
            calculation = self._book.makeelement(self._tag("calcPr"))
            self._book.insert(len(self._book) - later, calculation)
        calculation.set("fullCalcOnLoad", "1")  # formulas show the texts of other cells

    def _find_cells(self) -> Iterator[tuple[Place, Xml]]:
        """Rows and cells may leave out their addresses, which they are then given."""
        for sheet, part in self.parts.items():
            number = 0
            if self._package.edit(part).find("{*}sheetData") is None:
                raise self._package.damaged("a sheet has no cells")
            for row in self._package.edit(part).iterfind("{*}sheetData/{*}row"):
                require_awaited()
                number = _order(sheet, row.get("r", "")) or number + 1
                row.set("r", str(number))
                self._rows[sheet, number], column = row, 0
                for cell in row.iterchildren("{*}c"):
                    column = _order(sheet, cell.get("r", "")) or column + 1
                    cell.set("r", (place := Place(sheet, number, column)).address)
                    yield place, cell

    def _cell(self, place: Place, grown: dict[Xml, str]) -> Xml:
        if place not in self._cells:
            if place[:2] not in self._rows:
                rows = self._package.edit(self.parts[place.sheet]).find("{*}sheetData")
                self._rows[place[:2]] = etree.SubElement(rows, self._tag("row"), r=str(place.row))
                grown[rows] = place.sheet
            row = self._rows[place[:2]]
            row.attrib.pop("spans", None)
            self._cells[place] = etree.SubElement(row, self._tag("c"), r=place.address)
            grown[row] = place.sheet
        return self._cells[place]

    def _set(self, cell: Xml, text: str | float) -> None:
        """A text is marked as one, so that no translation is taken for a formula."""
        require_awaited()
        del cell[:]
        cell.attrib.pop("t", None)
        if isinstance(text, float):
            etree.SubElement(cell, self._tag("v")).text = repr(text)
        if not text or isinstance(text, float):
            return
        cell.set("t", "inlineStr")
        string, properties = etree.SubElement(cell, self._tag("is")), ""
        pieces = TAG.split(text.replace("<br/>", "\n"))
        for number, piece in enumerate(pieces):
            if number % 2:
                properties = piece[3:-1].replace("[", "<").replace("]", ">")
            elif piece:
                run = etree.SubElement(string, self._tag("r")) if len(pieces) > 1 else string
                if properties:
                    run.append(parse_text(f'<rPr xmlns="{self._prefix[1:-1]}">{properties}</rPr>'))
                etree.SubElement(run, self._tag("t"), {_SPACE: "preserve"}).text = plain(piece)

    def _tables(self) -> list[tuple[str, Xml]]:
        sheets = {part: sheet for sheet, part in self._table_parts()}
        return [(sheet, self._package.edit(part)) for part, sheet in sheets.items()]

    def _table_parts(self) -> Iterator[tuple[str, str]]:
        for sheet, part in self.parts.items():
            for each in self._package.relationships(part).values():
                if each.kind == "table":
                    yield sheet, each.target

    def _name_columns(self, texts: dict[Place, str]) -> None:
        """Excel refuses a table whose columns are not named as its cells are, or not distinctly."""
        for sheet, table in self._tables():
            first, _, last = (Place.at(sheet, each) for each in table.get("ref", "").partition(":"))
            taken = set[str]()
            for offset, column in enumerate(table.iter("{*}tableColumn") if first else ()):
                assert first
                head = Place(sheet, first.row, first.column + offset)
                total = head._replace(row=(last or first).row)
                if table.get("headerRowCount") != "0" and texts.get(head):
                    names = (f"{texts[head]}{n}" for n in chain([""], count(offset + 1)))
                    texts[head] = next(n for n in names if plain(n).casefold() not in taken)
                    taken.add(plain(texts[head]).casefold())
                    column.set("name", plain(texts[head]).replace("\n", "_x000a_"))
                if column.get("totalsRowLabel") and texts.get(total):
                    column.set("totalsRowLabel", plain(texts[total]))

    def _tag(self, name: str) -> str:
        return f"{self._prefix}{name}"


def plain(text: str) -> str:
    return NOT_XML.sub("", html.unescape(TAG.sub("", text.replace("<br/>", "\n"))))


def spelt(words: str) -> str:
    return re.sub(r"\r\n?|\n", "<br/>", html.escape(words, quote=False))


def _spell(string: Xml) -> str:
    runs = []
    for run in string.iterchildren("{*}t", "{*}r"):
        words = spelt((run.text if _name(run) == "t" else run.findtext("{*}t")) or "")
        look = "".join(map(_spell_property, run.iterfind("{*}rPr/*")))
        runs.append(f"<r {look}>{words}</r>" if look and words else words)
    return "".join(runs)


def _spell_property(element: Xml) -> str:
    values = (
        f' {name}="{html.escape(value)}"' for name, value in element.items() if "}" not in name
    )
    return "[" + re.sub(r"[\[\]\s]", " ", _name(element) + "".join(values)) + "/]"


def _order(sheet: str, address: str) -> int:
    """A row's number, or a cell's column; 0 if it is neither."""
    if re.fullmatch("[0-9]{1,7}", address):
        return int(address)
    return place.column if (place := Place.at(sheet, address)) else 0


def _name(element: Xml) -> str:
    return str(element.tag).rpartition("}")[2]
