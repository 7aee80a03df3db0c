"""POST /generate/parallel: a new sentence in several languages at once."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.replies import Reply, sign
from twinserve.api.validation import Body
from twinserve.service import TRANSLATION
from twinserve_models.kermit.requests import LIMITS, JointRequest

router = APIRouter(route_class=ModelRoute, tags=["translation"])


class ParallelBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"languages": ["en", "de"], "partial": {"en": "dog"}}]}
    )

    languages: list[str] | None = Field(None, description="By default all.")
    n: int = Field(1, ge=1, le=LIMITS.n, description="Sentences to sample.")
    temperature: float = Field(JointRequest.temperature, ge=0, le=LIMITS.temperature)
    seed: int | None = Field(None, description="Repeats a result. The reply gives the one used.")
    partial: dict[str, str] = Field(
        {}, description="Language to words that the sentence must hold, in this order."
    )


class ParallelSentence(BaseModel):
    texts: dict[str, str] = Field(description="By language.")


class ParallelReply(Reply):
    seed: int
    results: list[ParallelSentence]


@router.post("/generate/parallel")
async def generate_parallel(body: ParallelBody, call: AdmittedCall) -> ParallelReply:
    """Sample sentences that say the same in every language, from the joint distribution."""
    call.check_choices(body.n)
    translator = call.models.translator
    job = await call.prepare(translator.prepare_joint, JointRequest(**body.model_dump()))
    [result] = await call.run(TRANSLATION, [job])
    sentences = [ParallelSentence(texts=texts) for texts in result.texts]
    return ParallelReply(**sign(call.id, translator), seed=result.seed, results=sentences)
