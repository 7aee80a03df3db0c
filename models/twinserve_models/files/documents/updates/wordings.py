"""The translation memory that an output and its record make: what a new entry can take over."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from twinserve_models.files.documents.nodes import LITERAL, Entry, Written
from twinserve_models.files.documents.updates.record import Author, Retired

Key = tuple[str, str]

_CANDIDATES = 32  # of the translations of one text


@dataclass(eq=False, slots=True)
class Wording:
    name: str  # the key that it stood under
    written: Written
    by: Author
    retired: Retired | None = None  # what the record keeps of it, unless it is taken
    entry: Entry | None = None  # that holds it, if it stays
    is_taken: bool = False


class Wordings:
    def __init__(self, retired: Sequence[Retired]) -> None:
        self.leaving: dict[Key, deque[Wording]] = defaultdict(deque)  # their entry changes or goes
        self.staying: dict[Key, deque[Wording]] = defaultdict(deque)  # only reviewed ones
        self.returning = [
            Wording("", Written(each.translation), "person", each) for each in retired
        ]
        self._retired: dict[Key, deque[Wording]] = defaultdict(deque)
        for wording, each in zip(self.returning, retired, strict=True):
            self._retired[each.context, " ".join(each.source.split())].appendleft(wording)

    def find(self, source: Entry, problem_with: Callable[[str], str | None]) -> Wording | None:
        """One that moves is taken as it is, but one that is copied or comes back has to fit."""
        key = memory_key(source)
        leaving = self.leaving.get(key, deque())
        while len(leaving) > 1 and leaving[0].is_taken:
            leaving.popleft()
        moving = next(iter(_ranked(source, leaving)), None)
        if source.context == LITERAL:  # the same figure under another key is another thing
            return moving if moving and moving.name == source.name else None
        if moving and moving.by == "person":
            return moving
        retired = islice(self._retired.get((key[0], " ".join(key[1].split())), ()), _CANDIDATES)
        back = (
            each for each in retired if each.retired and source.gist(each.retired.source) == key[1]
        )
        others = _ranked(source, [*back, *islice(self.staying.get(key, ()), _CANDIDATES)])
        return next((each for each in others if not problem_with(each.written.value)), moving)


def memory_key(source: Entry) -> Key:
    return source.context, source.gist(source.value)


def _ranked(source: Entry, wordings: Iterable[Wording]) -> list[Wording]:
    """A person's before the model's, each one once, and then one from under the same key."""

    def rank(each: Wording) -> tuple[bool, ...]:
        is_copy = each.written.value == source.value
        return each.by != "person", each.is_taken, each.name != source.name, is_copy

    return sorted(islice(wordings, _CANDIDATES), key=rank)
