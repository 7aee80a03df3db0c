"""Flags that follow from a declaration: a request's options, or the server's settings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from twinserve.settings import Settings, read_settings
from twinserve_models.errors import InputError
from twinserve_models.options import Option, options_of

_Command = Callable[..., None]
_Flag = tuple[Any, object, object]  # its type, its default and its typer.Option

MODEL_SETTINGS = ("model", "revision", "device", "precision")
# By a setting's name, or else by its type.
_METAVARS: dict[object, str] = {
    int: "N",
    int | None: "N",
    float: "SECONDS",
    Path | None: "DIR",
    list[Path]: "DIR",
    "api_key_file": "FILE",
    "cache_share": "SHARE",
    "glossary": "FILE",
    "keep_alive": "SECONDS",
    "memory": "FILE",
    "only": "FAMILY",
    "translator": "NAME",
}


def with_flags(
    request_class: type, *, without: Collection[str] = (), renamed: Mapping[str, str] = {}
) -> Callable[[_Command], _Command]:
    """Give a command a flag for each option. Its `options` parameter gets those that were set."""
    options = [each for each in options_of(request_class).values() if each.name not in without]

    def collect(**flags: Any) -> dict[str, Any]:
        return {
            option.name: _pairs(option, value) if _is_mapping(option) else value
            for option in options
            if (value := flags[option.name]) not in (None, option.default)
        }

    flags = {option.name: _option_flag(option, renamed.get(option.name)) for option in options}
    return partial(_expand, "options", flags, collect)


def with_settings(*names: str) -> Callable[[_Command], _Command]:
    """Give a command these flags of `serve`, which reach it in its `settings` parameter."""
    flags = {name: _setting_flag(name) for name in names}
    return partial(_expand, "settings", flags, read_settings)


def _expand(
    parameter: str, flags: Mapping[str, _Flag], collect: Callable[..., object], command: _Command
) -> _Command:
    """Put `flags` in the place of one of a command's parameters, which `collect` makes of them."""
    # The prefix keeps them apart from the command's own.
    keys = {name: f"{parameter}_{name}" for name in flags}

    @wraps(command)
    def run(**given: Any) -> None:
        collected = collect(**{name: given.pop(key) for name, key in keys.items()})
        command(**{parameter: collected}, **given)

    parameters = [each for each in signature(command).parameters.values() if each.name != parameter]
    for name, (kind, default, flag) in flags.items():
        annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
        parameters.append(
            Parameter(keys[name], Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _setting_flag(name: str) -> _Flag:
    """It only collects text, so that flags and variables share one validation."""
    field, dashed = Settings.model_fields[name], name.replace("_", "-")
    if field.annotation is bool:
        shown = "on" if field.default else "off"
        names = f"--{dashed}/--no-{dashed}"
        return bool, None, typer.Option(names, help=field.description, show_default=shown)
    flag = typer.Option(
        f"--{dashed}",
        help=field.description,
        metavar=_METAVARS.get(name) or _METAVARS.get(field.annotation, "TEXT"),
        show_default=False if field.default in (None, []) else str(field.default),
    )
    return list[str] if field.default == [] else str, None, flag


def _option_flag(option: Option, name: str | None) -> _Flag:
    name = name or ("-" if len(option.name) == 1 else "--") + option.name.replace("_", "-")
    kind, default, help = option.kinds[0], option.default, option.help
    if any(get_origin(each) in (Sequence, Mapping) for each in option.kinds):
        kind, default, help = list[str], None, f"{help} Repeatable."
    if kind is bool and default is not False:
        name += f"/--no-{name.removeprefix('--')}"
    metavar = "KEY=VALUE" if _is_mapping(option) else None
    return kind, default, typer.Option(name, help=help, metavar=metavar, rich_help_panel="Decoding")


def _is_mapping(option: Option) -> bool:
    return get_origin(option.type) is Mapping


def _pairs(option: Option, entries: Sequence[str]) -> dict[object, object]:
    key_type, value_type = get_args(option.type)
    try:
        pairs = (entry.split("=", 1) for entry in entries)
        return {key_type(key): value_type(value) for key, value in pairs}
    except ValueError:
        raise InputError(f"Write each of {option.name} as KEY=VALUE. {option.help}") from None
