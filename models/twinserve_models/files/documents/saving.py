"""A document's translations on disk, and their records. No one's work is replaced unasked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from glob import escape, glob
from pathlib import Path

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.document import Document
from twinserve_models.files.documents.formats import Saved, check_output_name, read_document
from twinserve_models.files.documents.record import Record, digest, read_record, record_path
from twinserve_models.files.documents.results import TranslatedFile
from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.files.output import explained, is_special, replacing

LANGUAGE = "{lang}"

_TAG = r"([a-z]{2,3}(?:[-_][A-Za-z0-9]{2,4}){0,2})"


class OutputFiles:
    """In `pattern`, {lang} stands for a language. No output may be one of the `inputs`."""

    def __init__(self, source: Document, pattern: str, inputs: Sequence[Path] = ()) -> None:
        self._source, self._pattern, self._inputs = source, pattern, inputs
        self._seen: dict[str, tuple[bytes | None, Record]] = {}  # as each was before the work
        self._is_edited: set[str] = set()

    def path(self, language: str) -> Path:
        return Path(self._pattern.replace(LANGUAGE, language))

    def languages(self) -> list[str]:
        """Those that have an output."""
        found = [tag for tag in languages_in(self._pattern) if not self._is_source(self.path(tag))]
        if not found:
            raise InputError(f"Name the targets: '{self._pattern}' does not show them.", "targets")
        return found

    def find(self, language: str, is_target: bool) -> tuple[Saved, Record] | None:
        path = self.path(language)
        if not (is_target or LANGUAGE in self._pattern) or not (content := _content(path)):
            return None
        self._seen[language] = content, read_record(path)
        self._is_edited.add(language)
        return (read_document(path, like=self._source), self._seen[language][1])

    def check_names(self, languages: Sequence[str], may_be_source: bool) -> None:
        paths = list(map(self.path, languages))
        if len(set(paths)) < len(paths):
            example = Path("out", LANGUAGE + paths[0].suffix)
            raise InputError(f"Each target needs a file of its own, as in '{example}'.", "out")
        source = [] if may_be_source and self._source.is_bilingual else [Path(self._source.name)]
        for path in paths:
            check_output_name(Path(self._source.name), path)
            spare_inputs(path, [*source, *self._inputs], "the output")

    def prepare(self, language: str, is_allowed: bool) -> None:
        """Refuses to replace what twinserve did not write, unless that `is_allowed`."""
        path = self.path(language)
        if language not in self._seen:
            self._seen[language] = _content(path), read_record(path)
        if not is_allowed:
            require_untouched(path, "--update to keep it, or --overwrite to replace it")

    def save(self, file: TranslatedFile, record: Record) -> TranslatedFile:
        path, (content, old) = self.path(file.language), self._seen[file.language]
        if _content(path) != content:
            raise DataError(f"{path} has changed meanwhile, so it is left alone. Run this again.")
        if is_new := file.language not in self._is_edited:
            record = replace(record, retired=old.retired)
        is_untouched = old.untouched == _digest(content or b"")
        is_ours = is_new or (is_untouched and set(old.retired) <= set(record.retired))
        record = replace(record, untouched=_digest(file.content) if is_ours else None)
        if file.content != content:
            if set(record.retired) - set(old.retired):  # so that no crash can lose them
                both = dict.fromkeys([*old.retired, *record.retired])
                _write_record(path, replace(old, retired=list(both)))
            with replacing(path) as stream:
                stream.write(file.content)
        if record != old:
            _write_record(path, record)
        return replace(file, path=path)

    def _is_source(self, path: Path) -> bool:
        return path.exists() and path.samefile(self._source.name)


def languages_in(pattern: str) -> list[str]:
    """Those for which a file or a folder of this name exists."""
    pieces = str(Path(pattern)).split(LANGUAGE)
    names = glob("*".join(map(escape, pieces))) if len(pieces) > 1 else []  # noqa: PTH207
    matches = (re.fullmatch(_TAG.join(map(re.escape, pieces)), name) for name in names)
    return sorted({m[1] for m in matches if m and known_locale(re.split("[-_]", m[1])[0])})


def spare_inputs(path: Path, inputs: Iterable[Path], role: str) -> None:
    for each in inputs:
        if path.resolve() == each.resolve() or (
            path.exists() and each.exists() and path.samefile(each)
        ):
            raise DataError(f"{path} is the input {each.name}. Give {role} another name.")


def require_untouched(path: Path, advice: str) -> None:
    if (content := _content(path)) and read_record(path).untouched != _digest(content):
        raise DataError(
            f"{path} exists, and holds text that twinserve did not write. Give {advice}."
        )


def mark_untouched(path: Path) -> None:
    """Records that twinserve has written all of this file."""
    if content := _content(path):
        retired = read_record(path).retired
        _write_record(path, Record(untouched=_digest(content), retired=retired))


def _content(path: Path) -> bytes | None:
    with explained(path):
        content = path.read_bytes() if path.is_file() and not is_special(path) else b""
    return content if content.strip() else None


def _digest(content: bytes) -> str:
    """The same after git has changed the ends of its lines."""
    return digest(content.replace(b"\r\n", b"\n").decode(errors="replace"))


def _write_record(output: Path, record: Record) -> None:
    if not is_special(output):
        with replacing(record_path(output)) as stream:
            stream.write(record.spell())
