"""Structured logs that carry a request's id and none of its text."""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id")


def configure_logging(level: str, style: str) -> None:
    """Send every library's records to standard error, in one format."""
    as_text = style == "text" or (style == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_text=as_text, quote_errors=level == "debug"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # No line shows its thread, process or source. The logging HOWTO names these for that case.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    for package in ("twinserve", "twinserve_models"):
        logging.getLogger(package).setLevel(level.upper())


class _Formatter(logging.Formatter):
    """Adds the mapping that a call passes as `extra={"fields": …}`."""

    def __init__(self, *, as_text: bool, quote_errors: bool) -> None:
        super().__init__()
        self._as_text = as_text
        self._quote_errors = quote_errors

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        fields = dict(getattr(record, "fields", {}))
        if (identifier := request_id.get(None)) is not None:
            fields["request_id"] = identifier
        stack = "".join(self._describe(record.exc_info[1])).rstrip() if record.exc_info else ""
        if self._as_text:
            pairs = "".join(f" {name}={value}" for name, value in fields.items())
            line = f"{time.astimezone():%H:%M:%S} {record.levelname:<7} {record.getMessage()}"
            return f"{line}{pairs}\n{stack}".rstrip()
        entry = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        return json.dumps(entry | fields | ({"exception": stack} if stack else {}))

    def _describe(self, error: BaseException | None) -> Iterator[str]:
        # An exception's message may quote a prompt, so by default only its type and stack appear.
        while error is not None:
            yield type(error).__name__ + (f": {error}\n" if self._quote_errors else "\n")
            yield from traceback.format_tb(error.__traceback__)
            error = error.__cause__
