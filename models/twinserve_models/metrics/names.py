"""Whether names come through a translation, judged without the translator's own rules."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[^\W\d_]+")


def shared_names(source: str, references: Sequence[str]) -> set[str]:
    """The capitalised words, but for the first, that every reference takes over as they are."""
    words = {word for word in _WORD.findall(source)[1:] if word[0].isupper() and word[1:]}
    return words.intersection(*map(_WORD.findall, references))


def keeps_names(text: str, source: str, references: Sequence[str]) -> bool:
    """A name may gain an ending, as Czech gives it."""
    words = _WORD.findall(text)
    return all(
        any(word.startswith(name) for word in words) for name in shared_names(source, references)
    )
