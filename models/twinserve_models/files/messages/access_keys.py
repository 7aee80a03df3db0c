"""The mark before the letter that chooses a menu's item or a button: `Save &As`, `E_xit`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from twinserve_models.files.inline.parts import Code, Part, joined, spell

# Inside a word, a capital after the mark is `R&D`, and a small first letter is `user_id`.
_MARKED = re.compile(
    r"""(?P<before> (?:[^\W_]+[-/'])* | [^\W_]+(?=&[a-z]) | (?:[^\W_]+-)?[A-Z][a-z]*(?=_[a-z]) )
    (?P<sign>[&_]) (?P<after> [^\W\d_] [^\W_]* (?:[-/'’][^\W_]+)* )""",
    re.VERBOSE,
)
_SENTENCE = re.compile(r"[a-z].*|.*[^.]\.\s*", re.DOTALL)  # in which `_exit` is a program's name


@dataclass(frozen=True)
class AccessKey:
    sign: str
    letter: str
    unmarked: list[Part]

    def mark(self, parts: Sequence[Part]) -> list[Part]:
        """The same letter if the prose has it, at a word's start by choice, or else its first."""
        for pattern in (rf"(?i)(?<!\w){self.letter}", f"(?i){self.letter}", "[A-Za-z]"):
            for index, part in enumerate(parts):
                if isinstance(part, str) and (key := re.search(pattern, part)):
                    marked = part[: key.start()] + self.sign + part[key.start() :]
                    return [*parts[:index], marked, *parts[index + 1 :]]
        return [*parts, f" ({self.sign}{self.letter.upper()})"]


def find_access_key(parts: Sequence[Part]) -> AccessKey | None:
    """The scanner has taken the marked word for a code. A label has one such word."""
    codes = ((n, part.source) for n, part in enumerate(parts) if isinstance(part, Code))
    found = [(n, word) for n, source in codes if (word := _MARKED.fullmatch(source[:80]))]
    if len(found) != 1:
        return None
    [(index, word)] = found
    plain = word["before"] + word["after"]
    unmarked = joined([*parts[:index], plain, *parts[index + 1 :]])
    is_name = word["sign"] == "_" and index > 0 and _SENTENCE.fullmatch(spell(unmarked))
    if is_name or not 1 < len(plain) < 79:
        return None
    return AccessKey(word["sign"], word["after"][0], unmarked)
