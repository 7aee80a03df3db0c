"""Reviewed translations that are used before any model: TMX, PO, XLIFF or a table."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from twinserve_models.errors import DataError
from twinserve_models.files.documents.formats import open_document
from twinserve_models.files.inline.plurals import Form, cldr_forms
from twinserve_models.files.text import format_of, read_bytes
from twinserve_models.translation.languages.names import standard_code
from twinserve_models.translation.languages.tags import parse_tag

MAX_MEMORY_BYTES = 256 * 2**20  # of one file
MAX_MEMORY_UNITS = 1_000_000  # of all files

_UNRELATED = 3  # the distance of tags that cannot stand for each other
_CANDIDATES = 64  # the newest units with the same text
_USUAL_COLUMNS = ("en", "English", "de", "German", "fr", "French", "es", "Spanish")
_LANGUAGE_COLUMN = re.compile(r"[^\W\d_]+(?:[-_][A-Za-z0-9]{2,4}){0,2}")


class Unit(NamedTuple):
    texts: Mapping[str, str]  # by language
    context: str = ""
    forms: Mapping[str, str] | None = None  # of a plural's translation, by a number that takes it


class Units:
    """Finds a unit by its text in any of its languages. A later one wins."""

    def __init__(self) -> None:
        self._by_text: dict[tuple[str, str], list[Unit]] = defaultdict(list)

    def add(self, unit: Unit, language: str, text: str) -> None:
        self._by_text[_language(language), text].append(unit)

    def find(
        self, text: str, source: str, target: str, context: str = "", form: Form | None = None
    ) -> str | None:
        """The translation of exactly this text, between the spaces that it has."""
        bare, found = text.strip(), list[tuple[bool, int, str]]()
        for unit in self._by_text.get((_language(source), bare), ())[: -_CANDIDATES - 1 : -1]:
            nearest = min((_distance(tag, target), tag) for tag in unit.texts)
            fits = nearest[0] < _UNRELATED and (not context or unit.context in ("", context))
            if fits and (wording := _wording(unit, nearest[1], form)):
                found.append((unit.context != context, nearest[0], wording))
        if not found:
            return None
        has_other_context, _, best = min(found, key=lambda each: each[:2])
        if has_other_context and not context and len({each[2] for each in found}) > 1:
            return None  # only a context could tell which is meant
        return text.replace(bare, best, 1)


class Memory:
    """The files are read at the first look-up. An earlier file wins, and in a file a later unit."""

    def __init__(self, paths: Iterable[str | Path] = ()) -> None:
        self.paths = tuple(map(Path, paths))
        self._digest = hashlib.sha256()

    def __bool__(self) -> bool:
        return bool(self.paths)

    def load(self) -> "Memory":
        """Reads the files now, and raises DataError for a bad one."""
        _ = self._units
        return self

    @property
    def fingerprint(self) -> str:
        return self.load()._digest.hexdigest()[:12] if self else ""

    def find(
        self, text: str, source: str, target: str, context: str = "", form: Form | None = None
    ) -> str | None:
        return self._units.find(text, source, target, context, form) if self else None

    @cached_property
    def _units(self) -> Units:
        units, count = Units(), 0
        for path in reversed(self.paths):
            self._digest.update(content := read_bytes(path, MAX_MEMORY_BYTES))
            for unit in _read(content, path):
                if (count := count + 1) > MAX_MEMORY_UNITS:
                    raise DataError(f"{path}: memories may have {MAX_MEMORY_UNITS:,} units in all.")
                for tag, text in unit.texts.items():
                    if text:
                        units.add(unit, tag, text)
        return units


@lru_cache(maxsize=4096)
def _distance(tag: str, wanted: str) -> int:
    """`de` will do for `de-AT`, and `de-DE` for `de`, but `pt-PT` not for `pt-BR`."""
    own, other = (parse_tag(each) or parse_tag(_language(each)) for each in (tag, wanted))
    if not (own and other) or own[:2] != other[:2]:
        return _UNRELATED
    if own.region == other.region:
        return 0
    return 1 if own.region is None else 2 if other.region is None else _UNRELATED


@lru_cache(maxsize=1024)
def _language(tag: str) -> str:
    return written.language if (written := parse_tag(tag)) else standard_code(tag) or tag


def _wording(unit: Unit, language: str, form: Form | None) -> str | None:
    """One plain translation cannot stand for the several plurals of Czech."""
    if form and unit.forms:
        return unit.forms.get(form.sample)
    is_simple = len(cldr_forms(language)) <= 2 if form else True
    return unit.texts[language] if is_simple or (form and form.is_only_for_one) else None


def _read(content: bytes, path: Path) -> Iterator[Unit]:
    suffix = format_of(path)
    if suffix == ".tmx":
        from twinserve_models.files.tmx import tmx_units

        return map(Unit, tmx_units(content, str(path)))
    if suffix in (".po", ".xlf", ".xliff"):
        return _catalogue_units(content, path)
    if suffix in (".csv", ".tsv", ".xlsx", ".jsonl"):
        return _table_units(content, path)
    raise DataError(f"{path}: a memory is a .tmx, .po, .xlf, .csv, .tsv, .jsonl or .xlsx file.")


def _catalogue_units(content: bytes, path: Path) -> Iterator[Unit]:
    document = open_document(content, str(path), limit=MAX_MEMORY_BYTES).document
    if not (target := document.target):
        where = "Language in its header" if document.keys_are_sources else "its target language"
        raise DataError(f"{path} does not say which language it is in. Set {where}.")
    for message in document.finished():
        texts = {document.source or "en": message.source.strip(), target: message.text.strip()}
        yield Unit(texts, message.context, message.forms)


def _table_units(content: bytes, path: Path) -> Iterator[Unit]:
    from twinserve_models.files.tables import stream_table

    rows = stream_table(content, str(path), expected=_USUAL_COLUMNS)
    names = [name.strip() for name in next(rows).cells]
    columns = dict(_language_columns(names))
    if len(columns) < 2:
        found = ", ".join(repr(name[:30]) for name in names[:8])
        raise DataError(
            f"{path} needs columns that are named after two or more languages, such as en and de. "
            f"Its columns are {found}."
        )
    context = next((n for n, name in enumerate(names) if name.lower() == "context"), None)
    for row in rows:
        texts = {tag: text for tag, n in columns.items() if (text := row.cells[n].strip())}
        yield Unit(texts, "" if context is None else row.cells[context].strip())


def _language_columns(names: Sequence[str]) -> Iterator[tuple[str, int]]:
    """`de_confidence` names no region, and `id` and `key` are hardly languages."""
    for index, name in enumerate(names):
        is_language = _LANGUAGE_COLUMN.fullmatch(name) and name.lower() not in ("id", "key")
        if is_language and (code := standard_code(name)):
            yield (name if len(name) > 3 and parse_tag(name) else code), index
