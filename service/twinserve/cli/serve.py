"""`twinserve serve`, whose flags are the fields of Settings."""

import inspect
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


def command(**flags: Any) -> None:
    """Start the server. Each flag is also a variable: --max-items is TWINSERVE_MAX_ITEMS."""
    settings = read_settings(**flags)
    configure_logging(settings.log_level, settings.log_format)

    from twinserve.server import Server
    from twinserve.service import Service

    Server(Service(settings)).run()


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    """A flag that only collects text, so that flags and variables share one validation."""
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=field.description,
        metavar=_METAVARS.get(field.annotation, "TEXT"),
        show_default=False if field.default in (None, []) else str(field.default),
    )
    kind = list[str] | None if field.default == [] else str | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [_flag(name, field) for name, field in Settings.model_fields.items()]
)
