"""The methods that generate and score."""

from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import TYPE_CHECKING, Any

from twinserve.library.items import Options, merged, only, prepared
from twinserve.library.models import Models
from twinserve.library.options import options_dict, takes, takes_many
from twinserve_models.errors import TwinserveError
from twinserve_models.runtime.decoding import Job
from twinserve_models.steering.requests import (
    TOXIC,
    Generation,
    GenerationRequest,
    Score,
    ScoreRequest,
    generation_request,
)

if TYPE_CHECKING:
    from twinserve_models.steering.scoring import Scoring

    GenerateOptions = dict[str, Any]
    ScoreOptions = dict[str, Any]
else:
    GenerateOptions = options_dict("GenerateOptions", GenerationRequest)
    ScoreOptions = options_dict("ScoreOptions", ScoreRequest)


class Generating(Models):
    @property
    def attributes(self) -> tuple[str, ...]:
        """The names that can steer and be scored."""
        return tuple(self._steering.attributes)

    @property
    def labels(self) -> tuple[str, ...]:
        """The attributes to label texts by. A `toxic` with no rival is only for steering away."""
        groups = (head.labels for heads in self._steering.head_sets for head in heads.heads)
        return tuple(label for group in groups if group != [TOXIC] for label in group)

    @takes(GenerationRequest)
    def generate(self, prompt: str = "", **options: Any) -> Generation:
        """Continue a prompt, or reply to `messages`. With no attributes, it is the plain model."""
        return only(self.generate_many([(prompt, options)]))

    @takes(ScoreRequest)
    def score(self, text: str, **options: Any) -> Score:
        """A text's attributes and likelihood."""
        return only(self.score_many([(text, options)]))

    @takes_many(GenerationRequest)
    def generate_many(
        self, prompts: Iterable[str | tuple[str, Options]], **options: Any
    ) -> Iterator[Generation | TwinserveError]:
        """`generate` for each prompt. With a shared seed, it draws as a list sent to /generate."""
        model = self._steering

        def prepare(position: int, prompt: str, own: Options) -> Job:
            fields = merged(GenerateOptions, options, own)
            shares_seed = "seed" not in own and options.get("seed") is not None
            first_index = position * fields.get("n", 1) if shares_seed else 0
            request = generation_request(prompt, first_index=first_index, streamed=False, **fields)
            return model.prepare_generation(request)

        return self._run(model, prepared(prepare, prompts, trial=""))

    @takes_many(ScoreRequest)
    def score_many(
        self, texts: Iterable[str | tuple[str, Options]], **options: Any
    ) -> Iterator[Score | TwinserveError]:
        """`score` for each text."""
        from twinserve_models.steering.scoring import Scoring

        model = self._steering

        def prepare(_: int, text: str, own: Options) -> Scoring:
            return Scoring(
                model.job_factory, ScoreRequest(text, **merged(ScoreOptions, options, own))
            )

        ahead, behind = tee(prepared(prepare, texts, trial="a"))
        jobs = (job for text in ahead if isinstance(text, Scoring) for job in text.jobs)
        return _joined(behind, self._run(model, jobs))


def _joined(
    texts: Iterable["Scoring | TwinserveError"], results: Iterator[Any]
) -> Iterator[Score | TwinserveError]:
    for text in texts:
        if isinstance(text, TwinserveError):
            yield text
            continue
        scores = list(islice(results, len(text.jobs)))
        errors = [score for score in scores if isinstance(score, TwinserveError)]
        yield errors[0] if errors else text.join(iter(scores))
    yield from results  # there are none left, but the run has to end to free its decoder
