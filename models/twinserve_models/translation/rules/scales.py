"""Million, billion and trillion, which a network mixes up: a German `Billion` is a trillion."""

import re
from functools import lru_cache

from twinserve_models.translation.languages.language import Language, language
from twinserve_models.translation.protection.figures import DIGITS, value_of
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.sentences.spelling import Kind, lower
from twinserve_models.translation.traits import Traits

_POWERS = (6, 9, 12)
_FOLLOWED = re.compile(rf"({PLACEHOLDER.pattern}) (?=(\w+))")
_ENDING = re.compile("[aeěsuůy]?|en|em|ou|[ůá]m|[eá]ch|ami")  # and not that of a millionaire
_YEAR = re.compile(r"(?:19|20)\d\d")  # in 2019 millions came
_LIKE_A_SCALE = r" (?i:(?:m|b|tr)ill?i[aoó]\w{0,5}\b|(?:mio|mrd|mld|[mb]il)\b(?:\.(?= ))?)"


def with_scales(source: ProtectedSentence, output: str, target: str, traits: Traits) -> str:
    """Each figure has CLDR's word for its source's scale behind it, in the number that it asks."""
    ours, theirs = language(source.language), language(target)
    for mark, following in _FOLLOWED.findall(source.text):
        hidden, scale = source.hidden[mark], _scale_of(following, ours)
        if not (scale in _stems(theirs) and theirs.locale and hidden.kind == Kind.NUMBER):
            continue
        if written := re.search(f"{mark}{_LIKE_A_SCALE}", output):
            # A rule cannot decline the word.
            is_right = theirs.declines_names and _stems(theirs)[scale] in _plain(written[0])
        else:  # it may stand further off
            is_right = _count(output, theirs, scale) >= _count(source.text, ours, scale)
        if not (is_right or _YEAR.fullmatch(hidden.text)):
            amount = value_of(["", *DIGITS.findall(hidden.text)][-1], source.language)
            word = _word(theirs, scale, theirs.locale.plural_form(amount) if amount else "other")
            output = output.replace(written[0] if written else mark, f"{mark} {word}")
    return output


def lacks_scale(text: str, source: str, translation: str, target: str) -> bool:
    ours, theirs = language(source), language(target)
    scales = (_scale_of(word, ours) for word in re.findall(r"\d (\w+)", text))
    return any(s in _stems(theirs) and not _count(translation, theirs, s) for s in scales)


def _scale_of(word: str, own: Language) -> int:
    """Its power of ten, or 0."""
    word = _plain(word)
    for power, stem in _stems(own).items():
        if word.startswith(stem) and _ENDING.fullmatch(word, len(stem)):
            return power
    return own.short_scales.get(word, 0)


def _count(text: str, own: Language, power: int) -> int:
    short = [
        word for word in re.findall(r"\w+", lower(text)) if own.short_scales.get(word) == power
    ]
    return _plain(text).count(_stems(own).get(power, "\0")) + len(short)


def _plain(text: str) -> str:
    return lower(text).replace("ó", "o")


@lru_cache(maxsize=1024)
def _stems(own: Language) -> dict[int, str]:
    words = {power: _plain(_word(own, power, "one")) for power in _POWERS}
    return {power: word.rstrip("ae") for power, word in words.items() if word.isalpha()}


def _word(own: Language, power: int, plural: str) -> str:
    """Empty where CLDR's pattern is not a figure and then a word."""
    forms, scale = own.locale.compact_decimal_formats["long"] if own.locale else {}, str(10**power)
    pattern = forms.get(plural, {}).get(scale) or forms.get("other", {}).get(scale)
    return str(pattern.pattern).partition("0 ")[2] if pattern else ""
