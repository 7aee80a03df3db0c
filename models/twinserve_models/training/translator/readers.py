"""Reading parallel text: line-aligned files, tables with language columns, and TMX."""

import io
import logging
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from xml.etree import ElementTree

from twinserve_models.errors import DataError
from twinserve_models.files.tables import Row, stream_table
from twinserve_models.files.text import format_of, read_bytes, read_text
from twinserve_models.training.translator.drift import check_alignment
from twinserve_models.translation.languages.names import standard_code

Record = dict[str, str]  # by language, a cell as the file has it

_log = logging.getLogger(__name__)
_TABLE_FORMATS = (".tsv", ".csv", ".jsonl", ".ndjson", ".json", ".xlsx")
_SAMPLE_ROWS = 200
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_TMX_CODES = ("bpt", "ept", "it", "ph", "ut")  # these hold the original file's markup, not text


@dataclass(frozen=True)
class _Streamed:
    """Records that are read from their file each time that they are gone through."""

    read: Callable[[], Iterator[Record]]

    def __iter__(self) -> Iterator[Record]:
        return self.read()


def read_tables(
    files: Sequence[Path], languages: Sequence[str] = (), encoding: str | None = None
) -> list[Iterable[Record]]:
    """The records of each table, and of each set of line-aligned files. Reading may raise.

    Languages with a two-letter code are recognised by any usual name; `languages` adds other tags.
    """
    tables: list[Iterable[Record]] = []
    aligned: dict[tuple[Path, str], dict[Path, str]] = defaultdict(dict)
    for path in files:
        if format_of(path) == ".tmx":
            tables.append(_read_tmx(path, languages))
        elif format_of(path) in _TABLE_FORMATS:
            tables.append(_Streamed(partial(_read_columns, path, languages, encoding)))
        else:
            stem, name = _split_file_name(path, languages)
            aligned[path.parent, stem][path] = name
    groups = aligned.values()
    return tables + [_Streamed(partial(_read_aligned, g, languages, encoding)) for g in groups]


def _tag(name: str, languages: Sequence[str]) -> str | None:
    spelt = name.strip().lower().replace("_", "-")
    if given := [tag for tag in languages if tag.lower().replace("_", "-") == spelt]:
        return given[0]
    # Nearly any three letters are some language's code, `src` and `url` among them.
    code = standard_code(name) if re.fullmatch(r"[a-z ]+(-[a-z0-9]{2,4}){0,2}", spelt) else None
    return code if code and len(code) == 2 else None


def _tags(names: Sequence[str], languages: Sequence[str], source: Path) -> dict[str, str]:
    """The tag for each name that is a language. `pt-BR` is `pt`, unless `pt-PT` is there too."""
    tags = {name: tag for name in names if (tag := _tag(name, languages))}
    uses = Counter(tags[name] for name in names if name in tags)
    tags = {name: tag if uses[tag] == 1 else name.strip() for name, tag in tags.items()}
    for tag, count in uses.items():
        if count > 1 and sum(bool(re.match(rf"(?i){tag}[-_]", name)) for name in tags) < count - 1:
            raise DataError(f"{source} gives the language {tag} twice. Remove or rename one.")
    return tags


def _split_file_name(path: Path, languages: Sequence[str]) -> tuple[str, str]:
    """`train.de.gz` and `train_de.txt` both give ("train", "de")."""
    name = re.sub(r"(?i)(\.txt)?(\.gz|\.bz2|\.xz)?$", "", path.name)
    for pattern in (r"(?:(.*)\.)?([^.]+)", r"(.*)[_-]([^._-]+)"):
        if (match := re.fullmatch(pattern, name)) and _tag(match[2], languages):
            return match[1] or "", match[2]
    raise DataError(
        f"{path}: the name tells neither a format ({', '.join(_TABLE_FORMATS)}, .tmx) nor a "
        "language. Name line-aligned files like train.en and train.de, and list any language "
        "without a two-letter code in --languages."
    )


def _read_aligned(
    names: dict[Path, str], languages: Sequence[str], encoding: str | None
) -> Iterator[Record]:
    tags = _tags(list(names.values()), languages, next(iter(names)))
    lines = {path: read_text(path, encoding).rstrip().split("\n") for path in names}
    check_alignment({str(path): list(map(len, side)) for path, side in lines.items()})
    for row in zip(*lines.values(), strict=True):
        yield dict(zip(tags.values(), row, strict=True))


