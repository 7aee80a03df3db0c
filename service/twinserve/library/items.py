"""From a caller's texts and options to jobs, and from their results back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from twinserve_models.errors import InputError, TwinserveError
from twinserve_models.runtime.decoding import Job

_Job = TypeVar("_Job", bound=Job)
_Result = TypeVar("_Result")
Options = Mapping[str, Any]


def prepared(
    prepare: Callable[[int, str, Options], _Job],
    items: Iterable[str | tuple[str, Options]],
    trial: str,
) -> Iterator[_Job | TwinserveError]:
    if isinstance(items, str):
        raise TypeError("A _many method takes a list of texts, not one text.")
    # A fault in the shared options is raised here, or it would be every item's.
    prepare(0, trial, {})

    def attempt(position: int, item: str | tuple[str, Options]) -> _Job | TwinserveError:
        text, own = item if isinstance(item, tuple) else (item, {})
        if not isinstance(text, str):
            hint = " The _many methods take lists." if isinstance(text, list) else ""
            return InputError(f"A text is a string, not {type(text).__name__}.{hint}", "text")
        try:
            return prepare(position, text, own)
        except InputError as error:
            return error

    return (attempt(position, item) for position, item in enumerate(items))


def merged(known: type, shared: Options, own: Options) -> dict[str, Any]:
    fields = {**shared, **own}
    for name, value in fields.items():
        if name not in known.__annotations__:
            raise TypeError(f"Unknown option {name!r}: use {', '.join(known.__annotations__)}.")
        # A string is a sequence too, and would be read letter by letter.
        if name == "keep" and isinstance(value, str):
            fields[name] = [value]
    return fields


def only(results: Iterator[_Result | TwinserveError]) -> _Result:
    [result] = results
    if isinstance(result, TwinserveError):
        raise result
    return result
