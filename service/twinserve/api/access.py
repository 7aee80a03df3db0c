"""Who may run a model: API keys, their limits, and the origins of browser pages."""

import math
import re
from ipaddress import ip_address

from starlette.requests import Request
from starlette.types import Scope

from twinserve.api.errors import ApiError, ErrorType
from twinserve.keys import Caller
from twinserve.settings import Settings

# An IP address or a name with no dot: hosts that a stranger's DNS cannot point at this server.
_LOCAL_HOST = re.compile(r"([\w-]+|[\d.]+|\[[\da-f:.]+\])(:\d+)?", re.ASCII)


def header(scope: Scope, name: bytes) -> str | None:
    """Starlette's Headers takes several times as long to find that one is missing."""
    for given, value in scope["headers"]:
        if given == name:
            return str(value, "latin-1")
    return None


def require_known_origin(scope: Scope, settings: Settings) -> None:
    """CORS only hides a reply from a foreign page; this keeps its request from running."""
    origin = header(scope, b"origin")
    if origin is None or origin in settings.cors_origin or "*" in settings.cors_origin:
        return
    host = (header(scope, b"host") or "").lower()
    if origin not in (f"http://{host}", f"https://{host}") or not _LOCAL_HOST.fullmatch(host):
        raise ApiError(
            ErrorType.FORBIDDEN_ORIGIN,
            "Pages of this origin may not call the server. Allow it with --cors-origin.",
        )


def is_from_inside(request: Request) -> bool:
    """Whether it comes from this machine or a private network, and through no proxy."""
    if request.client is None or {"x-forwarded-for", "forwarded"} & {*request.headers}:
        return False
    return ip_address(request.client.host).is_private


def bearer_token(scope: Scope) -> str:
    scheme, _, token = (header(scope, b"authorization") or "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def authorise(request: Request, offered: str = "") -> None:
    """Check the key, which by default is the Bearer token, and note its caller in the state."""
    scope, keys = request.scope, request.app.state.service.keys
    caller = scope["state"]["caller"] = keys.caller_of(offered or bearer_token(scope))
    if caller is None:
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
