"""Keeping banned words out of one continuation, by refusing each token that would complete one."""

from copy import copy

from twinserve_models.steering.backbone.vocabulary import Detokeniser
from twinserve_models.steering.bans import Bans
from twinserve_models.steering.lanes import MAX_REFUSALS

_EARNED = 2  # refusals, with each token taken: so bans can at most treble a text's passes


class Guard:
    def __init__(self, bans: Bans, prompt: str, detokeniser: Detokeniser) -> None:
        self.is_stuck = False  # the model insists, so the text ends before its last token
        self._bans = bans
        self._detokeniser = detokeniser  # the continuation's own
        # A caller may show the text after its prompt or alone.
        self._tails = {bans.tail_of(prompt), ""}
        self._patience = MAX_REFUSALS

    def refuses(self, token: int) -> bool:
        piece = copy(self._detokeniser).push(token)
        if not any(self._bans.completes(tail, piece) for tail in self._tails):
            self._tails = {self._bans.tail_of(tail + piece) for tail in self._tails}
            self._patience = min(self._patience + _EARNED, MAX_REFUSALS)
            return False
        self._patience -= 1
        self.is_stuck = self._patience < 0
        return not self.is_stuck
