"""Reading parallel text: line-aligned files, tables with language columns, and TMX."""

import io
import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from twinserve_models.errors import DataError
from twinserve_models.files.tables import read_table
from twinserve_models.files.text import format_of, read_bytes, read_lines
from twinserve_models.kermit.text.languages import standard_code
from twinserve_models.kermit.text.spelling import WORD
from twinserve_models.training.translator.drift import check_alignment

Records = list[dict[str, str]]  # each maps languages to one sentence

_log = logging.getLogger(__name__)
_TABLE_FORMATS = (".tsv", ".csv", ".jsonl", ".ndjson", ".json", ".xlsx")
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_TMX_CODES = ("bpt", "ept", "it", "ph", "ut")  # these hold the original file's markup, not text


def read_tables(files: Sequence[Path], languages: Sequence[str] = ()) -> list[Records]:
    """One list of records for each table, and for each set of line-aligned files.

    Languages with a two-letter code are recognised by any usual name; `languages` adds other tags.
    """
    tables = []
    aligned: dict[tuple[Path, str], dict[Path, str]] = defaultdict(dict)
    for path in files:
        if format_of(path) == ".tmx":
            tables.append(_read_tmx(path, languages))
        elif format_of(path) in _TABLE_FORMATS:
            tables.append(_read_columns(path, languages))
        else:
            stem, name = _split_file_name(path, languages)
            aligned[path.parent, stem][path] = name
    return tables + [_read_aligned(group, languages) for group in aligned.values()]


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


def _read_aligned(names: dict[Path, str], languages: Sequence[str]) -> Records:
    tags = _tags(list(names.values()), languages, next(iter(names)))
    lines = {path: read_lines(path) for path in names}
    for content in lines.values():
        while content and not content[-1].strip():
            content.pop()
    (first, first_lines), *others = lines.items()
    for path, other_lines in others:
        check_alignment(str(first), first_lines, str(path), other_lines)
    keys = [tags[name] for name in names.values()]
    return [dict(zip(keys, row, strict=True)) for row in zip(*lines.values(), strict=True)]


def _read_columns(path: Path, languages: Sequence[str]) -> Records:
    table = read_table(path, expected=[*languages, "en", "english", "de", "fr", "translation"])
    names, rows = list(table.header.cells), [row.cells for row in table.rows]
    if not rows:
        raise DataError(f"{path} has a header and no rows.")
    if (nested := table.find("translation")) is not None and rows[0][nested][:1] == "{":
        records = [_nested_record(row.cells[nested], path, row.line) for row in table.rows]
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [[record.get(name, "") for name in names] for record in records]
    # A column called `id` or `no` is Indonesian or Norwegian only if it holds sentences.
    columns = [(name, [row[i] for row in rows]) for i, name in enumerate(names)]
    columns = [(name, cells) for name, cells in columns if _holds_text(cells)]
    tags = _tags([name for name, _ in columns], languages, path)
    if not tags:
        raise DataError(
            f"{path}, line {max(1, table.header.line)}: no column with text is named after a "
            f"language (found {', '.join(repr(name[:30]) for name in names[:8])}). Use headers "
            "like en and de, and list any language without a two-letter code in --languages."
        )
    if ignored := [name for name in names if name not in tags]:
        _log.warning("%s: these columns are not read as languages: %s", path, ", ".join(ignored))
    texts = {tags[name]: cells for name, cells in columns if name in tags}
    (first, first_cells), *others = texts.items()
    for tag, cells in others:
        numbers = [row.line for row in table.rows]
        check_alignment(f"column {first}", first_cells, f"{path}, column {tag}", cells, numbers)
    return [dict(zip(texts, row, strict=True)) for row in zip(*texts.values(), strict=True)]


def _nested_record(cell: str, path: Path, line: int) -> dict[str, str]:
    """The `{"translation": {"en": …}}` rows of Hugging Face data sets."""
    try:
        return {name: str(text or "") for name, text in json.loads(cell).items()}
    except (ValueError, AttributeError):
        raise DataError(f"{path}, line {line}: `translation` is not an object.") from None


def _holds_text(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()][:200]
    wordy = sum(bool(WORD.search(c)) and (" " in c or not re.search(r"[\d_]", c)) for c in filled)
    return wordy > len(filled) / 2


def _read_tmx(path: Path, languages: Sequence[str]) -> Records:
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
    inner = (("" if e.tag in _TMX_CODES else _text_of(e)) + (e.tail or "") for e in element)
    return (element.text or "") + "".join(inner)
