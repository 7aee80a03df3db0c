"""A request's declared options as the flags of a command."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args, get_origin

import typer

from twinserve_models.errors import InputError
from twinserve_models.options import Option, options_of

_Command = Callable[..., None]


def with_flags(
    request_class: type, *, without: Collection[str] = (), renamed: Mapping[str, str] = {}
) -> Callable[[_Command], _Command]:
    """Give a command a flag for each option. Its `options` parameter gets those that were set."""
    # The prefix keeps them apart from the command's own parameters.
    options = {
        f"option_{name}": option
        for name, option in options_of(request_class).items()
        if name not in without
    }

    def extend(command: _Command) -> _Command:
        @wraps(command)
        def run(**flags: Any) -> None:
            given = [(option, flags.pop(key)) for key, option in options.items()]
            values = {
                option.name: _pairs(option, value) if _is_mapping(option) else value
                for option, value in given
                if value is not None and value != option.default
            }
            command(options=values, **flags)

        parameters = dict(signature(command).parameters)
        del parameters["options"]
        for key, option in options.items():
            parameters[key] = _flag(key, option, renamed.get(option.name))
        run.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
        run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return run

    return extend


def _flag(key: str, option: Option, name: str | None) -> Parameter:
    name = name or ("-" if len(option.name) == 1 else "--") + option.name.replace("_", "-")
    kind, default, help = option.kinds[0], option.default, option.help
    if any(get_origin(each) in (Sequence, Mapping) for each in option.kinds):
        kind, default, help = list[str], None, f"{help} Repeatable."
    metavar = "KEY=VALUE" if _is_mapping(option) else None
    flag = typer.Option(name, help=help, metavar=metavar, rich_help_panel="Decoding")
    annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
    return Parameter(key, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _is_mapping(option: Option) -> bool:
    return get_origin(option.type) is Mapping


def _pairs(option: Option, entries: Sequence[str]) -> dict[object, object]:
    key_type, value_type = get_args(option.type)
    try:
        pairs = (entry.split("=", 1) for entry in entries)
        return {key_type(key): value_type(value) for key, value in pairs}
    except ValueError:
        raise InputError(f"Write each of {option.name} as KEY=VALUE. {option.help}") from None
