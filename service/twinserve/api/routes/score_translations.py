"""POST /score/translations: how well candidates translate their source."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.replies import Reply, sign
from twinserve.api.validation import Body
from twinserve.service import TRANSLATION
from twinserve_models.translation.requests import Check, TranslationScoreRequest

router = APIRouter(route_class=ModelRoute, tags=["translation"])


class Candidates(Body):
    text: str
    source: str = Field("auto", description="A language's code or name, or auto.")
    translations: dict[str, str] = Field(description="Language to candidate.")


class ScoreTranslationsBody(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "items": [
                        {
                            "text": "A dog runs.",
                            "source": "en",
                            "translations": {"de": "Ein Hund rennt."},
                        }
                    ]
                }
            ]
        }
    )

    items: list[Candidates] = Field(min_length=1, fail_fast=True)


class CandidateScore(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    logprob: float = Field(description="In nats: a lower bound over fixed insertion orders.")
    confidence: float = Field(description="From 0 to 1; under 0.2 if a check fails.")
    failed_checks: list[Check]
    warnings: list[str] = Field(description="The same in words.")


class ScoredCandidates(BaseModel):
    translations: dict[str, CandidateScore]


class ScoreTranslationsReply(Reply):
    results: list[ScoredCandidates]


@router.post("/score/translations")
async def score_translations(
    body: ScoreTranslationsBody, call: AdmittedCall
) -> ScoreTranslationsReply:
    """Score each candidate against its source. The same request always gives the same scores."""
    texts = (text for item in body.items for text in (item.text, *item.translations.values()))
    call.check_texts(texts, "items")
    translator = call.models.translator
    requests = [TranslationScoreRequest(**item.model_dump()) for item in body.items]
    jobs = await call.prepare_list(translator.prepare_score, requests, "items")
    results = [ScoredCandidates(translations=s) for s in await call.run(TRANSLATION, jobs)]
    return ScoreTranslationsReply(**sign(call.id, translator), results=results)
