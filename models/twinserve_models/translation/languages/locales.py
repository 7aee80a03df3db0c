"""What CLDR knows of a served language."""

from collections.abc import Iterable

from babel import Locale

from twinserve_models.files.inline.plurals import known_locale

DOTS_ORDINALS = frozenset(
    ["cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr"]
)
# CLDR's delimiters, which Babel leaves out. French sets its marks off with a no-break space.
_QUOTATION_MARKS = {
    language: marks
    for marks, languages in {
        ("„", "“"): "bg cs de et hr is lt sk sl",
        ("„", "”"): "hu pl ro",
        ("«", "»"): "be ca el it nb no ru uk",
        ("«\u00a0", "\u00a0»"): "fr",
        ("”", "”"): "fi sv",
    }.items()
    for language in languages.split()
}


def base_language(tag: str) -> str:
    """`de` for `de-AT`."""
    locale = known_locale(tag)
    return locale.language if locale else tag


def quotation_marks(tag: str) -> tuple[str, str]:
    return _QUOTATION_MARKS.get(base_language(tag), ("“", "”"))


def translated_places(tags: Iterable[str]) -> set[str]:
    """Names of countries and large cities that differ between the languages: Paris, Paříž."""
    by_language = [_places(locale) for tag in tags if (locale := known_locale(tag))]
    codes = {code for places in by_language for code in places}
    # CLDR lists a city only where its name is not that of its time zone.
    spellings = ({p.get(code, code.rpartition("/")[2]) for p in by_language} for code in codes)
    return {name for names in spellings if len(names) > 1 for name in names}


def _places(locale: Locale) -> dict[str, str]:
    zones = ((code, zone) for code, zone in locale.time_zones.items() if "Antarctica" not in code)
    cities = {code: zone["city"] for code, zone in zones if "city" in zone}
    return {**locale.territories, **cities}
