"""Pairing the blocks of a translated page with its source's, though people have edited both.

The record says what each block held at the last update, and for a block that it does not know
the model's draft stands in. So only texts in the same language are ever compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from twinserve_models.files.documents.alignment import Alignment, Likeness
from twinserve_models.files.documents.document import Page
from twinserve_models.files.documents.links import Child, Link
from twinserve_models.files.documents.nodes import LITERAL, Entry
from twinserve_models.files.documents.record import Note

PIECES = "pieces"  # the context of a translation that people have split or joined

# Of likeness, from 0 to 1:
_ALIKE = 0.2  # enough to pair two blocks that are each other's most similar
_MOVED = 0.45  # and to pair them out of order
_PLAUSIBLE = 0.08  # enough for two that also stand in the same place
_COVERED = 0.3  # the share of a piece that its neighbour's counterpart must hold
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
        self.guessed: list[Link] = []  # paired by their place alone

    def pair(self, expected: Sequence[Link], children: Sequence[Child], has_record: bool) -> None:
        """Gives each link its block of the output."""
        self._expected, self._has_record = expected, has_record
        self._olds = olds = [child for child in children if isinstance(child, Entry)]
        self._ties = count(max((link.tie for link in expected), default=0) + 1)
        self._pieces: dict[Child, int] = {}
        were = [(link.name, " ".join(self._text(link).split())) for link in expected]
        are = [(old.name, " ".join(old.value.split())) for old in olds]
        self._alignment = alignment = Alignment(len(expected), len(olds))
        self._likeness = Likeness(were, are)

        noted = [key if link.note else None for key, link in zip(were, expected, strict=True)]
        alignment.match(noted, are)
        alignment.move(noted, are)
        if self._page.is_timed:
            frames = [(link.note or link.source or Note("")).frame for link in expected]
            alignment.match(
                [tuple(f) if f else None for f in frames], [tuple(o.frame) for o in olds]
            )
        alignment.match(were, are)
        left, right = alignment.rest()
        self.wants_drafts = any(olds[j].write for j in right) and any(
            _is_prose(expected[i]) and not expected[i].note for i in left
        )
        alignment.resemble(self._likeness, _ALIKE, _MOVED)
        self._tie_pieces()
        for gap in list(alignment.gaps()):
            self._pair_by_place(*gap)
        for i, j in alignment.pairs.items():
            expected[i].old = olds[j]
        if len(self.guessed) > _MAX_GUESSED * sum(map(_is_prose, expected)):
            self.doubts += [_doubt(link.old, link, False) for link in self.guessed]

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

    def _tie_pieces(self) -> None:
        """Ties a leftover block to the pair beside it, if the other side holds its text."""
        pairs, likeness = self._alignment.pairs, self._likeness
        back = {j: i for i, j in pairs.items()}
        self._left_out: tuple[set[int], set[int]] = set(), set()
        for gap in list(self._alignment.gaps()):
            for side, partners in enumerate((pairs, back)):
                for run in (gap[side], gap[side][::-1]):
                    step = 1 if run is gap[side] else -1
                    if not run or (beside := run[0] - step) not in partners:
                        continue
                    other, held = partners[beside], likeness.grams(side, beside)
                    if not (self._is_prose(side, beside) and self._is_prose(1 - side, other)):
                        continue
                    for index in run:
                        grams = likeness.grams(side, index)
                        share = likeness.weight((grams - held) & likeness.grams(1 - side, other))
                        if index in self._left_out[side] or not self._is_prose(side, index):
                            break
                        if share <= _COVERED * likeness.weight(grams):
                            break
                        self._left_out[side].add(index)
                        head = other if side else beside
                        self._tie([head] + [index] * (not side), [index] * side)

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
            for i, j in zip(prose, right, strict=True):
                self._pair_new(i, j)
        elif noted or not self._has_record:
            self._tie(prose, right)
            if not noted:
                self.doubts.append(_doubt(olds[right[0]], links[prose[0]], is_structural=True))

    def _pair_new(self, i: int, j: int) -> None:
        link, old = self._expected[i], self._olds[j]
        if old.name not in _LABELS and self._likeness.score(i, j) < _PLAUSIBLE:
            if self._has_record:
                return  # a translator has added a block just where the source has gained one
            if len(old.value.split()) > _MAX_LABEL_WORDS:
                self.doubts.append(_doubt(old, link, is_structural=False))
            else:
                self.guessed.append(link)
        self._alignment.pairs[i] = j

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
