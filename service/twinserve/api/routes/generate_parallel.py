"""POST /generate/parallel: a new sentence in several languages at once."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, ModelRoute
from twinserve.api.options import given_options, with_options
from twinserve.api.replies import Reply, sign
from twinserve.api.validation import Body
from twinserve.service import TRANSLATION
from twinserve_models.translation.requests import JointRequest

router = APIRouter(route_class=ModelRoute, tags=["translation"])


@with_options(JointRequest)
class ParallelBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"languages": ["en", "de"], "partial": {"en": "dog"}}]}
    )


class ParallelSentence(BaseModel):
    texts: dict[str, str] = Field(description="By language.")


class ParallelReply(Reply):
    seed: int
    results: list[ParallelSentence]


@router.post("/generate/parallel")
async def generate_parallel(body: ParallelBody, call: AdmittedCall) -> ParallelReply:
    """Sample sentences that say the same in every language, from the joint distribution."""
    request = JointRequest(**given_options(body, JointRequest))
    call.check_choices(request.n)
    translator = call.models.translator
    job = await call.prepare(translator.prepare_joint, request)
    [result] = await call.run(TRANSLATION, [job])
    sentences = [ParallelSentence(texts=texts) for texts in result.texts]
    return ParallelReply(**sign(call.id, translator), seed=result.seed, results=sentences)
