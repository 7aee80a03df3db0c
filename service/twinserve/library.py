"""The models in the caller's own process, with the fields and results of the REST API."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack

from twinserve.engine.in_order import run_in_order
from twinserve_models.errors import InputError, TwinserveError
from twinserve_models.kermit.requests import Decoding, TranslationRequest, TranslationResult
from twinserve_models.runtime.decoding import Decoder, Job
from twinserve_models.steering.requests import Generation, GenerationRequest, Score, ScoreRequest

if TYPE_CHECKING:
    from twinserve_models.kermit.translator import Translator
    from twinserve_models.steering.model import SteeredModel

_Result = TypeVar("_Result")
_Options = Mapping[str, Any]


class GenerateOptions(TypedDict, total=False):
    """The fields of POST /generate, less `prompt` and `stream`."""

    attributes: Sequence[str] | Mapping[str, float]
    max_tokens: int
    min_tokens: int
    max_sentences: int | None
    stop: str | Sequence[str]
    n: int
    seed: int | None
    preset: Literal["paper"] | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    repetition_penalty: float | None
    presence_penalty: float | None
    no_repeat_ngram: int | None
    attribute_weight: float | None
    attribute_top_p: float | None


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


class ScoreOptions(TypedDict, total=False):
    """The fields of POST /score, less `text`."""

    attributes: Sequence[str] | None
    tokens: bool


class Twinserve:
    """Generates, translates and scores with no server. Each model loads when it is first used.

    The arguments are the flags of `twinserve serve`. A method for one text raises InputError for
    a bad one. A `_many` method batches its texts and yields their results in order, with the error
    in the place of a text that failed. An item of it may be a pair of a text and its own options.
    Use an instance from one thread at a time.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        revision: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        heads: Iterable[str | Path] = (),
        translator: str | Path | None = None,
    ) -> None:
        from twinserve_models.runtime.devices import resolve_device

        self._model = None if model is None else str(model)
        self._revision = revision
        self._device = resolve_device(device)
        self._precision = precision
        self._heads = [Path(heads)] if isinstance(heads, str | Path) else list(map(Path, heads))
        self._translator_folder = translator
        self._idle_decoders: dict[object, Decoder[Any]] = {}

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names that can steer and be scored."""
        return tuple(self._steering.attributes)

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages, each of which translates into all the others."""
        return tuple(self._translator.languages)

    def generate(self, prompt: str = "", **options: Unpack[GenerateOptions]) -> Generation:
        """Continue a prompt. With no attributes, it is the plain model."""
        return _only(self.generate_many([(prompt, options)]))

    def translate(self, text: str, **options: Unpack[TranslateOptions]) -> TranslationResult:
        """Translate a text of any number of sentences into all targets at once."""
        return _only(self.translate_many([(text, options)]))

    def score(self, text: str, **options: Unpack[ScoreOptions]) -> Score:
        """A text's attributes and likelihood."""
        return _only(self.score_many([(text, options)]))

    def generate_many(
        self,
        prompts: Iterable[str | tuple[str, GenerateOptions]],
        **options: Unpack[GenerateOptions],
    ) -> Iterator[Generation | TwinserveError]:
        """`generate` for each prompt. With a shared seed, it draws as a list sent to /generate."""
        model = self._steering

        def prepare(position: int, prompt: str, own: _Options) -> Job:
            fields = _merged(GenerateOptions, options, own)
            shares_seed = "seed" not in own and options.get("seed") is not None
            first_index = position * fields.get("n", 1) if shares_seed else 0
            request = GenerationRequest(prompt=prompt, first_index=first_index, **fields)
            return model.prepare_generation(request)

        return self._run(model, _jobs(prepare, prompts, trial=""))

    def translate_many(
        self,
        texts: Iterable[str | tuple[str, TranslateOptions]],
        **options: Unpack[TranslateOptions],
    ) -> Iterator[TranslationResult | TwinserveError]:
        """`translate` for each text."""
        model = self._translator
        for name in {"known", "partial"} & set(options):
            raise InputError(f"{name} belongs to one text: give (text, {{{name!r}: …}}).", name)

        def prepare(_: int, text: str, own: _Options) -> Job:
            fields = _merged(TranslateOptions, options, own)
            return model.prepare_translation(TranslationRequest(text=text, **fields))

        return self._run(model, _jobs(prepare, texts, trial=""))

    def score_many(
        self, texts: Iterable[str | tuple[str, ScoreOptions]], **options: Unpack[ScoreOptions]
    ) -> Iterator[Score | TwinserveError]:
        """`score` for each text."""
        model = self._steering

        def prepare(_: int, text: str, own: _Options) -> Job:
            fields = _merged(ScoreOptions, options, own)
            return model.prepare_score(ScoreRequest(text=text, **fields))

        return self._run(model, _jobs(prepare, texts, trial="a"))

    def _run(
        self, model: "SteeredModel | Translator", jobs: Iterator[Job | TwinserveError]
    ) -> Iterator[Any]:
        # A decoder is costly to make on a GPU. One that is in use, or left midway, is not reused.
        decoder = self._idle_decoders.pop(model, None) or model.decoder()
        yield from run_in_order(decoder, jobs)
        self._idle_decoders[model] = decoder

    @cached_property
    def _steering(self) -> "SteeredModel":
        from twinserve_models.steering.model import SteeredModel

        return SteeredModel.load(
            self._model,
            revision=self._revision,
            device=self._device,
            precision=self._precision,
            heads=self._heads,
        )

    @cached_property
    def _translator(self) -> "Translator":
        from twinserve_models.kermit.translator import Translator

        return Translator.load(
            self._translator_folder, device=self._device, precision=self._precision
        )


def _jobs(
    prepare: Callable[[int, str, _Options], Job],
    items: Iterable[str | tuple[str, _Options]],
    trial: str,
) -> Iterator[Job | TwinserveError]:
    if isinstance(items, str):
        raise TypeError("A _many method takes a list of texts, not one text.")
    # A fault in the shared options is raised here, or it would be every item's.
    prepare(0, trial, {})

    def attempt(position: int, item: str | tuple[str, _Options]) -> Job | TwinserveError:
        text, own = item if isinstance(item, tuple) else (item, {})
        if not isinstance(text, str):
            hint = " The _many methods take lists." if isinstance(text, list) else ""
            return InputError(f"A text is a string, not {type(text).__name__}.{hint}", "text")
        try:
            return prepare(position, text, own)
        except InputError as error:
            return error

    return (attempt(position, item) for position, item in enumerate(items))


def _merged(known: type, shared: _Options, own: _Options) -> dict[str, Any]:
    fields = {**shared, **own}
    for name, value in fields.items():
        if name not in known.__annotations__:
            raise TypeError(f"Unknown option {name!r}: use {', '.join(known.__annotations__)}.")
        # A string is a sequence too, and would be read letter by letter.
        if name == "keep" and isinstance(value, str):
            fields[name] = [value]
    return fields


def _only(results: Iterator[_Result | TwinserveError]) -> _Result:
    [result] = results
    if isinstance(result, TwinserveError):
        raise result
    return result
