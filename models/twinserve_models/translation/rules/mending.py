"""The rewrites of a network's output, in their order."""

from twinserve_models.translation.checks.names import with_capitals_mended, with_names_mended
from twinserve_models.translation.network import Output
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.rules.ages import with_ages_mended
from twinserve_models.translation.rules.countries import with_countries_named
from twinserve_models.translation.rules.dates import with_dates_mended
from twinserve_models.translation.rules.day_ranges import with_day_ranges_named
from twinserve_models.translation.rules.doubles import without_doubles
from twinserve_models.translation.rules.elision import with_small_words_mended
from twinserve_models.translation.rules.endings import with_endings_mended
from twinserve_models.translation.rules.scales import with_scales_mended
from twinserve_models.translation.rules.units import without_extra_units
from twinserve_models.translation.tools import Tools


def mended(source: ProtectedSentence, output: Output, tools: Tools) -> str:
    text, language, lexicon = output.text, output.language, tools.traits.lexicon
    if not (tools.traits.rules and lexicon):
        return text
    text = without_extra_units(source, text, language)
    if not output.given:  # a user's words may hold what it lacks
        for complete in (with_scales_mended, with_dates_mended):
            text = complete(source, text, language)
    text = with_ages_mended(source, with_endings_mended(source, text, language), language)
    text = without_doubles(source, text, language, lexicon, tools.likeness)
    for mend in (with_names_mended, with_capitals_mended):
        text = mend(source, text, language, lexicon)
    return with_small_words_mended(source, text, language)


def named(source: ProtectedSentence, text: str, language: str, opens: bool) -> str:
    for with_names in (with_countries_named, with_day_ranges_named):
        text = with_names(source, text, language, opens)
    return text
