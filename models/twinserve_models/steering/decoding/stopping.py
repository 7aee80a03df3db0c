"""Where a continuation ends, and how much of it is safe to send before that is known."""

import re
from collections.abc import Sequence

# The next character has to be there: "3." may become "3.5", and "Stop!" may go on with "he said".
_SENTENCE_END = re.compile(r"""[.!?…]+["'”’)\]]*(?=[^\S\n]*\n|\s+(?P<next>\S))""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-HJ-Z]|[A-Za-z]\.[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt"
    r"|Capt|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Fig|Vol|vs)|(?:\A|\n)\d{1,2})\Z"
)
_LOOKBACK = 8


class Transcript:
    """A growing text, cut at the first stop string or after `max_sentences`."""

    def __init__(self, stops: Sequence[str], max_sentences: int | None, prompt: str = "") -> None:
        self.text = ""
        self.settled = 0  # nothing that follows can take back `text[:settled]`
        self.has_ended = False
        self._stops = stops
        self._sentences_left = max_sentences
        self._prompt_end = prompt[-_LOOKBACK:]  # it may hold half of an abbreviation
        self._counted = 0

    def push(self, piece: str) -> None:
        self.text += piece
        if not self._stops and self._sentences_left is None:
            self.settled = len(self.text)
            return
        cuts = [self.text.find(stop, self.settled) for stop in self._stops]
        cuts = [cut for cut in (*cuts, self._last_sentence_end()) if cut >= 0]
        if cuts:
            self.text = self.text[: min(cuts)]
            self.end()
            return
        limit = len(self.text if self._sentences_left is None else self.text.rstrip())
        while self.settled < limit and not self._may_start_stop(self.text[self.settled :]):
            self.settled += 1

    def end(self) -> None:
        self.has_ended = True
        self.settled = len(self.text)

    def _may_start_stop(self, tail: str) -> bool:
        return any(stop.startswith(tail) for stop in self._stops)

    def _last_sentence_end(self) -> int:
        if self._sentences_left is None:
            return -1
        for match in _SENTENCE_END.finditer(self.text, self._counted):
            self._counted = match.end()
            before = (self._prompt_end + self.text[: match.start()])[-_LOOKBACK:]
            if match["next"] and (
                match["next"].islower() or (match[0] == "." and _ABBREVIATION.search(before))
            ):
                continue
            self._sentences_left -= 1
            if self._sentences_left == 0:
                return match.end()
        return -1
