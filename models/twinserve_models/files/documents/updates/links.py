"""A node of the source, of the output and of the record that belong together."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass

from twinserve_models.files.documents.nodes import Entry, Group, Unit, Written
from twinserve_models.files.documents.updates.record import Author, Note

Child = Entry | Group


@dataclass(eq=False, slots=True)
class Link:
    source: Child | None = None
    old: Child | None = None
    note: Note | None = None
    children: "Sequence[Link]" = ()
    tie: int = 0  # shared by blocks that translate their sources only together
    is_same_entry: bool = True  # and not just one that the source now has in its place
    # What the update decides:
    new: Written | None = None
    by: Author = "person"
    former_draft: str | None = None  # as in its note
    is_dropped: bool = False  # it is not in the new output
    obsolete: str | None = None  # what stands in its place, now that its source is gone

    @property
    def name(self) -> str:
        node = self.source or self.old
        return self.note.key if self.note else node.name if node else ""

    @property
    def is_own(self) -> bool:
        """Only the output has it, and no source ever had."""
        return self.source is None and (self.note is None or self.note.source is None)

    @property
    def was(self) -> str | None:
        """The source that the output's entry translates."""
        if isinstance(self.old, Unit) and self.old.shows_source:
            return self.old.value
        if self.note and self.note.source is not None:
            return self.note.source
        return self.source.value if isinstance(self.source, Entry) else None

    @property
    def has_same_source(self) -> bool:
        source, was = self.source, self.was
        if not isinstance(source, Entry) or was is None:
            return False
        if isinstance(self.old, Unit) and self.old.context != source.context:
            return False
        return was == source.value or source.gist(was) == source.gist(source.value)

    @property
    def framed(self) -> list[str]:
        """The source's frame at the last update."""
        if self.note and self.note.frame is not None:
            return self.note.frame
        return self.source.frame if self.source else []


def arranged(
    standing: Sequence[Link], by_source: Sequence[Link], moved: Container[Link] = ()
) -> list[Link]:
    """The output's order, in which what is new or has moved follows the source's node before it."""
    if not moved and all(link.old for link in by_source):
        return list(standing)
    runs: dict[Link | None, list[Link]] = {None: []}  # a block takes its other pieces along
    last: Link | None = None
    for link in standing:
        if link in moved and last and last.is_own and last.old and last.old.is_comment:
            runs[link] = [*runs.pop(last), link]
            last = link
            continue
        is_preamble = last is None and link.is_own
        if not is_preamble and not (link.is_own and link.tie):
            runs[last := link] = []
        runs[last].append(link)
    behind: dict[Link | None, list[Link]] = defaultdict(list)
    last = None
    for link in by_source:
        if link.old and link not in moved:
            last = link
        else:
            behind[last] += runs.pop(link, [link])
    return [link for first, run in runs.items() for link in (*run, *behind[first])]
