"""Words and phrases that a text may not hold. They are looked for in the text, not the tokens."""

import re
import unicodedata
from collections.abc import Sequence

_LETTER = r"[^\W_]"  # or digit
_APOSTROPHES = str.maketrans("’‘ʼ", "'''")


class Bans:
    """A word counts as whole once a text ends with it, because the text may stop at any token."""

    def __init__(self, phrases: Sequence[str], stops: Sequence[str] = ()) -> None:
        # The longest first: "new" in a prompt must not hide the "new york" that a token completes.
        phrases = sorted({_fold(phrase).strip() for phrase in phrases}, key=len, reverse=True)
        stops = list(map(_fold, stops))
        edge = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
        # A stop string can cut a longer word down to a banned one.
        ends = "|".join([edge, *map(re.escape, stops)])
        self._pattern = re.compile(
            rf"{edge}(?=((?:{'|'.join(map(re.escape, phrases))})(?:{ends})))"
        )
        self.reach = len(phrases[0]) + max(map(len, stops), default=0) + 1

    def completes(self, tail: str, piece: str) -> bool:
        """Whether `piece` would complete a banned phrase in a text that has this `tail_of`."""
        text = _fold(tail + piece)
        return any(not tail.startswith(text[: m.end(1)]) for m in self._pattern.finditer(text))

    def tail_of(self, text: str) -> str:
        return _fold(text)[-self.reach :]


def _fold(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_APOSTROPHES)
    return re.sub(r"\s+", " ", plain)
