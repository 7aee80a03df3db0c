"""A request's declared options as the keyword arguments of methods.

A type checker reads them from the request's constructor, and `help` from the method's signature.
"""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar, cast

from twinserve_models.options import options_of

_Self = TypeVar("_Self")
_Items = TypeVar("_Items")
_Result = TypeVar("_Result")
_P = ParamSpec("_P")


def takes(
    request_class: Callable[_P, object],
) -> Callable[
    [Callable[Concatenate[_Self, ...], _Result]], Callable[Concatenate[_Self, _P], _Result]
]:
    """For a method that takes a request's text and `**options`."""
    return lambda method: _spell_out(method, cast(type, request_class))


def takes_many(
    request_class: Callable[Concatenate[Any, _P], object],
) -> Callable[
    [Callable[Concatenate[_Self, _Items, ...], _Result]],
    Callable[Concatenate[_Self, _Items, _P], _Result],
]:
    """For a method that takes something else in the text's place, and `**options`."""
    return lambda method: _spell_out(method, cast(type, request_class))


def options_dict(name: str, request_class: type) -> Any:
    """The options as a TypedDict."""
    types = {option.name: option.type for option in options_of(request_class).values()}
    return TypedDict(name, types, total=False)  # type: ignore[operator]


def _spell_out(method: Any, request_class: type) -> Any:
    options = options_of(request_class).values()
    signature = inspect.signature(method)
    *own, _ = signature.parameters.values()
    keywords = [
        Parameter(each.name, Parameter.KEYWORD_ONLY, default=each.default, annotation=each.type)
        for each in options
    ]
    method.__signature__ = signature.replace(parameters=[*own, *keywords])
    described = [f"{option.name}: {option.help}" for option in options]
    method.__doc__ = "\n".join([inspect.getdoc(method) or "", "", *described])
    return method
