"""Writing a draft several times side by side, from different first tokens, and keeping the surest.

An insertion cannot be taken back, so a poor first token spoils the sentence. The rounds that
follow show it, by being less sure.
"""

from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from twinserve_models.kermit.decoding import columns as c
from twinserve_models.kermit.decoding.columns import Opens, Table
from twinserve_models.kermit.decoding.draft import Draft, Written
from twinserve_models.kermit.network.canvas import BOUNDARY, Token
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES

# Later rounds have the largest canvases and seldom change which branch is the surest.
_BRANCHED_ROUNDS = 5

_token = lru_cache(200_000)(Token)  # finding one is far quicker than making it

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
            self._finish(table)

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
        kept = [(0, number) for number in range(len(self.draft.canvas))]
        for number, target in self.draft.targets.items():
            rivals = [(branch, number) for branch in range(1, self.width + 1)]
            sureness = [_sureness(segments[key], len(target.phrase)) for key in rivals]
            kept[number] = rivals[sureness.index(max(sureness))]
        return kept

    def _finish(self, table: Table) -> None:
        draft = self.draft
        targets = {key: rows for key, rows in _segments(table).items() if key[0]}
        for (_, number), rows in targets.items():
            target = draft.targets[number]
            draft.canvas[number].tokens, target.phrase = _tokens(rows), _phrases(rows)
            logprobs = zip(rows[1:, c.LOGPROB].tolist(), target.phrase, strict=True)
            target.token_logprobs = [each / c.ONE for each, phrase in logprobs if phrase is None]
            target.empty_logprobs = [each / c.ONE for each in rows[:, c.EMPTY_LOGPROB].tolist()]
            target.rating = sum(rows[:, c.RATING].tolist()) / len(rows) / c.ONE
        if draft.history is not None:
            draft.history += [
                {key[1]: _written(earlier[key]) for key in targets}
                for earlier in map(_segments, self._history[:-1])
            ]
        draft.is_done = True


def _first_table(draft: Draft, width: int, shares_sources: bool) -> Table:
    canvas = draft.canvas
    table = np.zeros((draft.size, c.COLUMNS), np.int32)
    tokens = chain.from_iterable([t for s in canvas for t in (Token(BOUNDARY), *s.tokens)])
    table[:, : c.LINK + 1] = np.fromiter(tokens, np.int32).reshape(len(table), -1)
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
    firsts = table.take(starts, 0)
    keys = zip(firsts[:, c.BRANCH].tolist(), firsts[:, c.SEGMENT].tolist(), strict=True)
    bounds = pairwise([*starts.tolist(), len(table)])
    return {key: table[start:end] for key, (start, end) in zip(keys, bounds, strict=True)}


def _joined(segments: list[Table], targets: int) -> Table:
    """One canvas, whose targets may come from different branches."""
    table = np.concatenate(segments)
    table[0, c.IS_FIRST] = 1
    table[len(table) - sum(map(len, segments[-targets:])), c.OPENS] = Opens.DRAFT
    table[0, c.OPENS] = Opens.CANVAS
    return table


def _sureness(rows: Table, given: int) -> float:
    """The mean over its inserted tokens, since the others have 0; or else over its slots."""
    inserted = len(rows) - 1 - given
    logprobs: list[int] = rows[:, c.LOGPROB if inserted else c.EMPTY_LOGPROB].tolist()
    return sum(logprobs) / (inserted or len(rows))


def _tokens(rows: Table) -> list[Token]:
    return list(map(_token, *rows[1:, : c.LINK + 1].T.tolist()))


def _phrases(rows: Table) -> list[int | None]:
    return [phrase - 1 if phrase else None for phrase in rows[1:, c.PHRASE].tolist()]


def _written(rows: Table) -> Written:
    return list(zip(_tokens(rows), _phrases(rows), strict=True))
