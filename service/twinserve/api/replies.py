"""The fields that open every reply of a model."""

from typing import Any, Protocol, TypedDict

from pydantic import BaseModel, Field


class Reply(BaseModel):
    id: str = Field(description="The request's id, as in the log and the X-Request-ID header.")
    model: str
    fingerprint: str = Field(description="Changes with the weights, the precision and --glossary.")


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
