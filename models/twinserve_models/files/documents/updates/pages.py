"""Pairing the blocks of a translated page with its source's, though people have edited both.

The record says what each block held at the last update, and for a block that it does not know
the model's draft stands in. So only texts in the same language are ever compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import count, product, takewhile
from typing import NamedTuple

from twinserve_models.files.documents.document import Page
from twinserve_models.files.documents.nodes import LITERAL, Entry
from twinserve_models.files.documents.updates.alignment import Alignment, Likeness
from twinserve_models.files.documents.updates.links import Child, Link
from twinserve_models.files.documents.updates.record import Note

PIECES = "pieces"  # the context of a translation that people have split or joined

# Of likeness, from 0 to 1. People's paragraphs nearly always have over 0.3 with their drafts, and
# under 0.3 with those of their neighbours.
_CERTAIN = 0.5  # whatever their lengths and places
_SURE = 0.3
_PLAUSIBLE = 0.15
_MARGIN = 0.15  # the share by which the most similar block has to beat the next
_COVERED = 0.3  # the share of a piece that its neighbour's counterpart must hold

_MAX_STRETCH = 1.6  # of a translation's length against its draft's
_SLACK_CHARACTERS = 30
_MAX_LABEL_WORDS = 12  # a shorter text may share nothing with its draft
_MAX_GUESSED = 0.25  # the share of a page's paragraphs that may be paired by their place alone
_BLANK_LINE = "\n\n"
_LABELS = ("heading", "cell")


class Doubt(NamedTuple):
    line: int  # in the output
    source_line: int
    is_structural: bool  # it would stand whatever the drafts say


class PagePairing:
    def __init__(self, page: Page, drafts: Mapping[Entry, str] | None) -> None:
        self._page, self._drafts = page, drafts or {}
        self.wants_drafts = False
        self.doubts: list[Doubt] = []  # what cannot be paired with confidence
        self.guessed: dict[Link, float] = {}  # paired more by their place than by their likeness

    def pair(self, expected: Sequence[Link], children: Sequence[Child], has_record: bool) -> None:
        """Gives each link its block of the output."""
        self._expected, self._has_record = expected, has_record
        self._olds = olds = [child for child in children if isinstance(child, Entry)]
        self._ties = count(max((link.tie for link in expected), default=0) + 1)
        self._pieces: dict[Child, int] = {}
        were = [(link.name, " ".join(self._text(link).split())) for link in expected]
        are = [(old.name, " ".join(old.value.split())) for old in olds]
        self._alignment = alignment = Alignment(len(expected), len(olds))
        self._likeness = Likeness(were, are, _MARGIN)

        noted = [key if link.note else None for key, link in zip(were, expected, strict=True)]
        alignment.match(noted, are)
        alignment.move(noted, are)
        if self._page.is_timed:
            self._pair_by_frames()
        alignment.match(were, are)
        exact, (left, right) = set(alignment.pairs), alignment.rest()
        self.wants_drafts = any(olds[j].write for j in right) and any(
            _is_prose(expected[i]) and not expected[i].note for i in left
        )
        alignment.resemble(self._likeness, _PLAUSIBLE, _CERTAIN)
        self._tie_pieces()
        for gap in list(alignment.gaps()):
            self._pair_by_place(*gap)
        for i, j in alignment.pairs.items():
            if i in exact or self._is_credible(i, j):
                expected[i].old = olds[j]
        blind = [link for link, score in self.guessed.items() if score < _PLAUSIBLE]
        if len(blind) > _MAX_GUESSED * sum(map(_is_prose, expected)):
            self.doubts += [_doubt(link.old, link, is_structural=False) for link in blind]

    def settle_ties(self, standing: list[Link], by_source: list[Link], moved: set[Link]) -> None:
        """Tied blocks stay as they are while all their sources do. Otherwise they all give way."""
        for link in standing:
            link.tie = self._pieces.get(link.old, link.tie) if link.old else link.tie
        places = {link: n for n, link in enumerate(each for each in by_source if _is_prose(each))}
        tied: dict[int, list[Link]] = defaultdict(list)
        for link in dict.fromkeys([*self._expected, *standing]):
            if link.tie:
                tied[link.tie].append(link)
        order = {link.old: n for n, link in enumerate(standing)}
        for links in tied.values():
            sources = [link for link in links if not link.is_own]
            olds = sorted((link.old for link in links if link.old), key=order.__getitem__)
            is_whole = all(link.has_same_source and link in places for link in sources) and all(
                places[link] == places[sources[0]] + n for n, link in enumerate(sources)
            )
            is_tied = len(sources) != len(olds) and bool(sources and olds)
            for link in links:
                link.old, link.tie = None, link.tie * (is_tied and is_whole)
            if is_tied and not is_whole:
                if min(len(sources), len(olds)) > 1:
                    self.doubts.append(_doubt(olds[0], sources[0], is_structural=True))
                was = "\n\n".join(link.was or "" for link in sources)
                for old in olds:
                    standing[order[old]] = Link(old=old, note=Note(old.name, was, context=PIECES))
                for link in sources:
                    link.note = None
                continue
            takers = sources[:1] if is_tied else sources
            for n, old in enumerate(olds):
                link = takers[n] if n < len(takers) else Link(tie=links[0].tie)
                link.old, standing[order[old]] = old, link
            if is_tied and sources[0] not in moved:
                moved.difference_update(sources)

    def _text(self, link: Link) -> str:
        if link.note:
            return link.note.translation or ""
        assert isinstance(link.source, Entry)
        return self._drafts.get(link.source, link.source.value)

    def _pair_by_frames(self) -> None:
        """Recorded blocks first, as a new one may have the frame that an old one had."""
        links, alignment, theirs = (
            self._expected,
            self._alignment,
            [tuple(o.frame) for o in self._olds],
        )

        before, (left, right) = dict(alignment.pairs), alignment.rest()
        noted, found = sum(bool(links[i].note) for i in left), len(right)
        for holders in ([e.note for e in links], [e.note or e.source for e in links]):
            alignment.match([tuple(h.frame) if h and h.frame else None for h in holders], theirs)
            # Retiming a run of cues can put each at the times of its neighbour.
            if noted == found and any(
                len(own) != len(other) and other for own, other in alignment.gaps()
            ):
                alignment.pairs = before
                return

    def _tie_pieces(self) -> None:
        """Ties a leftover block to the pair beside it, if the other side holds its text."""
        pairs = self._alignment.pairs
        partners = pairs, {j: i for i, j in pairs.items()}
        self._left_out: tuple[set[int], set[int]] = set(), set()
        for gap, side, step in product(list(self._alignment.gaps()), (0, 1), (1, -1)):
            if not (run := gap[side][::step]) or (beside := run[0] - step) not in partners[side]:
                continue
            other = partners[side][beside]
            room = self._likeness.length(1 - side, other) - self._likeness.length(side, beside)
            for index in takewhile(partial(self._is_piece, side, beside, other, room), run):
                self._left_out[side].add(index)
                self._tie([other] if side else [beside, index], [index] * side)

    def _is_piece(self, side: int, beside: int, other: int, room: int, index: int) -> bool:
        """`room` is how much longer `other` is than its partner `beside`."""
        blocks = (side, index), (side, beside), (1 - side, other)
        if index in self._left_out[side] or not all(self._is_prose(*block) for block in blocks):
            return False
        likeness = self._likeness
        own, held, whole = (likeness.grams(*block) for block in blocks)
        is_missed = room >= likeness.length(side, index) / _MAX_STRETCH
        shared = own & whole if is_missed else (own - held) & whole
        return room > 0 and likeness.weight(shared) > _COVERED * likeness.weight(own)

    def _pair_by_place(self, left: list[int], right: list[int]) -> None:
        left = [i for i in left if i not in self._left_out[0]]
        right = [j for j in right if j not in self._left_out[1]]
        links, olds = self._expected, self._olds
        noted = [i for i in left if (note := links[i].note) and note.translation is not None]
        if len(noted) == len(right) == 1:
            self._alignment.pairs[noted[0]] = right[0]
            return
        markup = (
            [i for i in left if not _is_prose(links[i])],
            [j for j in right if not olds[j].write],
        )
        by_kind = Alignment(*map(len, markup))
        by_kind.match([links[i].name for i in markup[0]], [olds[j].name for j in markup[1]])
        self._alignment.pairs.update((markup[0][i], markup[1][j]) for i, j in by_kind.pairs.items())

        noted = [i for i in noted if _is_prose(links[i])]
        prose = noted or [i for i in left if _is_prose(links[i]) and not links[i].note]
        right = [j for j in right if olds[j].write]
        if not prose or not right:
            return
        is_alike = [links[i].name for i in prose] == [olds[j].name for j in right]
        if noted and len(noted) == len(right):
            self._alignment.pairs.update(zip(noted, right, strict=True))
        elif is_alike and not noted:
            self._alignment.pairs.update(zip(prose, right, strict=True))
        elif self._make_one(prose, right):
            self._tie(prose, right)
        elif noted:
            self._tie(prose, right)
            self.guessed[links[prose[0]]] = _PLAUSIBLE
        elif not self._has_record:
            self._tie(prose, right)
            self.doubts.append(_doubt(olds[right[0]], links[prose[0]], is_structural=True))

    def _make_one(self, left: Sequence[int], right: Sequence[int]) -> bool:
        """Whether one side is a single block, and holds the text of each on the other side."""
        side, likeness = int(len(left) == 1), self._likeness
        pieces, (one, *more) = (right, left) if side else (left, right)
        whole = likeness.grams(1 - side, one)
        return not more and all(
            likeness.weight(own & whole) > _COVERED * likeness.weight(own)
            for own in (likeness.grams(side, index) for index in pieces)
        )

    def _is_credible(self, i: int, j: int) -> bool:
        """Whether a block that the record does not know translates this source."""
        link, old, likeness = self._expected[i], self._olds[j], self._likeness
        # A workbook's new cell at another address than its source is more likely someone's note.
        has_its_place = old.name in _LABELS and not (self._page.is_timed and self._has_record)
        if link.note or link.tie or not old.write or has_its_place:
            return True
        score = likeness.score(i, j)
        short, long = sorted(likeness.length(*at) + _SLACK_CHARACTERS for at in enumerate((i, j)))
        fits = long <= short * _MAX_STRETCH
        if score >= (_SURE if fits else _CERTAIN):
            return True
        is_label = len(old.value.split()) <= _MAX_LABEL_WORDS and not self._has_record
        if fits and (score >= _PLAUSIBLE or is_label):
            self.guessed[link] = score
        elif self._has_record:
            return False  # a translator has added a block just where the source has gained one
        else:
            self.doubts.append(_doubt(old, link, is_structural=False))
        return True

    def _tie(self, left: Sequence[int], right: Sequence[int]) -> None:
        tie = self._expected[left[0]].tie or next(self._ties)
        for i in left:
            self._expected[i].tie = tie
        self._pieces |= {self._olds[j]: tie for j in right}

    def _is_prose(self, side: int, index: int) -> bool:
        return bool(self._olds[index].write) if side else _is_prose(self._expected[index])


def around_tight_blocks(links: Sequence[Link]) -> Iterator[Link]:
    """A translator's own paragraph waits until a table or a list that has grown around it ends."""
    waiting: list[Link] = []
    for link in links:
        if link.is_own and link.old and (waiting or (_BLANK_LINE in link.old.gap and not link.tie)):
            waiting.append(link)
            continue
        if link.source and waiting:
            is_new_here = (
                not link.old or link.source.frame != link.framed or _BLANK_LINE not in link.old.gap
            )
            if _BLANK_LINE in link.source.gap or not (is_new_here or link.name == "cell"):
                yield from waiting
                waiting = []
        yield link
    yield from waiting


def _is_prose(link: Link) -> bool:
    holder = link.note or link.source
    return isinstance(holder, Note | Entry) and holder.context != LITERAL


def _doubt(old: Child | None, link: Link, is_structural: bool) -> Doubt:
    lines = [block.line if isinstance(block, Entry) else 0 for block in (old, link.source)]
    return Doubt(lines[0], lines[1], is_structural)
