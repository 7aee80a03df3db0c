"""What a region's tag, such as de-CH or en-GB, changes in a text's spelling."""

import re
from collections.abc import Sequence
from functools import lru_cache

from babel.core import get_global

from twinserve_models.translation.languages.language import language
from twinserve_models.translation.languages.tags import parse_tag
from twinserve_models.translation.protection.verbatim import blank_out, find_verbatim

_WORD = re.compile(r"[^\W\d_]{2,40}")
_NAME_GOES_ON = re.compile(r" [A-Z]")


def respelt(text: str, tag: str, keep: Sequence[str] = ()) -> str:
    """Where nouns have no capital, a word that has one is left alone as a name: Pearl Harbor."""
    if not (region := language(tag)).respellings:
        return text
    prose = blank_out(text, find_verbatim(text, keep))

    def respell(match: re.Match[str]) -> str:
        word = match[0]
        if prose[match.start() : match.end()] != word:
            return word
        if word.islower() or region.capitalises_nouns:
            return _respelt_word(word, tag)
        is_name = match.start() > 0 or _NAME_GOES_ON.match(text, match.end()) or not word.istitle()
        return word if is_name else _respelt_word(word.lower(), tag).capitalize()

    return _WORD.sub(respell, text)


def region_warning(tag: str) -> str | None:
    """For a region that has no spelling of its own here, and is not the language's usual one."""
    if (written := parse_tag(tag)) is None or not written.region or language(tag).respellings:
        return None
    if str(get_global("likely_subtags").get(written.language)).endswith(written.region):
        return None
    return f"only the figures follow {tag}: words and spelling are plain {written.language}"


@lru_cache(maxsize=50_000)
def _respelt_word(word: str, tag: str) -> str:
    for pattern, replacement in language(tag).respellings:
        word = re.sub(pattern, replacement, word)
    return word
