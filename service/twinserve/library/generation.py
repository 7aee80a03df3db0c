"""The methods that generate and score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypedDict, Unpack

from twinserve.library.items import Options, merged, only, prepared
from twinserve.library.models import Models
from twinserve_models.errors import TwinserveError
from twinserve_models.runtime.decoding import Job
from twinserve_models.steering.requests import Generation, GenerationRequest, Score, ScoreRequest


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


class ScoreOptions(TypedDict, total=False):
    """The fields of POST /score, less `text`."""

    attributes: Sequence[str] | None
    tokens: bool


class Generating(Models):
    @property
    def attributes(self) -> tuple[str, ...]:
        """The names that can steer and be scored."""
        return tuple(self._steering.attributes)

    def generate(self, prompt: str = "", **options: Unpack[GenerateOptions]) -> Generation:
        """Continue a prompt. With no attributes, it is the plain model."""
        return only(self.generate_many([(prompt, options)]))

    def score(self, text: str, **options: Unpack[ScoreOptions]) -> Score:
        """A text's attributes and likelihood."""
        return only(self.score_many([(text, options)]))

    def generate_many(
        self,
        prompts: Iterable[str | tuple[str, GenerateOptions]],
        **options: Unpack[GenerateOptions],
    ) -> Iterator[Generation | TwinserveError]:
        """`generate` for each prompt. With a shared seed, it draws as a list sent to /generate."""
        model = self._steering

        def prepare(position: int, prompt: str, own: Options) -> Job:
            fields = merged(GenerateOptions, options, own)
            shares_seed = "seed" not in own and options.get("seed") is not None
            first_index = position * fields.get("n", 1) if shares_seed else 0
            request = GenerationRequest(prompt=prompt, first_index=first_index, **fields)
            return model.prepare_generation(request)

        return self._run(model, prepared(prepare, prompts, trial=""))

    def score_many(
        self, texts: Iterable[str | tuple[str, ScoreOptions]], **options: Unpack[ScoreOptions]
    ) -> Iterator[Score | TwinserveError]:
        """`score` for each text."""
        model = self._steering

        def prepare(_: int, text: str, own: Options) -> Job:
            fields = merged(ScoreOptions, options, own)
            return model.prepare_score(ScoreRequest(text=text, **fields))

        return self._run(model, prepared(prepare, texts, trial="a"))
