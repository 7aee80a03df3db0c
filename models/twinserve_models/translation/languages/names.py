"""Language names as people write them."""

import re
from collections.abc import Sequence
from functools import lru_cache

import iso639

from twinserve_models.errors import InputError


@lru_cache(maxsize=256)
def standard_code(name: str) -> str | None:
    """The ISO 639 code for `de`, `de-DE`, `de_DE`, `deu` or `German`, in any case."""
    for candidate in (name.strip(), re.split(r"[-_]", name.strip())[0]):
        try:
            language = iso639.Language.match(candidate.lower(), strict_case=False)
        except iso639.LanguageNotFoundError:
            continue
        return str(language.part1 or language.part3)
    return None


def language_name(tag: str) -> str:
    """The English name, or the tag itself if it is no standard one."""
    code = standard_code(tag)
    return str(iso639.Language.match(code).name) if code else tag


def resolve_language(name: str, served: Sequence[str], param: str) -> str:
    """The served tag that `name` means. An exact tag wins."""
    exact = name.strip().lower().replace("_", "-")
    for tag in served:
        if tag.lower().replace("_", "-") == exact:
            return tag
    if code := standard_code(name[:40]):
        for tag in sorted(served, key=len):
            if standard_code(tag) == code:
                return tag
    raise InputError(f"Unknown language {name[:40]!r}: use one of {', '.join(served)}.", param)
