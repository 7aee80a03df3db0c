"""Million, billion and trillion, which the network mixes up: a German `Billion` is a trillion."""

import re
from functools import cache

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.languages.inflection import declines_names
from twinserve_models.translation.protection.figures import last_amount
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import lower

_SCALES = (10**6, 10**9, 10**12)
_ENDING = "(?:[aeěsuůy]|en|em|ou|[ůá]m|[eá]ch|ami)?"  # and not that of a millionaire
_YEAR = re.compile(r"(?:19|20)\d\d")  # in 2019 millions came
_LIKE_A_SCALE = r" (?i:(?:m|b|tr)ill?i[aoó]\w{0,5}\b|(?:mio|mrd|mld|[mb]il)\b(?:\.(?= ))?)"


def scale_of(figure: str, following: str, language: str) -> int | None:
    word, stems = _plain(following), _stems(language).items()
    scale = next((scale for scale, stem in stems if re.fullmatch(stem + _ENDING, word)), None)
    return None if _YEAR.fullmatch(figure) else scale


def with_scales_mended(source: ProtectedSentence, output: str, language: str) -> str:
    """Each figure has CLDR's word for its source's scale behind it, in the number that it asks."""
    for mark, hidden in source.hidden.items():
        scale, locale = hidden.scale, known_locale(language)
        if not (scale and locale and scale in _stems(language)):
            continue
        if written := re.search(f"{mark}{_LIKE_A_SCALE}", output):
            # Czech declines the word, which a rule cannot do.
            is_right = declines_names(language) and _count(written[0], language, scale) > 0
        else:  # it may stand further off
            is_right = _count(output, language, scale) >= _count(
                source.text, source.language, scale
            )
        if not is_right:
            amount = last_amount(hidden.text, source.language)
            word = _word(language, scale, locale.plural_form(amount) if amount else "other")
            output = output.replace(written[0] if written else mark, f"{mark} {word}")
    return output


def _count(text: str, language: str, scale: int) -> int:
    return _plain(text).count(_stems(language)[scale])


def _plain(text: str) -> str:
    return lower(text).replace("ó", "o")


@cache
def _stems(language: str) -> dict[int, str]:
    words = {scale: lower(_word(language, scale, "one")) for scale in _SCALES}
    return {scale: word.rstrip("ae") for scale, word in words.items() if word.isalpha()}


def _word(language: str, scale: int, plural: str) -> str:
    """Empty where CLDR's pattern is not a figure and then a word."""
    locale = known_locale(language)
    forms = locale.compact_decimal_formats["long"] if locale else {}
    pattern = forms.get(plural, {}).get(str(scale)) or forms.get("other", {}).get(str(scale))
    return str(pattern.pattern).partition("0 ")[2] if pattern else ""
