"""The names of weekdays, months and halves of the day, which CLDR has for every language."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from twinserve_models.files.locales import known_locale

# How many names of one set a file must have: a lone `Sun` or `March` may be a word.
_FEWEST = {"days": 3, "months": 3, "day_periods": 2}


class _Set(NamedTuple):
    unit: Literal["days", "months", "day_periods"]
    width: str


_SETS = [
    *(_Set("days", width) for width in ("wide", "abbreviated", "short")),
    *(_Set("months", width) for width in ("wide", "abbreviated")),
    _Set("day_periods", "abbreviated"),
]


def calendar_names(texts: Sequence[str], source: str, language: str) -> dict[int, str]:
    """By index, the translation of each of a file's texts that is such a name."""
    if source == language or not (known_locale(source) and known_locale(language)):
        return {}
    known = _by_spelling(source)
    found = {n: own for n, text in enumerate(texts) if (own := known.get(_bare(text)))}
    members: dict[_Set, set[int]] = {}
    for candidates in found.values():
        for kind, number in candidates.items():
            members.setdefault(kind, set()).add(number)
    names = dict(_initials(texts, source, language))
    for index, candidates in found.items():
        if kinds := [kind for kind in candidates if len(members[kind]) >= _FEWEST[kind.unit]]:
            beside = [found.get(index + step, {}) for step in (-1, 1)]  # which `May` is this?
            kind = max(kinds, key=lambda kind: sum(kind in other for other in beside))
            names[index] = _cased_like(texts[index], _names(language, kind)[candidates[kind]])
    return names


def _initials(texts: Sequence[str], source: str, language: str) -> Iterator[tuple[int, str]]:
    """`S, M, T, W, T, F, S` are known only by their order."""
    days, months = _Set("days", "narrow"), _Set("months", "narrow")
    for kind, first in ((days, 0), (days, -1), (months, 0)):
        ours, theirs = (_names(tag, kind) for tag in (source, language))
        ours, theirs = ours[first:] + ours[:first], theirs[first:] + theirs[:first]
        for start, text in enumerate(texts):
            if text == ours[0] and list(texts[start : start + len(ours)]) == ours:
                yield from enumerate(theirs, start)


@lru_cache(maxsize=64)
def _by_spelling(language: str) -> dict[str, dict[_Set, int]]:
    spellings: dict[str, dict[_Set, int]] = {}
    for kind in _SETS:
        for number, name in enumerate(_names(language, kind)):
            spellings.setdefault(_bare(name), {})[kind] = number
    return spellings


def _names(language: str, kind: _Set) -> list[str]:
    contexts = getattr(known_locale(language), kind.unit)
    if kind.unit == "day_periods":
        return [contexts["format"][kind.width].get(half, half) for half in ("am", "pm")]
    names = contexts["stand-alone"][kind.width]
    return [names[number] for number in sorted(names)]


def _bare(name: str) -> str:
    return name.casefold().replace(".", "")


def _cased_like(source: str, name: str) -> str:
    return name.upper() if source.isupper() else name
