"""Who may run a model: API keys, their limits, and the origins of browser pages."""

import math
import re

from starlette.datastructures import Headers
from starlette.requests import Request

from twinserve.api.errors import ApiError, ErrorType
from twinserve.keys import Caller
from twinserve.settings import Settings

# An IP address or a name with no dot: hosts that a stranger's DNS cannot point at this server.
_LOCAL_HOST = re.compile(r"([\w-]+|[\d.]+|\[[\da-f:.]+\])(:\d+)?", re.ASCII)


def require_known_origin(headers: Headers, settings: Settings) -> None:
    """CORS only hides a reply from a foreign page; this keeps its request from running."""
    origin = headers.get("origin")
    if origin is None or origin in settings.cors_origin or "*" in settings.cors_origin:
        return
    host = headers.get("host", "").lower()
    if origin not in (f"http://{host}", f"https://{host}") or not _LOCAL_HOST.fullmatch(host):
        raise ApiError(
            ErrorType.FORBIDDEN_ORIGIN,
            "Pages of this origin may not call the server. Allow it with --cors-origin.",
        )


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def authorise(request: Request, offered: str = "") -> None:
    """Check the key, which by default is the Bearer token, and note its caller in the state."""
    keys = request.app.state.service.keys
    request.state.caller = keys.caller_of(offered or bearer_token(request.headers))
    if request.state.caller is None:
        raise ApiError(
            ErrorType.UNAUTHORIZED,
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.",
        )


def require_allowance(caller: Caller) -> None:
    """Raise if the key is over a limit, with the wait that satisfies all of its limits."""
    waits = ((each.seconds_to_wait(), unit) for unit, each in caller.allowances.items())
    seconds, unit = max(waits, default=(0.0, ""))
    if seconds:
        rate, wait = caller.allowances[unit].rate, math.ceil(seconds)
        refusal = ApiError(
            ErrorType.RATE_LIMITED,
            f"This key is limited to {rate.amount} {unit} per {rate.period}. "
            f"Try again in {wait} s.",
        )
        refusal.headers["Retry-After"] = str(wait)
        raise refusal
