"""Tags of languages, as files and their names spell them."""

import re
from functools import lru_cache

from babel import Locale, UnknownLocaleError


def base_language(tag: str) -> str:
    """`de` for `de-CH`, `DE_CH` and `de@euro`."""
    return re.split("[-_@]", tag.lower())[0]


def is_same_language(one: str, other: str) -> bool:
    """Also if either is no tag that CLDR knows."""
    bases = {base_language(one), base_language(other)}
    locales = list(map(known_locale, bases)) if len(bases) > 1 else []
    return None in locales or len({each.language for each in locales if each}) <= 1


def locale_of(language: str) -> Locale:
    """CLDR does not know every region, as in cs_SK. English stands in for an unknown language."""
    return known_locale(language) or known_locale(base_language(language)) or Locale("en")


@lru_cache(maxsize=256)
def known_locale(language: str) -> Locale | None:
    try:
        return Locale.parse(language.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None
