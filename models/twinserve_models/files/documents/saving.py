"""A document's translations on disk, and their records. No one's work is replaced unasked."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.catalogues.string_catalog import StringCatalog
from twinserve_models.files.documents.document import Document
from twinserve_models.files.documents.formats import Saved, check_output_name, read_document
from twinserve_models.files.documents.naming import LANGUAGE, falls_back, languages_in, path_in
from twinserve_models.files.documents.results import Finding, TranslatedFile
from twinserve_models.files.documents.updates.record import (
    Record,
    deletion_finding,
    digest,
    read_record,
    record_path,
    set_aside,
)
from twinserve_models.files.output import explained, is_special, replacing


class OutputFiles:
    """In `pattern`, {lang} stands for a language. No output may be one of the `inputs`."""

    def __init__(self, source: Document, pattern: str, inputs: Sequence[Path] = ()) -> None:
        self._source, self._pattern, self._inputs = source, pattern, inputs
        self._contents: dict[Path, bytes | None] = {}  # as each was before the work
        self._records: dict[str, Record] = {}
        self._edited: dict[str, Saved] = {}

    def path(self, language: str) -> Path:
        return path_in(self._pattern, language)

    def languages(self) -> list[str]:
        """Those that have an output."""
        found = [tag for tag in languages_in(self._pattern) if not self._is_source(self.path(tag))]
        if not found:
            raise InputError(f"Name the targets: '{self._pattern}' does not show them.", "targets")
        return found

    def find(self, language: str, is_target: bool) -> tuple[Saved, Record] | None:
        path = self.path(language)
        if not (is_target or LANGUAGE in self._pattern) or not _content(path):
            return None
        _, record = self._as_it_was(language)
        self._edited[language] = read_document(path, like=self._source)
        return self._edited[language], record

    def checked(self, file: TranslatedFile) -> TranslatedFile:
        """A region's file needs only what differs, if its program looks in a wider one next."""
        path, findings = self.path(file.language), file.findings
        if path.exists() and falls_back(self._pattern, file.language, self._source.source or "en"):
            findings = [finding for finding in findings if finding.kind != "missing"]
        return replace(file, path=path, findings=findings)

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
        self._as_it_was(language)
        if not is_allowed:
            require_untouched(
                self.path(language), "--update to keep it, or --overwrite to replace it"
            )

    def save(self, file: TranslatedFile, record: Record) -> TranslatedFile:
        path, (content, old) = self.path(file.language), self._as_it_was(file.language)
        recorded = self._recorded_as(file.language)
        if _content(path) != content:
            raise DataError(f"{path} has changed meanwhile, so it is left alone. Run this again.")
        if is_new := file.language not in self._edited:
            deleted = list(set_aside(old.entries))
            record = replace(record, retired=list(dict.fromkeys([*old.retired, *deleted])))
            if deleted and not content:
                file = replace(file, findings=[*file.findings, deletion_finding(len(deleted))])
        is_untouched = old.untouched == _digest(content or b"")
        is_ours = is_new or (is_untouched and set(old.retired) <= set(record.retired))
        record = replace(record, untouched=_digest(file.content) if is_ours else None)
        if file.content != content:
            if set(record.retired) - set(old.retired):  # so that no crash can lose them
                both = dict.fromkeys([*old.retired, *record.retired])
                _write_record(recorded, replace(old, retired=list(both)))
            if content and not is_new and self._edited[file.language].needs_copy:
                file = replace(file, findings=[*file.findings, _keep_copy(path, content)])
            with replacing(path) as stream:
                stream.write(file.content)
            self._contents[path] = _content(path)
        if record != old:
            _write_record(recorded, record)
        return replace(file, path=path)

    def _as_it_was(self, language: str) -> tuple[bytes | None, Record]:
        if (path := self.path(language)) not in self._contents:
            self._contents[path] = _content(path)
        if language not in self._records:
            self._records[language] = read_record(self._recorded_as(language))
        return self._contents[path], self._records[language]

    def _recorded_as(self, language: str) -> Path:
        return self.path(language)

    def _is_source(self, path: Path) -> bool:
        return path.exists() and path.samefile(self._source.name)


class SharedFile(OutputFiles):
    """A string catalog, which is updated in place or copied whole. Each language has a record."""

    def languages(self) -> list[str]:
        assert isinstance(self._source, StringCatalog)
        if not self._source.languages:
            raise InputError(f"Name the targets: {self._source.name} has none yet.", "targets")
        return self._source.languages

    def find(self, language: str, is_target: bool) -> tuple[Saved, Record] | None:
        self._edited[language] = Saved(self._source, b"")
        return self._edited[language], self._as_it_was(language)[1]

    def check_names(self, languages: Sequence[str], may_be_source: bool) -> None:
        if LANGUAGE in self._pattern or may_be_source != self._is_source(Path(self._pattern)):
            raise InputError(
                f"{self._source.name} holds all its languages. Give --update or --check with no "
                "other output, or else name one copy of it with -o.",
                "out",
            )
        super().check_names(languages[:1], may_be_source)

    def save(self, file: TranslatedFile, record: Record) -> TranslatedFile:
        saved = super().save(file, record)
        if not self._edited:
            mark_untouched(Path(self._pattern))
        return saved

    def _recorded_as(self, language: str) -> Path:
        path = Path(self._pattern)
        return path if is_special(path) else path.with_suffix(f".{language}{path.suffix}")


def output_files(source: Document, pattern: str, inputs: Sequence[Path]) -> OutputFiles:
    return (SharedFile if isinstance(source, StringCatalog) else OutputFiles)(
        source, pattern, inputs
    )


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


def _keep_copy(path: Path, content: bytes) -> Finding:
    copy = path.with_name(f"{path.name}.{_digest(content)[:6]}.bak")
    with replacing(copy) as stream:
        stream.write(content)
    message = "it has the source's new layout and numbers, with its own texts. Other edits are in"
    return Finding("update", f"{message} {copy.name}")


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
