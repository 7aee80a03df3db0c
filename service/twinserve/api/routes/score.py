"""POST /score: a text's attributes and likelihood."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.options import given_options, with_options
from twinserve.api.replies import Reply, optional, sign
from twinserve.api.scoring import score_texts
from twinserve.api.validation import Body
from twinserve_models.steering.requests import Score, ScoreRequest
from twinserve_models.steering.scoring import Scoring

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


class WordScore(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    text: str
    start: int = Field(description="In Unicode code points of the text.")
    end: int
    attributes: dict[str, float] = Field(
        description="How much higher the words around it score with it than without, in logits."
    )


class TextScore(BaseModel):
    attributes: dict[str, float] = Field(description="Probabilities, from 0 to 1.")
    logprob: float = Field(description="The sum over the tokens, in nats.")
    perplexity: float
    token_count: int
    tokens: list[TokenScore] | None = optional("Present if asked for.")
    words: list[WordScore] | None = optional("Present if asked for.")


class ScoreReply(Reply):
    results: list[TextScore]


@router.post("/score")
async def score(body: ScoreBody, call: AdmittedCall) -> ScoreReply:
    """Score each text under the attribute heads and the language model."""
    texts = [body.text] if isinstance(body.text, str) else body.text
    options = given_options(body, ScoreRequest)
    scores = await score_texts(call, Scoring, texts, "text", **options)
    results = [_present(each, with_words=bool(options.get("words"))) for each in scores]
    return ScoreReply(**sign(call.id, call.models.steering), results=results)


def _present(score: Score, *, with_words: bool) -> TextScore:
    return TextScore(
        attributes=dict(score.attributes),
        logprob=score.logprob,
        perplexity=score.perplexity,
        token_count=score.token_count,
        tokens=[TokenScore.model_validate(t) for t in score.tokens] or None,
        words=list(map(WordScore.model_validate, score.words)) if with_words else None,
    )
