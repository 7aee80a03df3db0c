"""Writing a draft several times side by side, from different first tokens, and keeping the surest.

An insertion cannot be taken back, so a poor first token spoils the sentence. The rounds that
follow show it, by being less sure.
"""

from dataclasses import replace
from statistics import fmean

from twinserve_models.kermit.decoding.draft import Draft, Target

# Later rounds have the largest canvases and seldom change which branch is the surest.
_BRANCHED_ROUNDS = 5


class Beam:
    """When it is done, `draft` holds the result."""

    def __init__(self, draft: Draft, width: int) -> None:
        self.draft = draft
        self._branches = [draft, *(_branch(draft, rank) for rank in range(1, width))]

    @property
    def width(self) -> int:
        return len(self._branches)

    @property
    def running(self) -> list[Draft]:
        return [branch for branch in self._branches if not branch.is_done]

    @property
    def size(self) -> int:
        return sum(branch.size for branch in self.running)

    @property
    def is_done(self) -> bool:
        return not self.running

    def narrow(self) -> None:
        """Call after each round. In time, each target's surest branch moves into `draft`."""
        if self.width == 1 or any(branch.rounds < _BRANCHED_ROUNDS for branch in self.running):
            return
        draft, branches = self.draft, self._branches
        best = {n: max(branches, key=lambda b: _sureness(b.targets[n])) for n in draft.targets}
        if draft.history is not None:
            histories = {n: branch.history or [] for n, branch in best.items()}
            draft.history = [
                {n: h[r][n] if r < len(h) else best[n].written(n) for n, h in histories.items()}
                for r in range(max(map(len, histories.values())))
            ]
        draft.rounds = max(branch.rounds for branch in branches)
        draft.is_done = all(branch.is_done for branch in best.values())
        for number, branch in best.items():
            draft.canvas[number] = branch.canvas[number]
            draft.targets[number] = branch.targets[number]
        self._branches = [draft]


def _branch(draft: Draft, rank: int) -> Draft:
    """A copy of a draft that has not begun. Finished segments are shared."""
    return replace(
        draft,
        canvas=[replace(s, tokens=list(s.tokens)) if s.is_open else s for s in draft.canvas],
        targets={number: target.copy() for number, target in draft.targets.items()},
        history=None if draft.history is None else [],
        first_token_rank=rank,
    )


def _sureness(target: Target) -> float:
    return fmean(target.token_logprobs or target.empty_logprobs)
