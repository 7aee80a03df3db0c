"""Writing a draft several times side by side, from different first tokens, and keeping the surest.

An insertion cannot be taken back, so a poor first token spoils the sentence. The rounds that
follow show it, by being less sure.
"""

from itertools import pairwise
from statistics import fmean

import numpy as np

from twinserve_models.kermit.decoding import columns as c
from twinserve_models.kermit.decoding.columns import Opens, Table
from twinserve_models.kermit.decoding.draft import Draft, Written
from twinserve_models.kermit.network.canvas import BOUNDARY, Token
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES

# Later rounds have the largest canvases and seldom change which branch is the surest.
_BRANCHED_ROUNDS = 5

Segments = dict[tuple[int, int], Table]  # by branch and segment number


class Beam:
    """When it is done, `draft` holds the result."""

    def __init__(self, draft: Draft, width: int) -> None:
        self.draft = draft
        self.width = width
        self._table: Table | None = None
        self._history: list[Table] = []

    @property
    def size(self) -> int:
        return self.draft.size if self._table is None else len(self._table)

    @property
    def is_done(self) -> bool:
        return self.draft.is_done

    def table(self, shares_sources: bool) -> Table:
        """The sources and each branch's targets. Unless shared, the sources repeat for each."""
        if self._table is None:
            self._table = _first_table(self.draft, self.width, shares_sources)
        return self._table

    def advance(self, table: Table) -> None:
        """End a round with the table that it left."""
        draft, before = self.draft, self._table
        assert before is not None
        draft.rounds += 1
        inserted = len(table) - len(before)
        if draft.history is not None:
            self._history.append(table)
        if self.width > 1 and (draft.rounds >= _BRANCHED_ROUNDS or not inserted):
            old, new = _segments(before), _segments(table)
            kept = self._surest(new)
            inserted = sum(len(new[key]) - len(old[key]) for key in kept)
            table, self.width = _joined([new[key] for key in kept], len(draft.targets)), 1
        self._table = table
        if not inserted or self._is_out_of_rounds(table, inserted):
            self._finish(_segments(table))

    def _is_out_of_rounds(self, table: Table, inserted: int) -> bool:
        draft = self.draft
        # After a round that adds just one whole word, the last one seldom finds another.
        is_settled = inserted == 1 and not table[:, c.SPELLS].any()
        if draft.max_rounds is None or draft.rounds + is_settled < draft.max_rounds:
            return False
        return self.width == 1 and all(
            draft.targets[number].placeholders <= set(rows[:, c.PIECE].tolist())
            for (branch, number), rows in _segments(table).items()
            if branch
        )

    def _surest(self, segments: Segments) -> list[tuple[int, int]]:
        branches = range(1, self.width + 1)
        return [
            (max(branches, key=lambda branch: _sureness(segments[branch, number])), number)
            if segment.is_open
            else (0, number)
            for number, segment in enumerate(self.draft.canvas)
        ]

    def _finish(self, segments: Segments) -> None:
        draft = self.draft
        targets = {key: rows for key, rows in segments.items() if key[0]}
        for (_, number), rows in targets.items():
            target, written = draft.targets[number], _written(rows)
            draft.canvas[number].tokens = [token for token, _ in written]
            target.phrase = [phrase for _, phrase in written]
            target.token_logprobs = _token_logprobs(rows)
            target.empty_logprobs = (rows[:, c.EMPTY_LOGPROB] / c.ONE).tolist()
            target.rating = fmean(rows[:, c.RATING].tolist()) / c.ONE
        if draft.history is not None:
            draft.history += [
                {key[1]: _written(earlier[key]) for key in targets}
                for earlier in map(_segments, self._history[:-1])
            ]
        draft.is_done = True


def _first_table(draft: Draft, width: int, shares_sources: bool) -> Table:
    canvas = draft.canvas
    table = np.zeros((draft.size, c.COLUMNS), np.int32)
    table[:, : c.LINK + 1] = [t for s in canvas for t in (Token(BOUNDARY), *s.tokens)]
    table[:, c.OPENS], table[:, c.IS_TOKEN] = Opens.NOTHING, 1
    table[:, c.IS_SERIAL] = draft.decoding != "parallel"
    if draft.generator is not None:
        table[:, c.TEMPERATURE] = round(draft.temperature * c.ONE)
        table[:, c.SEED] = draft.generator.initial_seed() % 2**31
    start = sources = 0
    for number, segment in enumerate(canvas):
        rows = table[start : start + len(segment.tokens) + 1]
        rows[0, c.OPENS] = Opens.SEGMENT
        rows[:, c.LANGUAGE], rows[:, c.SEGMENT] = segment.language, number
        rows[:, c.TAGS] = segment.tag_column()
        start += len(rows)
        if (target := draft.targets.get(number)) is None:
            sources = start
            continue
        rows[:, c.MAX_TOKENS], rows[:, c.INSISTS] = target.max_tokens, target.insists
        rows[:, c.PLACEHOLDERS] = sum(1 << PLACEHOLDER_PIECES.index(p) for p in target.placeholders)
        if segment.tokens:
            rows[1:, c.PHRASE] = [1 + (phrase or 0) for phrase in target.phrase]
            rows[1:-1, c.IS_TIED] = rows[1:-1, c.PHRASE] == rows[2:, c.PHRASE]
            rows[1:, c.IS_BANNED] = [t.piece in target.banned_pieces for t in segment.tokens]
    table[sources, c.OPENS] = Opens.DRAFT
    table[0, c.OPENS] = Opens.CANVAS
    branches = []
    for rank in range(width):
        table[sources:, c.BRANCH], table[sources:, c.FIRST_RANK] = rank + 1, rank
        branches.append(table[sources if rank and shares_sources else 0 :].copy())
    branches[0][0, c.IS_FIRST] = 1
    return np.concatenate(branches)


def _segments(table: Table) -> Segments:
    starts = (table[:, c.OPENS] != Opens.NOTHING).nonzero()[0]
    keys = zip(table[starts, c.BRANCH].tolist(), table[starts, c.SEGMENT].tolist(), strict=True)
    bounds = pairwise([*starts.tolist(), len(table)])
    return {key: table[start:end] for key, (start, end) in zip(keys, bounds, strict=True)}


def _joined(segments: list[Table], targets: int) -> Table:
    """One canvas, whose targets may come from different branches."""
    table = np.concatenate(segments)
    table[0, c.IS_FIRST] = 1
    table[len(table) - sum(map(len, segments[-targets:])), c.OPENS] = Opens.DRAFT
    table[0, c.OPENS] = Opens.CANVAS
    return table


def _token_logprobs(rows: Table) -> list[float]:
    pairs = zip(rows[1:, c.LOGPROB].tolist(), rows[1:, c.PHRASE].tolist(), strict=True)
    return [logprob / c.ONE for logprob, phrase in pairs if not phrase]


def _sureness(rows: Table) -> float:
    return fmean(_token_logprobs(rows) or rows[:, c.EMPTY_LOGPROB] / c.ONE)


def _written(rows: Table) -> Written:
    return [
        (Token(piece, case, link), phrase - 1 if phrase else None)
        for piece, case, link, phrase in rows[1:, : c.PHRASE + 1].tolist()
    ]
