"""GET /models: what is loaded, and the limits of a request."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import TheService
from twinserve.api.errors import ErrorType, documented
from twinserve.version import VERSION

router = APIRouter(tags=["operations"])


class RequestLimits(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    max_body_bytes: int
    max_json_depth: int
    max_json_values: int
    max_text_chars: int
    max_items: int
    max_choices: int
    max_request_tokens: int
    max_file_bytes: int
    max_file_entries: int
    max_file_tokens: int
    request_timeout: float


class ModelsReply(BaseModel):
    version: str
    steering: dict[str, Any] | None = Field(
        default=None,
        description="Backbone, device, precision, attributes, checkpoints and sampling defaults. "
        "Null if generation is off.",
    )
    translation: dict[str, Any] | None = Field(
        default=None,
        description="The first translator, all the languages, and under `translators` each one's "
        "pairs, licence and controls. Null if translation is off.",
    )
    limits: RequestLimits
    requires_key: bool


@router.get("/models", responses=documented(ErrorType.UNAVAILABLE))
async def models(service: TheService) -> ModelsReply:
    """The models, their checkpoints and terms, and the defaults and limits of a request."""
    return ModelsReply(
        version=VERSION,
        **service.models.describe(),
        limits=RequestLimits.model_validate(service.settings),
        requires_key=service.settings.requires_key,
    )
