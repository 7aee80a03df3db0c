"""What the languages' rewrites share."""

from collections.abc import Mapping


class Unsure(Exception):  # noqa: N818
    """The sentence has a form that the rewrite cannot read."""


def table(pairs: str) -> dict[str, str]:
    """From `old:new old:new`."""
    return {old: new for old, _, new in (pair.partition(":") for pair in pairs.split())}


def with_ending(word: str, endings: Mapping[str, str]) -> str | None:
    """With the first of `endings` that it has replaced."""
    ending = next(filter(word.endswith, endings), None)
    return None if ending is None else word.removesuffix(ending) + endings[ending]


def in_case_of(old: str, new: str) -> str:
    return new[:1].upper() + new[1:] if old[:1].isupper() else new
