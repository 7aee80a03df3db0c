"""Reading a body as JSON, whatever its Content-Type says, within the configured limits."""

import codecs
from typing import Any

from pydantic_core import from_json

from twinserve.settings import Settings
from twinserve_models.errors import InputError


def parse_json(body: bytes, settings: Settings) -> Any:
    """Unlike `json.loads`, this refuses NaN, Infinity and lone surrogates."""
    try:
        document = from_json(body.removeprefix(codecs.BOM_UTF8) or b"null", allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"The body is not JSON in UTF-8: {error}.") from error
    brackets = body.count(b"{") + body.count(b"[")
    if brackets <= settings.max_json_depth and len(body) <= settings.max_json_values:
        return document
    level, depth, count = [document], 0, 1
    while containers := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        count += sum(map(len, containers))
        if depth > settings.max_json_depth:
            raise InputError(f"The body is nested more than {settings.max_json_depth} deep.")
        if count > settings.max_json_values:
            raise InputError(f"The body holds more than {settings.max_json_values} values.")
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    return document