def _read_columns(path: Path, languages: Sequence[str], encoding: str | None) -> Iterator[Record]:
    expected = [*languages, "en", "english", "de", "fr", "translation"]
    rows = stream_table(read_bytes(path), str(path), encoding, expected)
    header, *top = islice(rows, _SAMPLE_ROWS)
    if not top:
        raise DataError(f"{path} has a header and no rows.")
    if top[0].record and isinstance(top[0].record.get("translation"), dict):
        header, *top = _nested_rows([*top, *rows], path)
    names = [
        name if _may_be_language(name, [row.cells[column] for row in top]) else ""
        for column, name in enumerate(header.cells)
    ]
    if not (tags := _tags(names, languages, path)):
        found = ", ".join(repr(name[:30]) for name in header.cells[:8])
        raise DataError(
            f"{path}, line {max(1, header.line)}: no column with text is named after a "
            f"language (found {found}). Use headers like en and de, and list any language "
            "without a two-letter code in --languages."
        )
    if ignored := [name for name in header.cells if name.strip() and name not in tags]:
        _log.warning("%s: these columns are not read as languages: %s", path, ", ".join(ignored))
    columns = {tag: names.index(name) for name, tag in tags.items()}
    numbers, lengths = array("I"), array("I")
    for line, cells, _ in chain(top, rows):
        numbers.append(line)
        record = {tag: cells[column] for tag, column in columns.items()}
        lengths.extend(map(len, record.values()))
        yield record
    sides = {f"{path}, column {tag}": lengths[n :: len(columns)] for n, tag in enumerate(columns)}
    check_alignment(sides, numbers)


def _nested_rows(rows: Sequence[Row], path: Path) -> Iterator[Row]:
    """The header and rows of a Hugging Face data set, from its `{"translation": {"en": …}}`."""
    records = {}
    for row in rows:
        if not isinstance(record := (row.record or {}).get("translation"), dict):
            raise DataError(f"{path}, line {row.line}: `translation` is not an object.")
        records[row.line] = record
    names = list(dict.fromkeys(chain.from_iterable(records.values())))
    yield Row(0, names)
    for line, record in records.items():
        yield Row(line, [str(record.get(name) or "") for name in names])


def _may_be_language(name: str, cells: Sequence[str]) -> bool:
    """A column called `id` or `no` is Indonesian or Norwegian only if it holds sentences."""
    text = r"[^\W\d_]\W* \W*[^\W\d_]" if name.strip().lower() in ("id", "no") else r"[^\W\d_]{2}"
    filled = [cell for cell in cells if cell.strip()]
    return sum(bool(re.search(text, cell)) for cell in filled) >= len(filled) / 2


def _read_tmx(path: Path, languages: Sequence[str]) -> list[Record]:
    units = []
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(read_bytes(path).lstrip())):
            element.tag = element.tag.rpartition("}")[2]
            if element.tag == "tu":
                units.append(dict(_variants(element)))
                element.clear()
    except ElementTree.ParseError as error:
        problem = str(error).partition(":")[0]
        raise DataError(f"{path}, line {error.position[0]}: not valid TMX ({problem}).") from error
    except (LookupError, ValueError) as error:
        raise DataError(f"{path}, line 1: {error}. Save the file as UTF-8.") from error
    names = list(dict.fromkeys(name for unit in units for name in unit))
    tags = {name: name for name in names} | _tags(names, languages, path)
    if not tags:
        raise DataError(f"{path} has no <tu> with a <tuv xml:lang=…> and its <seg>.")
    return [{tags[name]: text for name, text in unit.items()} for unit in units]


def _variants(unit: ElementTree.Element) -> Iterator[tuple[str, str]]:
    for variant in unit.iter("tuv"):
        name, segment = variant.get(_XML_LANG) or variant.get("lang"), variant.find("seg")
        if name and segment is not None:
            yield name.lower(), _text_of(segment)


def _text_of(element: ElementTree.Element) -> str:
    text = element.text or ""
    for child in element:
        tail = child.tail or ""
        if child.tag not in _TMX_CODES:
            text += _text_of(child)
        elif child.tag == "ph" and text[-1:].strip() and tail[:1].isalnum():
            text += " "  # it stood for a line break or a picture
        text += tail
    return text
