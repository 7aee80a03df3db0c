"""Running scoring jobs, for the native and the OpenAI route alike."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from twinserve.api.call import Call
from twinserve.service import STEERING
from twinserve_models.steering.jobs import JobFactory, ScoreJob
from twinserve_models.steering.requests import Score, ScoreRequest

ResultT = TypeVar("ResultT", covariant=True)


class Plan(Protocol[ResultT]):
    jobs: list[ScoreJob]
    cost: int

    def __init__(self, factory: JobFactory, request: ScoreRequest) -> None: ...

    def join(self, scores: Iterator[Score]) -> ResultT: ...


async def score_texts(
    call: Call, plan: type[Plan[ResultT]], texts: Sequence[str], param: str, **options: Any
) -> list[ResultT]:
    call.check_texts(texts, param)
    requests = [ScoreRequest(text, **options, caller=call.key) for text in texts]
    prepared = await call.prepare_list(
        partial(plan, call.models.steering.job_factory), requests, param
    )
    scores = iter(await call.run(STEERING, [job for text in prepared for job in text.jobs]))
    return [text.join(scores) for text in prepared]
