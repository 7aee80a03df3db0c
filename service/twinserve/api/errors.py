"""The closed list of error types, and how any exception becomes one of them."""

import logging
import re
from enum import StrEnum
from itertools import groupby
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import Scope

from twinserve.api.validation import explain
from twinserve.engine.errors import (
    DeadlineError,
    JobError,
    OverloadedError,
    SwitchedOffError,
    UnavailableError,
)
from twinserve.logs import request_id
from twinserve_models.errors import InputError

logger = logging.getLogger(__name__)

# Readers of files also advise the command line's users.
_OR_USE_A_FLAG = re.compile(r", or [^.]{0,80} --encoding\b[^.]{0,80}\.$")


class ErrorType(StrEnum):
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN_ORIGIN = "forbidden_origin"
    NOT_FOUND = "not_found"
    METHOD_NOT_ALLOWED = "method_not_allowed"
    CLIENT_TIMEOUT = "client_timeout"
    BODY_TOO_LARGE = "body_too_large"
    INVALID_REQUEST = "invalid_request"
    OVERLOADED = "overloaded"
    RATE_LIMITED = "rate_limited"
    INTERNAL_ERROR = "internal_error"
    UNAVAILABLE = "unavailable"
    DEADLINE_EXCEEDED = "deadline_exceeded"


_STATUSES = {
    ErrorType.UNAUTHORIZED: 401,
    ErrorType.FORBIDDEN_ORIGIN: 403,
    ErrorType.NOT_FOUND: 404,
    ErrorType.METHOD_NOT_ALLOWED: 405,
    ErrorType.CLIENT_TIMEOUT: 408,
    ErrorType.BODY_TOO_LARGE: 413,
    ErrorType.INVALID_REQUEST: 422,
    ErrorType.OVERLOADED: 429,
    ErrorType.RATE_LIMITED: 429,
    ErrorType.INTERNAL_ERROR: 500,
    ErrorType.UNAVAILABLE: 503,
    ErrorType.DEADLINE_EXCEEDED: 504,
}
_HEADERS = {
    ErrorType.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    ErrorType.CLIENT_TIMEOUT: {"Connection": "close"},
    ErrorType.OVERLOADED: {"Retry-After": "1"},
    ErrorType.UNAVAILABLE: {"Retry-After": "5"},
}


class Problem(BaseModel):
    type: ErrorType
    message: str = Field(description="What went wrong and what to change.")
    param: str | None = Field(description="The field at fault, if there is one.")


class ErrorReply(BaseModel):
    error: Problem


class ApiError(Exception):
    def __init__(self, kind: ErrorType, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status_code = _STATUSES[kind]
        self.headers = dict(_HEADERS.get(kind, {}))
        self.problem = Problem(type=kind, message=message, param=param)


def native_response(error: ApiError) -> JSONResponse:
    body = ErrorReply(error=error.problem).model_dump()
    return JSONResponse(body, error.status_code, error.headers)


def documented(*kinds: ErrorType) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` for the OpenAPI schema."""
    ordered = [kind for kind in ErrorType if kind in kinds]
    return {
        status: {"model": ErrorReply, "description": " or ".join(alike)}
        for status, alike in groupby(ordered, _STATUSES.__getitem__)
    }


def record_failure(scope: Scope, error: Exception) -> ApiError:
    """Note how the request ended, for the log and the metrics, and return what to tell it."""
    failure = _classify(error)
    if failure.problem.type is ErrorType.INTERNAL_ERROR:
        logger.error("The request failed", exc_info=error)
    scope["state"]["outcome"] = failure.problem.type.value
    return failure


def _classify(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case InputError():
            message = _OR_USE_A_FLAG.sub(".", str(error))
            return ApiError(ErrorType.INVALID_REQUEST, message, error.param)
        case RequestValidationError():  # whose places start with "body"
            errors = [each | {"loc": each["loc"][1:]} for each in error.errors()]
            return ApiError(ErrorType.INVALID_REQUEST, *explain(errors, error.body))
        case OverloadedError():
            return ApiError(ErrorType.OVERLOADED, str(error))
        case UnavailableError():
            return ApiError(ErrorType.UNAVAILABLE, str(error))
        case SwitchedOffError():  # not 503, which clients would retry
            return ApiError(ErrorType.NOT_FOUND, str(error))
        case DeadlineError():
            return ApiError(ErrorType.DEADLINE_EXCEEDED, str(error))
        case HTTPException(status_code=400):
            return ApiError(ErrorType.INVALID_REQUEST, error.detail)
        case HTTPException(status_code=404):
            return ApiError(ErrorType.NOT_FOUND, "There is no such route. /docs lists them.")
        case HTTPException(status_code=405, headers={"Allow": allowed}):
            failure = ApiError(ErrorType.METHOD_NOT_ALLOWED, f"This route takes {allowed}.")
            failure.headers["Allow"] = allowed
            return failure
    what = str(error) if isinstance(error, JobError) else "The server made a mistake."
    return ApiError(ErrorType.INTERNAL_ERROR, f"{what} Its log has request {request_id.get()}.")
