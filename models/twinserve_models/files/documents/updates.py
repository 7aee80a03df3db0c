"""Which translations of an earlier output still hold.

PO and XLIFF have each source beside its translation. For the other formats, a record beside the
output has a digest of the source that each entry was written from.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Document, Entry, Written, digest
from twinserve_models.files.text import read_text

_UNTRANSLATED = "untranslated "  # before the digest of a source that was written as it stood


class Earlier:
    """`document` is a translation of `source` as that once was."""

    def __init__(
        self, source: Document, document: Document, record: Mapping[str, str] | None = None
    ) -> None:
        self.document = document
        self.kept: dict[str, Entry] = {}
        self.outdated: list[Entry] = []
        current, record = {entry.key: entry for entry in source.entries}, record or {}
        for key, old in _by_key(source, document, record).items():
            was, entry = record.get(key), current.get(key)
            if was == _UNTRANSLATED + digest(old.text):
                continue
            if entry is None or (was and not was.endswith(digest(entry.text))):
                if was != digest(old.text):  # a mere copy of the old source is no loss
                    self.outdated.append(old)
            elif was or source.is_bilingual or old.text != entry.text:
                self.kept[key] = old
        self.outdated = [
            old
            for old in self.outdated
            if not source.has_keys or source.owner_of(old.key) not in self.kept
        ]


def _by_key(source: Document, document: Document, record: Mapping[str, str]) -> dict[str, Entry]:
    translations = document.translations()
    if source.has_keys or not translations:
        return {entry.key: entry for entry in translations}
    for keys in (list(record), [entry.key for entry in source.entries]):
        if len(keys) == len(translations):
            return dict(zip(keys, translations, strict=True))
    raise DataError(
        f"{document.name} has {len(translations):,} paragraphs or cues, and its source had "
        f"{len(record or source.entries):,}, so they cannot be paired. Give it the same ones as "
        "the source, or leave out --update to translate it anew."
    )


def record_of(document: Document, written: Sequence[Written | None]) -> dict[str, str]:
    pairs = () if document.is_bilingual else zip(document.entries, written, strict=True)
    return {entry.key: _UNTRANSLATED * (new is None) + digest(entry.text) for entry, new in pairs}


def record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.twinserve")


def read_record(output: Path) -> dict[str, str]:
    if not (path := record_path(output)).exists():
        return {}
    try:
        return {key: value + "" for key, value in json.loads(read_text(path)).items()}
    except (ValueError, AttributeError, TypeError):
        raise DataError(f"{path} is damaged. Restore it, or remove it.") from None
