"""Which files of a folder are translated, and where each goes."""

import re
from collections.abc import Sequence
from pathlib import Path

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.formats import PROSE_SUFFIXES, SUFFIXES
from twinserve_models.files.documents.saving import LANGUAGE, languages_in
from twinserve_models.files.inline.plurals import known_locale

_SETTINGS_TOO = (".json", ".yaml", ".yml", ".xml")  # beside pages, these are mostly settings
_NAMED = re.compile(r"(|.*[._-])([a-z]{2})(?:[-_][A-Z]\w{1,3})?(\.\w+)")  # en.json, devise.en.yml


def files_in(
    folder: Path, out: Path | None, source: str, targets: Sequence[str]
) -> list[tuple[Path, Path]]:
    """Each source with the pattern of its outputs. Translations that it holds are no sources."""
    places = {
        Path(str(out).replace(LANGUAGE, tag)).resolve()
        for tag in [*targets, *languages_in(str(out))]
    }
    places -= {folder.resolve(), *folder.resolve().parents}
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and path.suffix != ".txt" and path.is_file()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        if places.isdisjoint(path.resolve().parents)
    ]
    pages = [path for path in found if path.suffix.lower() in PROSE_SUFFIXES]
    has_pages = any(page.stem.upper() != "README" for page in pages)
    catalogues = [
        p for p in found if p not in pages and not (has_pages and p.suffix in _SETTINGS_TOO)
    ]
    if not found:
        raise DataError(f"{folder} has no documents or locale files. Name a file.")
    own = "en" if source == "auto" else source[:2]
    is_mixed = not has_pages and any(_language_of(path) == own for path in catalogues)
    if is_mixed:  # the languages stand side by side, and each file's name says which it is
        catalogues = [path for path in catalogues if _language_of(path) == own]
    elif LANGUAGE not in str(out):
        raise InputError(f"A folder's translations need a place, as in -o '{folder}/{LANGUAGE}'.")
    work = []
    for path in sorted(
        catalogues if is_mixed or (catalogues and not has_pages) else pages + catalogues
    ):
        name = _NAMED.sub(rf"\1{LANGUAGE}\3", path.name) if is_mixed else path.name
        inside = path.relative_to(folder).with_name(re.sub(r"\.pot$", ".po", name))
        work.append((path, (out or folder) / inside))
    return work


def _language_of(path: Path) -> str | None:
    named = _NAMED.fullmatch(path.name)
    return named[2] if named and known_locale(named[2]) else None
