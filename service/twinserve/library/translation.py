"""The methods that translate."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict, Unpack

from twinserve.library.items import Options, merged, only, prepared
from twinserve.library.models import Models
from twinserve_models.errors import InputError, TwinserveError
from twinserve_models.kermit.requests import Decoding, TranslationRequest, TranslationResult
from twinserve_models.runtime.decoding import Job


class TranslateOptions(TypedDict, total=False):
    """The fields of POST /translate, less `text`."""

    source: str
    targets: Sequence[str] | None
    glossary: Mapping[str, Mapping[str, str]]
    keep: Sequence[str]
    known: Mapping[str, str]
    partial: Mapping[str, str]
    decoding: Decoding
    beams: int
    temperature: float
    seed: int | None
    n: int
    trace: bool


class Translating(Models):
    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages, each of which translates into all the others."""
        return tuple(self._translator.languages)

    def translate(self, text: str, **options: Unpack[TranslateOptions]) -> TranslationResult:
        """Translate a text of any number of sentences into all targets at once."""
        return only(self.translate_many([(text, options)]))

    def translate_many(
        self,
        texts: Iterable[str | tuple[str, TranslateOptions]],
        **options: Unpack[TranslateOptions],
    ) -> Iterator[TranslationResult | TwinserveError]:
        """`translate` for each text."""
        model = self._translator
        for name in {"known", "partial"} & set(options):
            raise InputError(f"{name} belongs to one text: give (text, {{{name!r}: …}}).", name)

        def prepare(_: int, text: str, own: Options) -> Job:
            fields = merged(TranslateOptions, options, own)
            return model.prepare_translation(TranslationRequest(text=text, **fields))

        return self._run(model, prepared(prepare, texts, trial=""))
