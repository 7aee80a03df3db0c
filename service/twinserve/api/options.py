"""A request's declared options as the fields of a body."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import AfterValidator, Field, StringConstraints, create_model

from twinserve.api.validation import Body
from twinserve_models.options import options_of

_BodyClass = TypeVar("_BodyClass", bound=type[Body])

# JSON's keys are strings.
_IntegerKey = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}$"), AfterValidator(int)]


def with_options(
    request_class: type, *, nullable: bool = False
) -> Callable[[_BodyClass], _BodyClass]:
    """Give a body a field for each option that it does not declare itself."""

    def extend(body: type[Body]) -> Any:
        fields: dict[str, Any] = {}
        for name, option in options_of(request_class).items():
            if name not in body.model_fields:
                kind = _json_type(option.type) | None if nullable else _json_type(option.type)
                low, high = option.bounds or (None, None)
                fields[name] = kind, Field(option.default, ge=low, le=high, description=option.help)
        return create_model(body.__name__, __base__=body, __doc__=body.__doc__, **fields)

    return extend


def given_options(body: Body, request_class: type) -> dict[str, Any]:
    """The options that a body sets to something other than null."""
    names = body.model_fields_set & options_of(request_class).keys()
    return {name: value for name in names if (value := getattr(body, name)) is not None}


def _json_type(kind: Any) -> Any:
    """With list and dict for Sequence and Mapping, since a string is a Sequence too."""
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_json_type, members))
    if origin is Sequence:
        return list.__class_getitem__(_json_type(members[0]))
    if origin is Mapping:
        key, value = members
        return dict.__class_getitem__((_IntegerKey if key is int else key, _json_type(value)))
    return kind
