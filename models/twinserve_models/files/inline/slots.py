"""An inline part as one private-use character, so that it can travel inside a string.

The code point holds the part's role and number. Cutting the string into sentences, or changing its
case or spacing, cannot tear such a slot apart.
"""

import re
from collections.abc import Callable
from itertools import count

from twinserve_models.files.inline.parts import Code, Role, UnusableError

MAX_SLOTS = 4096  # in one line or message

_FIRST = 0xF4000  # clear of the icons that fonts put at the start of this plane
_WORDS = (Role.NAME, Role.NUMBER)
_KINDS = [(role, False) for role in Role] + [(role, True) for role in (*_WORDS, Role.MARK)]
SLOTS = f"{chr(_FIRST)}-{chr(_FIRST + len(_KINDS) * MAX_SLOTS - 1)}"  # for a character class
SLOT = re.compile(f"([{SLOTS}])")


def slot(role: Role, number: int, is_ordered: bool = False) -> str:
    """The two tags of a pair have the same number."""
    if number >= MAX_SLOTS:
        raise UnusableError(f"it has more than {MAX_SLOTS:,} placeholders and tags in one line")
    kind = (role, is_ordered and (role, True) in _KINDS)
    return chr(_FIRST + _KINDS.index(kind) * MAX_SLOTS + number)


def code_in(character: str) -> Code:
    """What a slot says of its part. The tag is its number."""
    kind, number = divmod(ord(character) - _FIRST, MAX_SLOTS)
    role, is_ordered = _KINDS[kind]
    return Code(character, role, str(number), is_ordered)


def without_slots(text: str) -> str:
    """For people to read: with dots for each name or number, and no tags."""
    return SLOT.sub(lambda found: "…" * (code_in(found[0]).role in _WORDS), text)


class Masks:
    """Puts slots in a message for the parts of an outer syntax, such as XML's, and takes them out.

    `text` is what the message is made from: slots that it already has are not given out.
    """

    def __init__(self, text: str) -> None:
        taken = {int(code_in(character).tag) for character in SLOT.findall(text)}
        self._numbers = (number for number in count() if number not in taken)
        self._sources: dict[str, str] = {}

    def argument(self, source: str, is_number: bool = False) -> str:
        return self.single(source, Role.NUMBER if is_number else Role.NAME)

    def single(self, source: str, role: Role) -> str:
        return self._add(source, role, next(self._numbers))

    def opening(self, source: str) -> str:
        return self.single(source, Role.OPEN)

    def closing(self, source: str, opening: str) -> str:
        return self._add(source, Role.CLOSE, int(code_in(opening).tag))

    def restore(self, message: str, escape: Callable[[str], str]) -> str:
        return "".join(self._sources.get(piece) or escape(piece) for piece in SLOT.split(message))

    def _add(self, source: str, role: Role, number: int) -> str:
        self._sources[mask := slot(role, number)] = source
        return mask
