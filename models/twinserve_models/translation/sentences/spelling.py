"""The plain spelling that the translator reads, and the placeholders that stand in for the rest."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

PLACEHOLDERS_PER_KIND = 8
_FIRST_PLACEHOLDER = 0xE000  # Unicode's private use area


class Kind(IntEnum):
    """What a placeholder is in the sentence's grammar."""

    NAME = 0
    NUMBER = 1
    MARKUP = 2


def placeholder(kind: Kind, index: int) -> str:
    return chr(_FIRST_PLACEHOLDER + kind * PLACEHOLDERS_PER_KIND + index)


PLACEHOLDERS = "".join(placeholder(kind, i) for kind in Kind for i in range(PLACEHOLDERS_PER_KIND))
WORD = re.compile(r"[^\W\d_]+")
# A letter or digit of a script that puts spaces between words: not Thai, Chinese or Japanese.
SPACED = r"[^\W\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff66-\uff9f]"

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´", "'")
    | dict.fromkeys("“”„‟«»「」", '"')
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff¿¡", "")
    | {"…": "...", "ﬁ": "fi", "ﬂ": "fl", "。": ".", "？": "?", "！": "!"}
)
_FRENCH_QUOTE = re.compile(r"«\s*([^«»]*?)\s+»|«\s+([^«»]*)»")
# One whose partner is in another sentence. German's point inwards, and hug their words.
_LONE_FRENCH_MARK = re.compile(r"(?<![^ (\[])« | »(?=[ .,;:!?)\]]|$)")


def plain_spelling(text: str) -> str:
    """Composed accents, straight quotes and single ordinary spaces."""
    if text.isascii():
        return " ".join(text.split())
    text = _FRENCH_QUOTE.sub(r'"\1\2"', " ".join(unicodedata.normalize("NFC", text).split()))
    return " ".join(_LONE_FRENCH_MARK.sub('"', text).translate(_PLAIN_MARKS).split())


def lower(text: str) -> str:
    """Lower case that keeps offsets valid: `İ`.lower() has two characters."""
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(c.lower()[0] for c in text)


@lru_cache(maxsize=8)  # the confidence, the rules and the checks each ask of a translation
def words_of(text: str) -> tuple[str, ...]:
    """In lower case."""
    return tuple(WORD.findall(lower(text)))
