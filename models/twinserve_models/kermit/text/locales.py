"""What CLDR knows of a served language."""

from collections.abc import Iterable
from functools import cache

from babel import Locale, UnknownLocaleError


@cache
def locale_of(tag: str) -> Locale | None:
    """None for a tag that a user's checkpoint made up."""
    try:
        return Locale.parse(tag.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


def translated_places(tags: Iterable[str]) -> set[str]:
    """Names of countries and large cities that differ between the languages: Paris, Paříž."""
    by_language = [_places(locale) for tag in tags if (locale := locale_of(tag))]
    codes = {code for places in by_language for code in places}
    # CLDR lists a city only where its name is not that of its time zone.
    spellings = ({p.get(code, code.rpartition("/")[2]) for p in by_language} for code in codes)
    return {name for names in spellings if len(names) > 1 for name in names}


def _places(locale: Locale) -> dict[str, str]:
    zones = ((code, zone) for code, zone in locale.time_zones.items() if "Antarctica" not in code)
    cities = {code: zone["city"] for code, zone in zones if "city" in zone}
    return {**locale.territories, **cities}
