"""The method that translates a whole file."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from twinserve.library.items import merged
from twinserve.library.translation import TranslateOptions, Translating
from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.document import Document
from twinserve_models.files.documents.formats import check_output_name, read_document
from twinserve_models.files.documents.results import TranslatedFile
from twinserve_models.files.documents.updates import Earlier, read_record, record_path
from twinserve_models.files.output import claimed, replacing
from twinserve_models.translation.requests import TranslationRequest

LANGUAGE = "{lang}"


class TranslatingFiles(Translating):
    def translate_file(
        self,
        path: str | Path,
        out: str | Path | None = None,
        *,
        update: bool = False,
        encoding: str | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        **options: Any,
    ) -> dict[str, TranslatedFile]:
        """Translate a catalogue, Markdown, HTML or subtitles. Gives a file for each target.

        Each is also saved as `out`, in which {lang} stands for its language. With `update`, what
        those files already have translated is kept. The options are those of `translate`, and
        `glossary` may be the path of a table.
        """
        from twinserve_models.translation.documents import FileTranslation

        if update and out is None:
            raise InputError("update needs out, the files to update.", "update")
        saved = read_document(Path(path), encoding)
        if isinstance(options.get("glossary"), str | Path):
            self = self.with_glossary(options.pop("glossary"))
        request = TranslationRequest("", **merged(TranslateOptions, options, {}))

        def place(language: str) -> Path:
            return Path(str(out).replace(LANGUAGE, language))

        def find_earlier(language: str, is_target: bool) -> Earlier | None:
            is_there = update and (is_target or LANGUAGE in str(out)) and place(language).is_file()
            return _earlier(saved.document, place(language), is_target) if is_there else None

        model = self._translator
        work = FileTranslation(model, saved, request, self._glossary, find_earlier)

        def results() -> Iterator[Any]:
            for done, result in enumerate(self._run(model, work.jobs()), 1):
                on_progress(done, len(work))
                yield result

        if out is None:
            return {file.language: file for file in work.finish(results())}
        outputs = list(map(place, work.targets))
        _check_outputs(outputs, Path(path), may_be_source=update and saved.document.is_bilingual)
        with ExitStack() as stack:
            for output in outputs:
                stack.enter_context(claimed(output))
            files = zip(work.finish(results()), outputs, strict=True)
            return {file.language: _save(file, output) for file, output in files}


def _earlier(source: Document, output: Path, is_target: bool) -> Earlier | None:
    try:
        return Earlier(source, read_document(output, like=source).document, read_record(output))
    except DataError:
        if is_target:
            raise
        return None  # it would only have been a further source


def _check_outputs(outputs: Sequence[Path], source: Path, may_be_source: bool) -> None:
    if len(set(outputs)) < len(outputs):
        example = Path("out", LANGUAGE + outputs[0].suffix)
        raise InputError(f"Each target needs a file of its own, as in '{example}'.", "out")
    for output in outputs:
        check_output_name(source, output)
        if output.exists() and output.samefile(source) and not may_be_source:
            raise DataError(f"{output} is the input. Give the output another name.")


def _save(file: TranslatedFile, path: Path) -> TranslatedFile:
    with replacing(path) as stream:
        stream.write(file.content)
    if file.record and path.is_file() and not path.match("/dev/*"):
        with replacing(record_path(path)) as stream:
            stream.write(json.dumps(file.record, indent=0).encode() + b"\n")
    return replace(file, path=path)
