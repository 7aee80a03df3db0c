"""Marks as a model can spell them, `[1]`, and back again."""

import re
from collections.abc import Callable
from itertools import count

from twinserve_models.translation.protection.placeholders import PLACEHOLDER


class StandIns:
    """Those of one sentence. A number that it already holds is not used."""

    def __init__(self, text: str, spells: Callable[[str], bool]) -> None:
        self._ends = opening, closing = "[]" if spells("[]") else "()"
        marks = dict.fromkeys(PLACEHOLDER.findall(text))
        taken = {match[1] for match in self._pattern.finditer(text)} if marks else set()
        free = (number for number in map(str, count(1)) if number not in taken)
        self._marks = dict(zip(free, marks, strict=False))
        self._spelt = {
            ord(mark): opening + number + closing for number, mark in self._marks.items()
        }
        self.text = self.write(text)

    def write(self, text: str) -> str:
        return text.translate(self._spelt)

    def read(self, output: str) -> str:
        """`output` with a mark for each stand-in. The pipeline checks that each came back."""
        if not self._marks:
            return output
        return self._pattern.sub(lambda match: self._marks.get(match[1], match[0]), output)

    @property
    def _pattern(self) -> re.Pattern[str]:
        opening, closing = map(re.escape, self._ends)
        return re.compile(rf"{opening} ?(\d+) ?{closing}")
