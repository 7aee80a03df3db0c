"""The endings of ordinals and days. A network that sees no digits cannot choose them."""

import re
from collections.abc import Mapping

from twinserve_models.translation.languages.language import Language, language
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS,
    PLACEHOLDERS_PER_KIND,
    WORD,
    lower,
)
from twinserve_models.translation.traits import Traits

# A mark, the letters that cling to it, and up to two dots that are no ellipsis.
_ENDING = re.compile(rf"({PLACEHOLDER.pattern})([^\W\d_]{{0,4}})(?![\w'])(\.(?:\.(?!\.))?+(?!\.))?")
_NAME = f"[{PLACEHOLDERS[:PLACEHOLDERS_PER_KIND]}]"
_LAST_DAY = 31


def with_endings(source: ProtectedSentence, output: str, target: str, traits: Traits) -> str:
    """`3rd`, `3.` or `3e`, whatever the network wrote behind the mark."""
    ours, theirs = language(source.language), language(target)

    def mended(match: re.Match[str]) -> str:
        mark, written, dots = match.groups("")
        digits, rest = source.hidden[mark].text, output[match.end() :]
        if not digits.isdecimal() or len(digits) > 4:
            return match[0]
        is_ordinal = _is_ordinal(digits + source.text.partition(mark)[2], ours)
        is_day = int(digits) <= _LAST_DAY and (
            _names_month(rest, theirs) and _is_by_a_month(source, mark, ours)
        )
        if (
            is_day
            and theirs.days
            and not (written and is_ordinal and not any(theirs.days.values()))
        ):
            ending = _ending(theirs.days, digits, theirs)
        elif is_ordinal and theirs.ordinals:
            ending = _ending(theirs.ordinals, digits, theirs)
            is_variant = _ending(theirs.other_ordinals, digits, theirs)
            ending = written if written and re.fullmatch(is_variant, written) else ending
        else:
            return match[0]
        is_full_stop = dots and not rest.strip('")] ')
        return mark + ending + "." * bool(is_full_stop and ending != ".")

    return _ENDING.sub(mended, output) if source.hidden else output


def _is_ordinal(text: str, own: Language) -> bool:
    """Whether the figure that `text` begins with is one. A dot must have a word behind it."""
    ending = rf"(?:{own.ordinal_endings})(?:(?<!\.)\b|(?<!\d{{4}}\.) (?:[^\W\d]|{_NAME}))"
    return bool(re.match(rf"\d++(?!{own.decades}){ending}", text))


def _names_month(rest: str, own: Language) -> bool:
    word = WORD.match(rest, 1)
    return bool(word and rest[0] == " " and (word[0] in own.months or lower(word[0]) in own.months))


def _is_by_a_month(source: ProtectedSentence, mark: str, own: Language) -> bool:
    before, _, after = source.text.partition(mark)
    return any(word in own.months for word in WORD.findall(before)[-2:] + WORD.findall(after)[:3])


def _ending(endings: Mapping[str, str], digits: str, own: Language) -> str:
    category = own.locale.ordinal_form(int(digits)) if own.locale else "other"
    return endings.get(category, endings.get("other", ""))
