"""Running scoring jobs, for the native and the OpenAI route alike."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from twinserve.api.call import Call
from twinserve.service import STEERING
from twinserve_models.steering.requests import Score, ScoreRequest
from twinserve_models.steering.scoring import Scoring


async def score_texts(call: Call, texts: Sequence[str], param: str, **options: Any) -> list[Score]:
    call.check_texts(texts, param)
    requests = [ScoreRequest(text, **options, caller=call.key) for text in texts]
    prepared = await call.prepare_list(partial(Scoring, call.models.steering), requests, param)
    scores = iter(await call.run(STEERING, [job for text in prepared for job in text.jobs]))
    return [text.join(list(islice(scores, len(text.jobs)))) for text in prepared]
