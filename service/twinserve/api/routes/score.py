"""POST /score: a text's attributes and likelihood."""

from functools import partial
from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.options import given_options, with_options
from twinserve.api.replies import Reply, optional, sign
from twinserve.api.validation import Body
from twinserve.service import STEERING
from twinserve_models.steering.requests import Score, ScoreRequest
from twinserve_models.steering.windows import Windows

router = APIRouter(route_class=ModelRoute, tags=["steering"])


@with_options(ScoreRequest)
class ScoreBody(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"text": "The food is awful but the service is nice", "tokens": True}]
        }
    )

    text: str | Annotated[list[str], Field(min_length=1)] = Field(
        description="A text, or a list of them."
    )


class TokenScore(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    text: str
    logprob: float
    attributes: dict[str, float] = Field(description="Of the text up to and with this token.")


class TextScore(BaseModel):
    attributes: dict[str, float] = Field(description="Probabilities, from 0 to 1.")
    logprob: float = Field(description="The sum over the tokens, in nats.")
    perplexity: float
    token_count: int
    tokens: list[TokenScore] | None = optional("Present if asked for.")


class ScoreReply(Reply):
    results: list[TextScore]


@router.post("/score")
async def score(body: ScoreBody, call: AdmittedCall) -> ScoreReply:
    """Score each text under the attribute heads and the language model."""
    texts = [body.text] if isinstance(body.text, str) else body.text
    call.check_texts(texts, "text")
    model = call.models.steering
    options = given_options(body, ScoreRequest)
    requests = [ScoreRequest(text, **options, caller=call.key) for text in texts]
    prepared = await call.prepare_list(partial(Windows, model), requests, "text")
    scores = iter(await call.run(STEERING, [job for text in prepared for job in text.jobs]))
    results = [_present(text.join(list(islice(scores, len(text.jobs))))) for text in prepared]
    return ScoreReply(**sign(call.id, model), results=results)


def _present(score: Score) -> TextScore:
    return TextScore(
        attributes=dict(score.attributes),
        logprob=score.logprob,
        perplexity=score.perplexity,
        token_count=score.token_count,
        tokens=[TokenScore.model_validate(t) for t in score.tokens] or None,
    )
