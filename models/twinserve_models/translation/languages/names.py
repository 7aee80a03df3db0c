"""Language names as people write them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from twinserve_models.errors import InputError
from twinserve_models.translation.languages.tags import parse_tag

_MOST_LISTED = 30


@lru_cache(maxsize=2048)
def standard_code(name: str) -> str | None:
    """The ISO 639 code for `de`, `de-DE`, `de_DE`, `deu` or `German`, in any case."""
    import iso639  # late: its tables take a good part of a second to read

    for candidate in (name.strip(), re.split(r"[-_]", name.strip())[0]):
        try:
            language = iso639.Language.match(candidate.lower(), strict_case=False)
        except iso639.LanguageNotFoundError:
            continue
        return str(language.part1 or language.part3)
    return None


def language_name(tag: str) -> str:
    """The English name, as in `Chinese (Hant)`, or the tag itself if it is no standard one."""
    import iso639

    if not (code := standard_code(tag)):
        return tag
    variant = tag.replace("_", "-").partition("-")[2]
    return str(iso639.Language.match(code).name) + f" ({variant})" * bool(variant)


def resolve_language(name: str, served: Sequence[str], param: str) -> str:
    """The served tag that `name` means: the exact one, or else one in the same script."""
    if name in served:
        return name
    if tag := _meant(name[:40].strip(), tuple(served)):
        return tag
    raise InputError(f"Unknown language {name[:40]!r}: use one of {listed(served)}.", param)


def listed(tags: Sequence[str]) -> str:
    more = len(tags) - _MOST_LISTED
    return ", ".join(tags[:_MOST_LISTED]) + f" and {more} more" * (more > 0)


@lru_cache(maxsize=1024)
def _meant(name: str, served: tuple[str, ...]) -> str | None:
    exact = name.lower().replace("_", "-")
    if same := [tag for tag in served if tag.lower().replace("_", "-") == exact]:
        return same[0]
    shortest_first = sorted(served, key=len)
    if asked := parse_tag(name):
        for tag in shortest_first:
            if (written := parse_tag(tag)) and written[:2] == asked[:2]:
                return tag
    if code := standard_code(name):
        usual = written.language if (written := parse_tag(code)) else code
        return next((tag for tag in shortest_first if standard_code(tag) in (code, usual)), None)
    return None
