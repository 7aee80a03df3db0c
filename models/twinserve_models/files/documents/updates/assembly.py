"""The new output and its notes, from what an update has decided."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, zip_longest

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Page
from twinserve_models.files.documents.nodes import Entry, Group, Unit
from twinserve_models.files.documents.updates.links import Child, Link
from twinserve_models.files.documents.updates.record import Note
from twinserve_models.files.documents.updates.update import Update


class Assembly:
    def __init__(self, update: Update) -> None:
        self._document, self._language, self._root = update.document, update.language, update.root
        self._output = update.earlier.document if update.earlier else None
        self._is_page = isinstance(update.document, Page)
        self._staying: list[Entry] = []

    def text(self) -> str:
        """Raises DataError rather than give a file that does not parse, or has lost something."""
        text, output = self._written(self._root), self._output
        if output and text == output.text:
            return text
        text = self._document.finish(text, self._language, output)
        name = output.name if output else f"The translation of {self._document.name}"
        try:
            parsed = type(self._document)(text, name, self._document)
        except DataError as error:
            raise DataError(f"Nothing was written, as it would not be valid. {error}") from None
        if output is None and isinstance(self._root.source, Group):
            self._require_shape(self._root.source, parsed.root)
        found = Counter(_essence(entry) for entry in parsed.entries)
        for entry in self._staying:
            found[essence := _essence(entry)] -= 1
            if found[essence] < 0:
                problem = "the source's changes would run into this. Move it, and update again"
                raise DataError(f"{name}, line {entry.line}: {problem}.")
        return text

    def _require_shape(self, source: Group, written: Group) -> None:
        """A first translation has its source's keys or blocks, in their order."""
        line = 1
        for own, theirs in zip_longest(source.entries(), written.entries()):
            line = own.line if own else line
            if not (own and theirs) or own.name != theirs.name:
                problem = "nothing was written, as its translation would have another structure"
                raise self._document.fault(line, problem)

    def _written(self, link: Link) -> str:
        source, old = link.source, link.old
        if link.obsolete:
            return link.obsolete
        if isinstance(old, Entry) and old.write and link.new is None:
            self._staying.append(old)
        if isinstance(source, Entry) and not isinstance(old, Group) and not link.tie:
            return (old or source).rewritten(source, link.new, link.framed)
        if old and (not link.children or type(source or old) is not type(old)):
            return old.whole()
        group = source if _is_new(link) else old
        assert isinstance(group, Group)
        shown = [c for c in link.children if not c.is_dropped and (c.old or not c.tie)]
        if not shown and isinstance(source, Group) and not source.children:
            return self._document.declare(source.whole(), self._language)
        texts = [self._child(child, link) for child in shown]
        if isinstance(self._document, Page) and not self._document.is_timed:
            _match_marks(shown, texts)
        gaps = self._gaps(shown, link, group)
        lead = group.lead if group is old else self._document.declare(group.lead, self._language)
        return lead + "".join(gap + t for gap, t in zip(gaps, texts, strict=True)) + group.trail

    def _child(self, link: Link, parent: Link) -> str:
        text = self._written(link)
        if _is_new(link) and not _is_new(parent):
            assert isinstance(parent.source, Group) and isinstance(parent.old, Group)
            return self._document.fit(text, parent.source, parent.old)
        return text

    def _gaps(self, shown: Sequence[Link], parent: Link, group: Group) -> list[str]:
        """Two nodes keep the gap that they had, in the output or else in the source."""
        behind: dict[Child | None, Child] = dict(pairwise(group.children))
        if self._is_page and isinstance(parent.source, Group):
            behind.update(pairwise(parent.source.children))
        gaps = [""] * bool(shown)
        for before, link in pairwise(shown):
            node, after = link.old or link.source, behind.get(before.old or before.source)
            assert node
            if self._is_page:
                gaps.append(_gap_in_page(before, link, behind, group.separator))
            elif link.old or group is parent.source:
                gaps.append(node.gap if after is node else node.gap or group.separator)
            else:
                gaps.append(group.separator)
        return gaps


def _match_marks(shown: Sequence[Link], texts: list[str]) -> None:
    """A new item takes the mark of its translated list, as another would start a new list."""
    for order in (range(len(shown)), range(len(shown) - 1, -1, -1)):
        own = theirs = ""
        for index in order:
            source, old = shown[index].source, shown[index].old
            if source and old:
                own, theirs = source.lead, texts[index][: len(old.lead)]
            elif source and source.lead == own and len(own) == len(theirs) and own.strip() in "-+*":
                texts[index] = theirs + texts[index][len(own) :]


def _gap_in_page(before: Link, link: Link, behind: Mapping[Child | None, Child], usual: str) -> str:
    node, after = link.old or link.source, behind.get(before.old or before.source)
    assert node
    is_reframed = any(each.source and each.source.frame != each.framed for each in (before, link))
    if (
        link.source
        and behind.get(before.source) is link.source
        and (is_reframed or after is not node)
    ):
        return link.source.gap
    is_in_row = before.name == link.name and node.lead.strip() and node.gap  # of a list or a table
    if after is node or is_in_row:
        return node.gap
    return max(node.gap, after.gap if after else usual, key=len)


def notes_of(parent: Link) -> list[Note]:
    """In the source's order. What only the output has follows its neighbour."""
    source = parent.source
    assert isinstance(source, Group)
    places = {child: place for place, child in enumerate(source.children)}
    placed, place = [], -1
    for link in parent.children:
        place = places[link.source] if link.source else place
        if link.source:
            note = _note(link, link.source)
        elif source.is_ordered and link.is_own and link.old:
            note = _own_note(link.old, link.tie)
        elif link.old and not (source.is_ordered or link.is_dropped or isinstance(link.old, Unit)):
            note = Note(link.old.name)
        else:
            continue
        if note and note.key:
            placed.append((place, note))
    return [note for _, note in sorted(placed, key=lambda pair: pair[0])]


def _note(link: Link, source: Child) -> Note | None:
    old = link.old
    if old and isinstance(old, Group) != isinstance(source, Group):
        return None
    if isinstance(source, Group):
        return Note(source.name, "", frame=source.frame, entries=notes_of(link))
    note = Note(source.name, source.value, None, link.by, source.context, source.frame)
    note.tie, note.former_draft = link.tie, link.former_draft
    if held := link.new or (old.held() if isinstance(old, Entry) else None):
        note.translation = held.value
        if isinstance(source, Unit) and held.needs_review:
            noted = link.note.previous if link.note and link.new is None else None
            note.needs_review, note.previous = True, held.previous or noted
    return note


def _own_note(old: Child, tie: int) -> Note:
    if isinstance(old, Group):
        return Note(old.name, entries=[_own_note(child, 0) for child in old.children if child.name])
    return Note(old.name, None, old.value, context=old.context, tie=tie)


def _is_new(link: Link) -> bool:
    old = link.old
    return old is None or (isinstance(old, Group) and not old.children and bool(link.children))


def _essence(entry: Entry) -> str:
    held = entry.held()
    return entry.gist(held.value) if held else ""
