"""The fields that open every reply of a model."""

from typing import Any, Protocol, TypedDict

from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.responses import Response


class Reply(BaseModel):
    id: str = Field(description="The request's id, as in the log and the X-Request-ID header.")
    model: str
    fingerprint: str = Field(description="Changes with the weights, the precision and --glossary.")


def json_reply(fields: object) -> Response:
    """Unlike a route's `response_model`, this neither checks the fields nor fills in defaults."""
    content = to_json(fields, by_alias=True, inf_nan_mode="null")
    return Response(content, media_type="application/json")


def optional(description: str) -> Any:
    """A reply's field that is left out when it is None."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Signature(TypedDict):
    id: str
    model: str
    fingerprint: str


class Signed(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...


def sign(request_id: str, model: Signed) -> Signature:
    return {"id": request_id, "model": model.name, "fingerprint": model.fingerprint}
