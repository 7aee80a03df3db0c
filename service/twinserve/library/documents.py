"""The method that translates, updates or checks a whole file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from twinserve.library.items import merged
from twinserve.library.models import listed
from twinserve.library.translation import TranslateOptions, Translating
from twinserve_models.errors import InputError
from twinserve_models.files.documents.formats import read_document
from twinserve_models.files.documents.markup.sites import place_in_site
from twinserve_models.files.documents.results import TranslatedFile
from twinserve_models.files.documents.saving import output_files
from twinserve_models.files.output import claimed
from twinserve_models.translation.documents import FileTranslation, Translator
from twinserve_models.translation.file_addresses import RelatedFiles
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.requests import TranslationRequest


class TranslatingFiles(Translating):
    def translate_file(
        self,
        path: str | Path,
        out: str | Path | None = None,
        *,
        update: bool = False,
        overwrite: bool = False,
        check: bool = False,
        memory: str | Path | Iterable[str | Path] = (),
        skip_keys: str | Iterable[str] = (),
        linked: Collection[str] = (),
        related: RelatedFiles | None = None,
        encoding: str | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        **options: Any,
    ) -> dict[str, TranslatedFile]:
        """Translate a catalogue, a page, subtitles or an Office file. Gives a file for each target.

        Each is also saved as `out`, in which {lang} stands for its language. One that holds
        people's work needs `update`, which edits it in place, or `overwrite`. With `check`, nothing
        is written, and the findings say what is missing, stale or broken. The other options are
        those of `translate`, and `glossary` may be the path of a table. `linked` has the anchors
        that other pages link to, which the headings of this one then keep. An output that does not
        yet say du or Sie follows those of `related`.
        """
        for name, is_set in (("update", update), ("check", check)):
            if is_set and out is None:
                raise InputError(f"{name} needs out, the files to {name}.", name)
            if is_set and overwrite:
                raise InputError(f"Give {name} or overwrite, not both.", "overwrite")
        saved = read_document(Path(path), encoding)
        place_in_site(saved.document, Path(path), linked)
        saved.document.skip([skip_keys] if isinstance(skip_keys, str) else list(skip_keys))
        if isinstance(options.get("glossary"), str | Path):
            self = self.with_glossary(options.pop("glossary"))
        own = list(listed(memory))
        reviewed = Memory([*own, *self._memory.paths]) if own else self._memory
        files = None
        if out is not None:
            files = output_files(saved.document, str(out), [*self._inputs, *reviewed.paths])
        request = TranslationRequest("", **merged(TranslateOptions, options, {}))
        if files and check and not request.targets:
            request = replace(request, targets=files.languages())
        find = files.find if files and (update or check) else lambda language, is_target: None

        def load() -> Translator:
            return self._translator.with_memory(reviewed.load())

        work = FileTranslation(load, saved, request, self._glossary, reviewed, find, check, related)

        def results() -> Iterator[Any]:
            jobs = self._run(self._translator, work.jobs()) if (total := work.plan()) else ()
            for done, result in enumerate(jobs, 1):
                on_progress(done, total)
                yield result

        if files is None:
            return {file.language: file for file in work.finish(results())}
        files.check_names(work.targets, may_be_source=update or check)
        if check:
            return {file.language: files.checked(file) for file in work.check()}
        work.plan()  # so that a bad option is named before any folder is made
        with ExitStack() as stack:
            for output in dict.fromkeys(map(files.path, work.targets)):
                stack.enter_context(claimed(output))
            for language in work.targets:
                files.prepare(language, is_allowed=update or overwrite)
            done = work.finish(results())
            return {file.language: files.save(file, work.records[file.language]) for file in done}
