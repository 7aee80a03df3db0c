"""Pairing two rows of things, first by what is surest, in about linear time."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

Keys = Sequence[Hashable | None]  # None pairs with nothing
Gap = tuple[list[int], list[int]]

_ROUNDS = 4  # in a smaller gap, less is needed to tell one thing from the others
_MARKUP = re.compile(r"<[^<>]*>|\]\([^()]*\)")
_WORD = re.compile(r"</?\w+/?>|(\w+)")  # a bare tag tells nothing
_GRAM = 4
_SHORTLIST = 8  # the texts that share most with one are scored
_MAX_SHARERS = 30  # a gram that more texts have tells nothing about one


class Alignment:
    """`pairs` leads from left to right. Those that are `moved` break the order of the others."""

    def __init__(self, left: int, right: int) -> None:
        self.pairs: dict[int, int] = {}
        self.moved: set[int] = set()
        self._sizes = left, right

    def gaps(self) -> Iterator[Gap]:
        """What is left over on the two sides, between each two pairs that are in order."""
        taken, before = set(self.pairs.values()), (-1, -1)
        in_order = sorted(pair for pair in self.pairs.items() if pair[0] not in self.moved)
        for after in [*in_order, self._sizes]:
            if after[0] - before[0] > 1 or after[1] - before[1] > 1:
                left = [i for i in range(before[0] + 1, after[0]) if i not in self.pairs]
                right = [j for j in range(before[1] + 1, after[1]) if j not in taken]
                if left or right:
                    yield left, right
            before = after

    def rest(self) -> Gap:
        taken = set(self.pairs.values())
        return (
            [i for i in range(self._sizes[0]) if i not in self.pairs],
            [j for j in range(self._sizes[1]) if j not in taken],
        )

    def match(self, left: Keys, right: Keys) -> None:
        """Pairs equal keys in order: those that a gap has once, then those beside a pair."""
        if not self.pairs and left == right and None not in left:
            self.pairs = {i: i for i in range(len(left))}
            return

        def is_equal(pair: tuple[int, int]) -> bool:
            return left[pair[0]] is not None and left[pair[0]] == right[pair[1]]

        for _ in range(_ROUNDS):
            count = len(self.pairs)
            for own, other in list(self.gaps()):
                here, there = _places(left, own), _places(right, other)
                once = (key for key in here if len(here[key]) == len(there.get(key, ())) == 1)
                self.pairs.update(_rising((here[key][0], there[key][0]) for key in once))
            for step in (1, -1):
                for own, other in list(self.gaps()):
                    ends = zip(own[::step], other[::step], strict=False)
                    self.pairs.update(takewhile(is_equal, ends))
            if len(self.pairs) == count:
                break
        for gap in list(self.gaps()):
            self.pairs.update(_rising(_in_turn(left, right, gap)))

    def move(self, left: Keys, right: Keys) -> None:
        """Pairs equal keys wherever they stand."""
        self._add_moves(_in_turn(left, right, self.rest()))

    def resemble(self, likeness: "Likeness", least: float, least_to_move: float) -> None:
        """Pairs texts each of which is the other's most similar one."""
        for _ in range(_ROUNDS):
            found = [pair for gap in self.gaps() for pair in _rising(likeness.best(gap, least))]
            self.pairs.update(found)
            if not found:
                break
        self._add_moves(likeness.best(self.rest(), least_to_move))

    def _add_moves(self, pairs: Iterable[tuple[int, int]]) -> None:
        for i, j in list(pairs):
            self.pairs[i] = j
            self.moved.add(i)


class Likeness:
    """How alike texts are, by the runs of letters that they share. Rare ones count more."""

    def __init__(
        self, left: Sequence[tuple[str, str]], right: Sequence[tuple[str, str]], margin: float = 0.0
    ) -> None:
        """Each is a kind and a text. Only those of a kind can be the most similar.

        It has to be so by the `margin`, a share of its score.
        """
        self._sides, self._margin = (left, right), margin
        self._grams: dict[str, frozenset[str]] = {}

    def score(self, i: int, j: int) -> float:
        left, right = self.grams(0, i), self.grams(1, j)
        sizes = self.weight(left) * self.weight(right)
        return self.weight(left & right) / math.sqrt(sizes) if sizes else 0.0

    def best(self, gap: Gap, least: float) -> list[tuple[int, int]]:
        if not all(gap):
            return []
        sharers: dict[tuple[str, str], list[int]] = defaultdict(list)
        for j in gap[1]:
            for gram in self.grams(1, j):
                sharers[self._sides[1][j][0], gram].append(j)
        scored = []
        for i in gap[0]:
            shared: Counter[int] = Counter()
            for gram in self.grams(0, i):
                if len(others := sharers.get((self._sides[0][i][0], gram), ())) <= _MAX_SHARERS:
                    shared.update(others)
            likeliest = sorted(shared, key=lambda j: (-shared[j], j))[:_SHORTLIST]
            scored += [(-self.score(i, j), i, j) for j in likeliest]
        ranked: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
        for negated, i, j in sorted(scored):
            ranked[0, i].append((-negated, j))
            ranked[1, j].append((-negated, i))

        def favourite(side: int, index: int) -> int | None:
            (score, other), *rivals = ranked[side, index][:2]
            is_clear = not rivals or rivals[0][0] <= score * (1 - self._margin)
            return other if score >= least and is_clear else None

        chosen = ((i, favourite(0, i)) for i in gap[0] if (0, i) in ranked)
        return [(i, j) for i, j in chosen if j is not None and favourite(1, j) == i]

    def length(self, side: int, index: int) -> int:
        """Of its words, less any tags and addresses."""
        return len(_MARKUP.sub("", self._sides[side][index][1]))

    def grams(self, side: int, index: int) -> frozenset[str]:
        return self._grams_of(self._sides[side][index][1])

    def weight(self, grams: Iterable[str]) -> float:
        weights = self._weights
        return math.fsum(weights.get(gram, 1.0) for gram in grams)

    @cached_property
    def _weights(self) -> dict[str, float]:
        """From a sample of the texts."""
        texts = [text for _, text in self._sides[1]]
        sample = dict.fromkeys(texts[:: len(texts) // 300 + 1])
        counts = Counter(gram for text in sample for gram in self._grams_of(text))
        return {gram: count**-0.5 for gram, count in counts.items()}

    def _grams_of(self, text: str) -> frozenset[str]:
        if text not in self._grams:
            words = [f" {word} " for word in _WORD.findall(text.casefold()) if word]
            self._grams[text] = frozenset(
                word[n : n + _GRAM] for word in words for n in range(max(1, len(word) - _GRAM + 1))
            )
        return self._grams[text]


def _places(keys: Keys, indices: Iterable[int]) -> dict[Hashable, deque[int]]:
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for index in indices:
        if keys[index] is not None:
            places[keys[index]].append(index)
    return places


def _in_turn(left: Keys, right: Keys, gap: Gap) -> list[tuple[int, int]]:
    waiting = _places(right, gap[1])
    return [(i, waiting[left[i]].popleft()) for i in gap[0] if waiting.get(left[i])]


def _rising(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most of these pairs that are in order on both sides."""
    ends: list[int] = []
    lasts: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in sorted(pairs):
        length = bisect_left(ends, pair[1])
        before[pair] = lasts[length - 1] if length else None
        ends[length : length + 1], lasts[length : length + 1] = [pair[1]], [pair]
    chain, last = [], lasts[-1] if lasts else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]
