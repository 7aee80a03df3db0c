"""Marks that come in pairs, and putting them around the words that translate what they enclosed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twinserve_models.files.inline.parts import splice
from twinserve_models.translation.protection.verbatim import find_verbatim
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, WORD

# For each of some words and each of some others: how near they are in meaning, up to 1.
Likeness = Callable[[Sequence[str], Sequence[str]], NDArray[np.float32]]

_UNIT = re.compile(r"[\w\u0300-\u036f]+(?:(?:[.,:\u00a0\u202f](?=\d)|-)\w+)*|\S")
WORDLIKE = re.compile(rf"[\w{PLACEHOLDERS}\U00100000-\U0010fffd]")
_DISTANCE_COST = 0.3  # in likeness, of a move from one end of the sentence to the other
_TEMPERATURE = 0.1


class Mark(NamedTuple):
    """A tag, a quotation mark or a bracket, at its offset in a text that is without it."""

    offset: int
    text: str
    opens: bool


@dataclass
class _Pair:
    """A mark whose partner is in another sentence has None for it, and reaches to that edge."""

    opening: str | None
    start: int
    closing: str | None = None
    end: int = 0
    inner: list["_Pair"] = field(default_factory=list)
    place: tuple[int, int] = (0, 0)  # in the translation


def insert_marks(text: str, marks: Sequence[Mark]) -> str:
    return splice(text, [(at, at, mark) for at, mark, _ in marks]) if marks else text


def carry_marks(source: str, marks: Sequence[Mark], translation: str, likeness: Likeness) -> str:
    """`translation` with the marks of `source`. They nest as they did, in whatever order."""
    if not marks or translation == source:
        return insert_marks(translation, marks)
    aligner = _Aligner(source, translation, likeness)
    root = _as_tree(marks, len(source))
    root.place = 0, len(translation)
    placed: list[Mark] = []
    # No recursion, since the text decides how deep this goes.
    waiting: list[_Pair | Mark] = [root]
    while waiting:
        if isinstance(pair := waiting.pop(), Mark):
            placed.append(pair)
            continue
        aligner.place_inner(pair)
        placed.append(Mark(pair.place[0], pair.opening or "", opens=True))
        waiting.append(Mark(pair.place[1], pair.closing or "", opens=False))
        waiting += sorted(pair.inner, key=lambda inner: inner.place)[::-1]
    return insert_marks(translation, placed)


def _as_tree(marks: Sequence[Mark], length: int) -> _Pair:
    stack = [_Pair(None, 0, end=length)]
    for offset, text, opens in marks:
        if opens:
            stack[-1].inner.append(_Pair(text, offset, end=length))
            stack.append(stack[-1].inner[-1])
        else:
            closed = stack.pop()
            closed.closing, closed.end = text, offset
            stack = stack or [_Pair(None, 0, end=length, inner=[closed])]
    return stack[0]


def _units(text: str) -> list[tuple[int, int]]:
    """Where its words and marks lie. An address or a format placeholder is one."""
    units, position = [], 0
    for start, end, *_ in find_verbatim(text):
        units += [*(unit.span() for unit in _UNIT.finditer(text, position, start)), (start, end)]
        position = end
    return units + [unit.span() for unit in _UNIT.finditer(text, position)]


class _Aligner:
    def __init__(self, source: str, translation: str, likeness: Likeness) -> None:
        self._length = len(translation)
        self._source_units, self._units = _units(source), _units(translation)
        self._source_words = [source[start:end] for start, end in self._source_units]
        self._words = [translation[start:end] for start, end in self._units]
        scores = likeness(self._source_words, self._words)
        ours, theirs = (np.linspace(0, 1, count) for count in scores.shape)
        odds = np.exp((scores - _DISTANCE_COST * abs(ours[:, None] - theirs)) / _TEMPERATURE)
        # [source words, words]: how likely each word is to translate each of the source's.
        self._origins = odds / odds.sum(0)

    def place_inner(self, outer: _Pair) -> None:
        """Give each pair directly inside `outer` a part of its place that no other has."""
        low, high = outer.place
        taken = bytearray(b"\1" * low + b"\0" * (high - low) + b"\1" * (self._length - high))
        for pair in sorted(outer.inner, key=lambda pair: (bool(pair.opening), bool(pair.closing))):
            if pair.start == pair.end:
                start = end = low if pair.start == outer.start else high
            elif (pair.start, pair.end) == (outer.start, outer.end):
                start, end = low, high
            else:
                start, end = self._find(pair, taken) or (high, high)
            start, end = (start if pair.opening else low), (end if pair.closing else high)
            pair.place = start, end
            taken[start:end] = b"\1" * (end - start)

    def _find(self, pair: _Pair, taken: bytearray) -> tuple[int, int] | None:
        marked = [
            n for n, (a, b) in enumerate(self._source_units) if a < pair.end and b > pair.start
        ]
        if not marked or not self._units:
            return None
        shares = self._origins[marked].sum(0)
        part = len(marked) == 1 and self._part_of_word(pair, marked[0], int(shares.argmax()))
        if part and taken.find(1, *part) < 0:
            return part
        # The run of free words with the most evidence for it. It ends with a mark only if the
        # source's does, and never with a comma, which most languages put outside.
        first, last = self._source_words[marked[0]], self._source_words[marked[-1]]
        best, run_start, run_gain = None, None, 0.0
        for (start, end), word, share in zip(self._units, self._words, shares, strict=True):
            is_word = WORDLIKE.search(word)
            if taken.find(1, start, end) >= 0:
                run_start = None
                continue
            if run_start is None or run_gain < 0:
                run_start, run_gain = start if is_word or word == first else None, 0.0
            run_gain += share - 0.5
            may_end = is_word or (word == last != ",")
            if run_start is not None and may_end and (best is None or run_gain > best[0]):
                best = run_gain, run_start, end
        return best[1:] if best else None

    def _part_of_word(self, pair: _Pair, marked: int, unit: int) -> tuple[int, int] | None:
        """The 2 of H2O stays where it is, and a word's first letter marks its translation's."""
        (source_start, source_end), (start, end) = self._source_units[marked], self._units[unit]
        before, after = max(0, pair.start - source_start), max(0, source_end - pair.end)
        if not (before or after):
            return None
        if self._source_words[marked] == self._words[unit]:
            return start + before, end - after
        unit *= marked > 0  # a sentence's first letter stays the first
        start, is_initial = self._units[unit][0], not before and pair.end - source_start == 1
        return (start, start + 1) if is_initial and self._words[unit].isalpha() else None


def share_out(
    likeness: Likeness, words: Sequence[str], sentences: Sequence[str]
) -> list[list[str]]:
    """Give each word to a sentence, in order, so that words land near sources like them."""
    if len(sentences) <= 1 or not words:
        return [list(words) if number == 0 else [] for number in range(len(sentences))]
    own_words = [WORD.findall(sentence) or [""] for sentence in sentences]
    scores = likeness(words, [word for own in own_words for word in own])
    starts = np.cumsum([0, *map(len, own_words[:-1])])
    # best[w, s]: the best total for words up to w, with word w in sentence s.
    best = np.maximum.reduceat(scores, starts, axis=1)
    for word in range(1, len(words)):
        best[word] += np.maximum.accumulate(best[word - 1])
    shares: list[list[str]] = [[] for _ in sentences]
    last = len(sentences) - 1
    for word in reversed(range(len(words))):
        last = int(best[word, : last + 1].argmax())
        shares[last].insert(0, words[word])
    return shares


def same_words(words: Sequence[str], others: Sequence[str]) -> NDArray[np.float32]:
    """The `Likeness` for a network that has none of its own."""
    same = np.array(words, dtype=object)[:, None] == np.array(others, dtype=object)
    return np.asarray(same, np.float32)
