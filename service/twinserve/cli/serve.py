"""`twinserve serve`, whose flags are the fields of Settings."""

import inspect
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from twinserve.logs import configure_logging
from twinserve.settings import Settings, read_settings

_METAVARS: dict[object, str] = {
    int: "N",
    int | None: "N",
    float: "SECONDS",
    Path | None: "DIR",
    list[Path]: "DIR",
}
_NAMED_METAVARS = {"api_key_file": "FILE", "keep_alive": "SECONDS"}


def command(**flags: Any) -> None:
    """Start the server. Each flag is also a variable: --max-items is TWINSERVE_MAX_ITEMS."""
    settings = read_settings(**flags)
    configure_logging(settings.log_level, settings.log_format)
    # The imports take seconds, in which nothing has begun that a signal could spoil.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    _on_hang_up(lambda: None)

    from twinserve.server import Server
    from twinserve.service import Service

    service = Service(settings)
    _on_hang_up(lambda: setattr(service, "wants_reload", True))
    Server(service).run()
    if service.is_computing:
        os._exit(0)  # at an ordinary exit, Python would abort on the thread that is inside torch


def _on_hang_up(act: Callable[[], None]) -> None:
    if hasattr(signal, "SIGHUP"):  # Windows has none
        signal.signal(signal.SIGHUP, lambda *_: act())


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    """A flag that only collects text, so that flags and variables share one validation."""
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=field.description,
        metavar=_NAMED_METAVARS.get(name) or _METAVARS.get(field.annotation, "TEXT"),
        show_default=False if field.default in (None, []) else str(field.default),
    )
    kind = list[str] | None if field.default == [] else str | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [_flag(name, field) for name, field in Settings.model_fields.items()]
)
