"""Declaring a request's options. The routes, the Python API and the flags all follow from these.

An option is a field of a request's dataclass whose default is given by `option`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from twinserve_models.errors import InputError

_T = TypeVar("_T")


@dataclass(frozen=True)
class Option:
    name: str
    type: Any
    default: Any
    help: str
    bounds: tuple[float, float] | None  # both ends are allowed

    @cached_property
    def kinds(self) -> tuple[Any, ...]:
        """The members of its type if that is a union, else the type alone."""
        return get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)


def option(default: _T, help: str, bounds: tuple[float, float] | None = None) -> _T:
    """A dataclass's field that users may set."""
    metadata = {"option": (default, help, bounds)}
    if isinstance(default, dict):
        return cast(_T, field(default_factory=default.copy, metadata=metadata))
    return field(default=default, metadata=metadata)


@cache
def options_of(request_class: type) -> Mapping[str, Option]:
    return {
        each.name: Option(each.name, each.type, *each.metadata["option"])
        for each in fields(request_class)
        if "option" in each.metadata
    }


def check_options(request: object) -> None:
    """Raise InputError for a number out of bounds, or a word that is not among the choices."""
    request_class: type = type(request)
    for name, declared in options_of(request_class).items():
        if (value := getattr(request, name)) is declared.default:
            continue
        kind = declared.kinds[0]
        if declared.bounds is not None:
            check_number(value, *declared.bounds, name, whole=kind is int)
        elif get_origin(kind) is Literal and value not in get_args(kind):
            choices = " or ".join(map(repr, get_args(kind)))
            raise InputError(f"Unknown {name} {value!r:.40}: use {choices}.", name)


def replaced(request: _T, **changes: object) -> _T:
    """As `dataclasses.replace`, in a tenth of its time for a class with dozens of fields."""
    copy = object.__new__(type(request))
    vars(copy).update(vars(request), **changes)
    return copy


def check_number(
    value: object, low: float, high: float, param: str, subject: str = "", *, whole: bool = False
) -> None:
    # NaN fails both comparisons.
    if not (isinstance(value, int if whole else int | float) and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"{subject or param} must be {kind} from {low} to {high}, not {value!r:.40}.", param
        )


def check_text(text: str, limit: int, param: str) -> None:
    if len(text) > limit:
        raise InputError(f"{param} has {len(text)} characters; the limit is {limit}.", param)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{param} has half of a surrogate pair at character {error.start}. Send valid Unicode.",
            param,
        ) from None
