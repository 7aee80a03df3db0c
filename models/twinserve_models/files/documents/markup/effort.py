"""A bound on how often a parser may read the same text, which keeps its cost linear."""

from twinserve_models.files.documents.budget import require_awaited
from twinserve_models.files.inline.parts import UnusableError

_TO_BEGIN_WITH = 2_000


class TooIntricateError(UnusableError):
    pass


class Effort:
    def __init__(self, characters: int) -> None:
        self._left = characters + _TO_BEGIN_WITH

    def spend(self, characters: int) -> None:
        require_awaited()
        self._left -= characters
        if self._left < 0:
            raise TooIntricateError("too much is opened here that is never closed")
