"""The base of every request schema, and one plain sentence for a body that does not fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

_LONGEST_QUOTED_NAME = 64


class Body(BaseModel):
    """Takes no unknown field, no string for a number and no NaN."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_known_fields(cls, given: object) -> object:
        if isinstance(given, dict):
            known = cls.__pydantic_fields__
            for name in given:
                if name not in known:
                    raise PydanticCustomError(
                        "unknown_field",
                        "unknown field; the fields are {known}",
                        {"known": ", ".join(known), "name": name},
                    )
        return given


def explain(errors: Sequence[Mapping[str, Any]], body: object) -> tuple[str, str | None]:
    """The message and the field for pydantic's errors."""
    # A union fails once for each of its types. The deepest failure is the type that was meant.
    paths = [_path(error, body) for error in errors]
    deepest = max(paths, key=len)
    if not deepest:
        return "The body must be a JSON object.", None
    here = [error for error, path in zip(errors, paths, strict=True) if path == deepest]
    here = [error for error in here if not error["type"].endswith("_type")] or here
    reasons = dict.fromkeys(_reason(error) for error in here)
    param = "".join(deepest).removeprefix(".")
    return f"{param}: {' or '.join(reasons)}.".replace(" or should be ", " or "), param


def _path(error: Mapping[str, Any], body: object) -> list[str]:
    """An error's place in the body, without the names of union members that pydantic adds."""
    path = []
    for key in error["loc"]:
        if isinstance(body, list) and isinstance(key, int):
            path.append(f"[{key}]")
            body = body[key]
        elif isinstance(body, Mapping) and key in body:
            path.append(f".{key[:_LONGEST_QUOTED_NAME]}")
            body = body[key]
    if error["type"] == "unknown_field":
        path.append(f".{error['ctx']['name'][:_LONGEST_QUOTED_NAME]}")
    elif error["type"] == "missing" and isinstance(body, Mapping):
        path.append(f".{error['loc'][-1]}")
    return path


def _reason(error: Mapping[str, Any]) -> str:
    if error["type"] in ("dict_type", "model_type", "model_attributes_type"):
        return "should be an object"
    message: str = error["msg"].removeprefix("Input ").removeprefix("Value error, ")
    return (
        (message[0].lower() + message[1:])
        .replace(" valid ", " ")
        .replace(" after validation", "")
        .replace("a integer", "an integer")
    )
