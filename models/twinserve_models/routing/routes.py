"""Which translator takes a pair of languages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from twinserve_models.errors import InputError
from twinserve_models.routing.members import KermitMember, Member
from twinserve_models.translation.languages.names import listed

PIVOT = "en"
_MOST_DEFAULT_TARGETS = 8


class Route(NamedTuple):
    first: Member
    second: Member | None = None  # which translates from the English that the first writes


class Routes:
    """`named` are those that the user chose. The others only take the pairs that they leave."""

    def __init__(self, named: Sequence[Member], others: Sequence[Member] = ()) -> None:
        self.named, self.members = named, [*named, *others]
        self.languages = _languages_of(self.members)
        self._named_languages = _languages_of(named)

    def find(self, source: str, target: str) -> Route | None:
        if source == target:
            return None
        if member := self.direct(source, target):
            return Route(member)
        first, second = self.direct(source, PIVOT), self.direct(PIVOT, target)
        return Route(first, second) if first and second else None

    def require(self, source: str, target: str) -> Route:
        if route := self.find(source, target):
            return route
        raise InputError(
            f"No translator here goes from {source} into {target}, directly or through English. "
            "Name one that does with --translator.",
            "targets",
        )

    def warning(self, target: str, route: Route) -> str | None:
        """Whoever names translators may not expect another's licence."""
        if all(member in self.named for member in route if member):
            return None
        return (
            f"{target}: the named translators lack this pair, so the bundled one is used, whose "
            "terms forbid commercial use. Name one that has it, or `bundled`, with --translator"
        )

    def targets(self, source: str) -> list[str]:
        """All that it can be put into."""
        direct = self._written_from(source)
        reached = direct | self._written_from(PIVOT) if PIVOT in direct else direct
        return [tag for tag in self.languages if tag in reached and tag != source]

    def usual_targets(self, sources: Sequence[str]) -> list[str]:
        """The named translators' languages within reach of `sources`. None, if they are many."""
        reached = {target for source in sources for target in self.targets(source)}
        targets = [tag for tag in self._named_languages if tag in reached]
        is_kermits = all(isinstance(member, KermitMember) for member in self.named)
        return targets if is_kermits or len(targets) <= _MOST_DEFAULT_TARGETS else []

    def default_targets(self, sources: Sequence[str]) -> list[str]:
        if targets := self.usual_targets(sources):
            return targets
        if not (reached := self.targets(sources[0])):
            raise InputError(f"No translator here goes from {sources[0]}.", "source")
        raise InputError(f"Name the targets, from among {listed(reached)}.", "targets")

    def direct(self, source: str, target: str) -> Member | None:
        return next((each for each in self.members if target in each.pairs.get(source, ())), None)

    def _written_from(self, source: str) -> set[str]:
        return set().union(*(member.pairs.get(source, ()) for member in self.members))


def _languages_of(members: Iterable[Member]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(tag for member in members for tag in member.languages))
