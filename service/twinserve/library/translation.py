"""The methods that translate, and that score translations."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from twinserve.library.items import Options, merged, only, prepared
from twinserve.library.models import Models
from twinserve.library.options import options_dict, takes, takes_many
from twinserve_models.errors import InputError, TwinserveError
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.requests import (
    TranslationRequest,
    TranslationResult,
    TranslationScore,
    TranslationScoreRequest,
)

if TYPE_CHECKING:
    from twinserve_models.translation.protection.glossary import Termbase
    from twinserve_models.translation.protection.glossary_table import GlossaryRows

    TranslateOptions = dict[str, Any]
else:
    TranslateOptions = options_dict("TranslateOptions", TranslationRequest)


class Translating(Models):
    _glossary: "GlossaryRows" = ()
    _termbase: "Termbase | None" = None
    _memory = Memory()
    _inputs: tuple[Path, ...] = ()  # the files that it has been given, which no output may replace

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that some translator reads or writes."""
        return tuple(self._translator.languages)

    def with_glossary(self, path: str | Path, encoding: str | None = None) -> Self:
        """The same models, which also keep to a table that has a column for each language."""
        from twinserve_models.translation.protection.glossary import Termbase
        from twinserve_models.translation.protection.glossary_table import read_glossary

        rows = [*self._glossary, *read_glossary(Path(path), self.languages, encoding)]
        models = copy.copy(self)
        models._glossary, models._termbase = rows, Termbase(rows)
        models._inputs = (*self._inputs, Path(path))
        return models

    def with_memory(self, *paths: str | Path) -> Self:
        """The same models, which first look in these reviewed translations. Earlier ones win."""
        models = copy.copy(self)
        models._memory = Memory([*self._memory.paths, *paths])
        models._inputs = (*self._inputs, *map(Path, paths))
        return models

    @takes(TranslationRequest)
    def translate(self, text: str, **options: Any) -> TranslationResult:
        """Translate a text of any number of sentences into all targets at once."""
        return only(self.translate_many([(text, options)]))

    @takes_many(TranslationRequest)
    def translate_many(
        self, texts: Iterable[str | tuple[str, Options]], **options: Any
    ) -> Iterator[TranslationResult | TwinserveError]:
        """`translate` for each text."""
        model, remembering = self._translator, self._translator.with_memory(self._memory.load())
        for name in {"known", "partial"} & set(options):
            raise InputError(f"{name} belongs to one text: give (text, {{{name!r}: …}}).", name)

        def prepare(_: int, text: str, own: Options) -> Job:
            request = TranslationRequest(text, **merged(TranslateOptions, options, own))
            if not isinstance(request.glossary, Mapping):
                raise InputError("For a glossary in a file, use with_glossary(path).", "glossary")
            return remembering.prepare_translation(request, self._termbase)

        return self._run(model, prepared(prepare, texts, trial=""))

    def score_translations(
        self, text: str, translations: Mapping[str, str], *, source: str = "auto"
    ) -> dict[str, TranslationScore]:
        """How well each candidate, by its language, translates `text`, and what checks it fails."""
        return only(self.score_translations_many([(text, translations)], source=source))

    def score_translations_many(
        self, pairs: Iterable[tuple[str, Mapping[str, str]]], *, source: str = "auto"
    ) -> Iterator[dict[str, TranslationScore] | TwinserveError]:
        """`score_translations` for each text and its candidates."""
        model = self._translator
        self.translate("", source=source)  # an unknown language would be every pair's fault

        def prepare(text: str, translations: Mapping[str, str]) -> Job | TwinserveError:
            request = TranslationScoreRequest(text=text, source=source, translations=translations)
            try:
                return model.prepare_score(request)
            except InputError as error:
                return error

        return self._run(model, (prepare(*pair) for pair in pairs))
