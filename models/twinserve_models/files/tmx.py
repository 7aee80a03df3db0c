"""Reading TMX, the format in which translation tools exchange their memories."""

from collections.abc import Iterator
from xml.parsers import expat

from twinserve_models.errors import DataError

_CHUNK_BYTES = 2**20
_CODES = ("bpt", "ept", "it", "ph", "ut")


def tmx_units(content: bytes, name: str) -> Iterator[dict[str, str]]:
    """Each unit's texts by language. An inline code is read as the markup that it holds."""
    reader = _Reader(name)
    for start in range(0, len(content) + 1, _CHUNK_BYTES):
        is_last = start + _CHUNK_BYTES > len(content)
        try:
            reader.parser.Parse(content[start : start + _CHUNK_BYTES], is_last)
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise reader.fault(f"this is not valid XML ({str(error).partition(':')[0]})") from None
        yield from reader.units
        reader.units.clear()


class _Reader:
    def __init__(self, name: str) -> None:
        self.units: list[dict[str, str]] = []
        self._name, self._language = name, ""
        self._unit: dict[str, str] = {}
        self._pieces: list[str] = []
        self._code_start, self._is_whole = 0, True
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end
        parser.EntityDeclHandler = self._refuse_entity

    def fault(self, problem: str) -> DataError:
        return DataError(f"{self._name}, line {self.parser.CurrentLineNumber}: {problem}.")

    def _start_root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "tmx":
            raise self.fault(f"this is <{tag[:40]}>, and not <tmx>")
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "tuv":
            self._language = attributes.get("xml:lang") or attributes.get("lang", "")
        elif tag == "seg":
            self._pieces, self._is_whole = [], True
            self.parser.CharacterDataHandler = self._pieces.append
        elif tag in _CODES:
            self._code_start = len(self._pieces)

    def _end(self, tag: str) -> None:
        if tag == "seg":
            self.parser.CharacterDataHandler = None
            if self._is_whole and (text := "".join(self._pieces).strip()):
                self._unit[self._language] = text
        elif tag == "tu":
            self.units.append(self._unit)
            self._unit = {}
        elif tag in _CODES and len(self._pieces) == self._code_start:
            self._is_whole = False  # the tool has not stored what the code stood for

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self.fault(f"entities are not expanded: write out &{name[:40]}; in full")
