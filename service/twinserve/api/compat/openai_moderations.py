"""OpenAI's moderations protocol, answered by the attribute `toxic`."""

from typing import Annotated, cast

from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall
from twinserve.api.compat.openai import new_router
from twinserve.api.compat.openai_chat import TextPart
from twinserve.api.scoring import score_texts
from twinserve.api.validation import Body
from twinserve_models.errors import InputError
from twinserve_models.steering.passages import Passages
from twinserve_models.steering.requests import TOXIC

_RATED = (TOXIC, "harassment")  # the second is OpenAI's nearest category
# Clients expect them all.
_UNRATED = (
    *("harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent"),
    *("self-harm", "self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors"),
    *("violence", "violence/graphic"),
)


class ModerationBody(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "You are an idiot."}]})

    input: (
        str
        | Annotated[list[str], Field(min_length=1, fail_fast=True)]
        | Annotated[list[TextPart], Field(min_length=1, fail_fast=True)]
    ) = Field(description="A text, a list of them, or the parts of one.")
    model: str | None = Field(None, description="Ignored.")


class Moderation(BaseModel):
    flagged: bool = Field(description="Whether `toxic` is above 0.5.")
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]] = Field(
        description="Empty for a category that is not rated, whose score is always 0."
    )


class Moderations(BaseModel):
    id: str
    model: str
    results: list[Moderation]


router = new_router()


@router.post("/moderations")
async def moderate(body: ModerationBody, call: AdmittedCall) -> Moderations:
    """Find English insults and profanity, wherever they stand in a text."""
    model = call.models.steering
    if TOXIC not in model.attributes:
        raise InputError(f"{model.name} has no `{TOXIC}` attribute. `twinserve adapt` makes one.")
    texts = [text or " " for text in _texts(body)]  # an empty text has no token to score
    scores = await score_texts(call, Passages, texts, "input")
    results = [
        _moderation(score if text.strip() else 0.0)
        for text, score in zip(texts, scores, strict=True)
    ]
    return Moderations(id=f"modr-{call.id}", model=model.name, results=results)


def _texts(body: ModerationBody) -> list[str]:
    if isinstance(body.input, str):
        return [body.input]
    parts = [each.text for each in body.input if isinstance(each, TextPart)]
    return ["\n".join(parts)] if parts else cast(list[str], body.input)


def _moderation(toxic: float) -> Moderation:
    scores = dict.fromkeys(_RATED, toxic) | dict.fromkeys(_UNRATED, 0.0)
    return Moderation(
        flagged=toxic > 0.5,
        categories={name: score > 0.5 for name, score in scores.items()},
        category_scores=scores,
        category_applied_input_types={name: ["text"] * (name in _RATED) for name in scores},
    )
