"""Which files of a folder are translated, which are copied, and where each goes."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.formats import (
    ARCHIVE_SUFFIXES,
    MAX_DOCUMENT_BYTES,
    PROSE_SUFFIXES,
    SUFFIXES,
)
from twinserve_models.files.documents.markup.sites import anchors_linked_in
from twinserve_models.files.documents.naming import (
    LANGUAGE,
    app_sources,
    languages_in,
    path_in,
    platform_pattern,
)
from twinserve_models.files.locales import known_locale

# Beside pages, these are mostly settings and downloads.
_NO_SOURCES_IN_A_SITE = (".json", ".yaml", ".yml", ".xml", ".properties", *ARCHIVE_SUFFIXES)
_NAMED = re.compile(r"(|.*[._-])([a-z]{2})(?:[-_][A-Z]\w{1,3})?(\.\w+)")  # en.json, devise.en.yml
_LITTER = re.compile(r"\.git|\.DS_Store|__pycache__|~\$.*|\..*\.(?:twinserve|lock)|\.twinserve-.*")
_BUILT = ("node_modules", "_site")
_HIDDEN_SETTINGS = re.compile(r"\.(?:pages|nojekyll|(?:authors|meta|nav|pages)\.ya?ml)")


@dataclass
class Folder:
    work: list[tuple[Path, Path]] = field(default_factory=list)  # sources and their patterns
    copied: list[Path] = field(default_factory=list)  # what its pages need beside them
    skipped: list[Path] = field(default_factory=list)

    def linked_anchors(self) -> set[str]:
        pages = (path for path, _ in self.work if path.suffix.lower() in PROSE_SUFFIXES)
        small = (path for path in pages if path.stat().st_size <= MAX_DOCUMENT_BYTES)
        readable = (path for path in small if os.access(path, os.R_OK))
        return anchors_linked_in(path.read_text("utf-8", "replace") for path in readable)


def files_in(
    folder: Path, out: Path | None, source: str, targets: Sequence[str], spared: Collection[Path]
) -> Folder:
    """Translations that it holds are no sources, and nor are the run's own `spared` files."""
    places = {path_in(str(out), tag).resolve() for tag in [*targets, *languages_in(str(out))]}
    files, skipped = _walk(folder, places | {path.resolve() for path in spared})
    own = "en" if source == "auto" else source[:2]
    of_app = app_sources(files, own)
    # Most .properties are settings.
    found = [
        path
        for path in files
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
        if path in of_app or path.suffix not in (".txt", ".properties")
    ]
    if out is None and of_app:  # each platform has its own place for translations
        rest = (path for path in found if not platform_pattern(path))
        return Folder(sorted(of_app.items()), skipped=[*skipped, *rest])
    if not found:
        raise DataError(f"{folder} has no documents or locale files. Name a file.")
    pages = {path for path in found if path.suffix.lower() in PROSE_SUFFIXES}
    is_site = any(page.stem.upper() != "README" for page in pages)
    # The languages stand side by side, and each file's name says which it is.
    is_mixed = not is_site and any(_language_of(path) == own for path in set(found) - pages)
    if not is_mixed and LANGUAGE not in str(out):
        raise InputError(f"A folder's translations need a place, as in -o '{folder}/{LANGUAGE}'.")
    has_catalogues = len(found) > len(pages)
    plan, documents = Folder(skipped=skipped), set(found)
    rivals: dict[Path, list[Path]] = defaultdict(list)
    for path in files:
        if is_site and path in pages and _is_translation_of(pages, path, own):
            plan.skipped.append(path)
        elif is_site and (path not in documents or path.suffix.lower() in _NO_SOURCES_IN_A_SITE):
            plan.copied.append(path)
        elif path not in documents or (path in pages and has_catalogues and not is_site):
            plan.skipped.append(path)
        elif not is_mixed or _language_of(path) == own:
            name = _NAMED.sub(rf"\1{LANGUAGE}\3", path.name) if is_mixed else path.name
            inside = path.relative_to(folder).with_name(re.sub(r"\.pot$", ".po", name))
            rivals[(out or folder) / inside].append(path)
        elif not _language_of(path):
            plan.skipped.append(path)
    for pattern, paths in rivals.items():
        plan.work.append(
            (chosen := _source_among(paths, own if source == "auto" else source), pattern)
        )
        plan.skipped += [path for path in paths if path != chosen]
    return plan


def _source_among(paths: Sequence[Path], source: str) -> Path:
    """Of files that would have one output, as en.json and en-GB.json would, or a.pot and a.po."""

    def rank(path: Path) -> tuple[bool, bool, bool]:
        named = _NAMED.fullmatch(path.name)
        tag = path.name[named.start(2) : named.start(3)] if named else ""
        is_exact = tag.lower().replace("_", "-") == source.lower().replace("_", "-")
        return not is_exact, len(tag) > 2, path.suffix != ".pot"

    first, *others = sorted(paths, key=rank)
    if others and rank(others[0]) == rank(first):
        raise DataError(
            f"{first} and {others[0]} would have the same translations. Name the source's "
            "language with its region, as in -s en-GB."
        )
    return first


def _walk(folder: Path, passed_over: Collection[Path]) -> tuple[list[Path], list[Path]]:
    """Its files, and what is left out: hidden, built, or a link to a folder or to nothing."""
    files, skipped, waiting = [], [], [folder]
    while waiting:
        if not os.access(inner := waiting.pop(), os.R_OK | os.X_OK):
            skipped.append(inner)
            continue
        for path in inner.iterdir():
            if _LITTER.fullmatch(path.name) or Path(os.path.realpath(path)) in passed_over:
                continue
            if path.name in _BUILT or (
                path.name[0] == "." and not _HIDDEN_SETTINGS.fullmatch(path.name)
            ):
                skipped.append(path)
            elif path.is_file():
                files.append(path)
            else:
                (waiting if path.is_dir() and not path.is_symlink() else skipped).append(path)
    return sorted(files), sorted(skipped)


def _language_of(path: Path) -> str | None:
    named = _NAMED.fullmatch(path.name)
    return named[2] if named and known_locale(named[2]) else None


def _is_translation_of(pages: Collection[Path], page: Path, source: str) -> bool:
    """As about.de.md is of about.md."""
    stem, _, tag = page.stem.rpartition(".")
    is_named = stem and _language_of(Path(f"{tag}.md")) not in (None, source)
    return bool(is_named) and page.with_stem(stem) in pages
