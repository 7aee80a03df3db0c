"""Excel's .xlsx: a page of its cells of text, each framed by its address. A row stands for a line.

An update edits the output's own archive. But once the source has other rows, numbers or formulas,
only its archive is right, and the output's texts are carried over into that. A cell that only the
output has, such as a reviewer's note, then goes with its row.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter

from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.nodes import LITERAL, Block, Entry, Written
from twinserve_models.files.documents.office.package import MAX_XML_BYTES, Package
from twinserve_models.files.documents.office.packed import Packed
from twinserve_models.files.documents.office.sheets import Place, Sheets, plain
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.inline.parts import Code, Part, Role
from twinserve_models.files.inline.target import Target

_CELL = re.compile(r"(?m)^(=?)([^\t\n]*)!([A-Z]+([0-9]+))\t(.*)")  # with = if formulas name it
# Until `finish`, a cell that has a source stands behind that one's address, and + if it is new.
_SOURCED = re.compile(r"(?m)^([^\0\n]*)\0(\+?)")
_RUN = re.compile("(<r [^<>]*>)?((?:[^<]++|<br/>)++)(?:</r>)?")
_BREAK = re.compile("(<br/>|_x[0-9A-Fa-f]{4}_)")
_CHARACTERS_OF_A_PIECE = 50
_REBUILT = "rebuilt"
_KEEPS_WIDTHS = "widths"
_IS_EDITED = "edited"


@dataclass(eq=False, slots=True, kw_only=True)
class _Layout(Entry):
    """The first line: digests of the layout and the widths, which are a source's frame."""

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        if self is source or source.frame == framed:
            return self.whole()
        is_edited = self.text.split()[:1] != framed[:1]
        keeps_widths = source.frame[1:] == framed[1:]
        return " ".join([_REBUILT, _KEEPS_WIDTHS * keeps_widths, _IS_EDITED * is_edited])


@dataclass(eq=False, slots=True, kw_only=True)
class _Cell(Block):
    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        own = Entry.rewritten(self, source, new, framed)
        return f"{source.frame[0]}\0{'+' * (self is source)}{own}"


class Workbook(Page, Packed):
    separator = "\n"
    is_timed = True

    @staticmethod
    def _unpack(package: Package, is_source: bool) -> str:
        sheets = Sheets(package)
        names, lines = sheets.names_in_use(), [f"{sheets.layout()} {sheets.widths()}"]
        size = 0
        for place, text in sheets.texts.items():
            count_piece(1 + len(text) // _CHARACTERS_OF_A_PIECE)
            if (size := size + len(text)) > MAX_XML_BYTES:  # one string may fill many cells
                raise DataError(f"{package.name} has over {MAX_XML_BYTES:,} characters. Split it.")
            is_named = is_source and plain(text).strip().casefold() in names
            sheet = html.escape(place.sheet).replace("=", "&#61;").replace("\t", "&#9;")
            lines.append(f"{'=' * is_named}{sheet}!{place.address}\t{text}")
        return "\n".join(lines)

    def packed(self, text: str) -> bytes:
        steps, texts = text.partition("\n")[0].split(), dict[Place, str]()
        is_rebuilt = _REBUILT in steps
        model = self.like if is_rebuilt else self
        assert isinstance(model, Packed)
        package = model.package.fresh()
        sheets = Sheets(package)
        for _, sheet, address, row, value in _CELL.findall(text):
            place = Place.at(html.unescape(sheet), address)
            if not place or place.sheet not in sheets.parts:
                if is_rebuilt:
                    continue  # on a sheet of the output's own, which stays in its copy
                raise self.fault(int(row), f"there is no sheet {sheet}. Name it as the source does")
            if place in texts or sheets.is_taken(place):
                problem = f"the source needs the cell {sheet}!{address}. Move what it holds"
                raise self.fault(int(row), problem)
            texts[place] = value
        sheets.write(texts)
        if _KEEPS_WIDTHS in steps:
            sheets.take_widths(Sheets(self.package.fresh()))
        self.needs_copy = _IS_EDITED in steps
        return package.pack()

    def finish(self, text: str, language: str, output: Document | None) -> str:
        if output is None or _REBUILT not in text.partition("\n")[0].split():
            return _SOURCED.sub("", text)
        return _in_their_rows(text, output.text)

    def remarks(self, written: Mapping[Entry, str]) -> Iterable[Finding]:
        for entry in self._named.values() if written else ():
            yield entry.finding(
                "untranslated", "left as it is, since a formula or a filter names it"
            )

    def _read(self) -> None:
        head = self.text.partition("\n")[0]
        bounds = 0, 0, len(head), len(head)
        layout = self.cut(_Layout, "layout", bounds, value="layout", context=LITERAL)
        layout.frame = [] if self.like else head.split()
        self._blocks.append(layout)
        self._named: dict[str, Entry] = {}
        for cell in _CELL.finditer(self.text):
            is_prose = any(map(str.isalpha, plain(cell[5])))
            write = partial(_write, cell[5]) if is_prose and not cell[1] else None
            block = self.add("cell", cell.span(5), write, cell.span(), _Cell)
            block.line, block.frame = int(cell[4]), [f"{cell[2]}!{cell[3]}"]
            if is_prose and cell[1]:
                self._named.setdefault(block.value, block)


def _in_their_rows(text: str, before: str) -> str:
    """Each cell at its source's address, and the output's own cells where their rows have gone."""
    head, *lines = text.split("\n")
    placed, own = [head], list[re.Match[str]]()
    moves: dict[tuple[str, ...], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for line in lines:
        sourced = _SOURCED.match(line)
        if not (cell := _CELL.match(line[sourced.end() :] if sourced else line)):
            continue
        if not sourced:
            own.append(cell)
            continue
        placed.append(f"{sourced[1]}\t{cell[5]}")
        if not sourced[2] and (moved := _CELL.match(placed[-1])):
            moves[cell.group(2, 4)][moved.group(2, 4)] += 1
    own_places = {cell.group(2, 3) for cell in own}
    records = {c.group(2, 4) for c in _CELL.finditer(before) if c.group(2, 3) not in own_places}
    for cell in own:
        if votes := moves.get(row := cell.group(2, 4)):
            sheet, number = max(votes, key=votes.__getitem__)
            placed.append(f"{sheet}!{cell[3].removesuffix(cell[4])}{number}\t{cell[5]}")
        elif row not in records:  # else it would stand beside another record than its own
            placed.append(cell[0])
    return "\n".join(placed)


def _write(text: str, target: Target) -> str:
    """The translator sees no tags around the longest run, whose look all untagged words take."""
    runs = _RUN.findall(text)
    usual = max(runs, key=lambda run: len(run[1]))[0]
    parts: list[Part] = []
    for opening, words in runs:
        is_tagged = opening != usual
        parts += [Code(opening, Role.OPEN)] * is_tagged
        for number, piece in enumerate(_BREAK.split(words)):
            parts.append(Code(piece, Role.BREAK) if number % 2 else html.unescape(piece))
        parts += [Code("", Role.CLOSE)] * is_tagged
    looks, written = [usual], list[tuple[str, str]]()
    for part in target.translate(parts):
        if isinstance(part, str):
            written.append((looks[-1], html.escape(part, quote=False)))
        elif part.role is Role.BREAK:
            written.append((looks[-1], part.source))
        else:
            looks = [*looks, part.source] if part.role is Role.OPEN else looks[:-1]
    return "".join(
        look + "".join(words for _, words in run) + "</r>" * bool(look)
        for look, run in groupby(written, itemgetter(0))
    )
