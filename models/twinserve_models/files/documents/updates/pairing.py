"""Which node of an output translates which of the source: by key, or in a list by content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.nodes import Entry, Group, Unit
from twinserve_models.files.documents.updates.alignment import Alignment, Likeness
from twinserve_models.files.documents.updates.links import Child, Link, arranged
from twinserve_models.files.documents.updates.pages import PagePairing, around_tight_blocks
from twinserve_models.files.documents.updates.record import Note

_REWORDED = 0.5  # the likeness of a source to what it was

_Named = TypeVar("_Named", Child, Note)


class Pairing:
    """`drafts` are the model's translations, for a page that the record cannot pair alone."""

    def __init__(self, document: Document, drafts: Mapping[Entry, str] | None) -> None:
        self._document = document
        self.has_moved = False  # the source has put a list or a page in a new order
        self.uneven: list[Entry] = []  # the first items of lists that only their order could pair
        self.adopted: set[Entry] = set()  # under new keys of the source that the output already had
        self.page = PagePairing(document, drafts) if isinstance(document, Page) else None

    def fill(self, link: Link, notes: list[Note] | None) -> None:
        """Gives the link of a group its children, in the order of the new output."""
        source = link.source if isinstance(link.source, Group) else None
        old = link.old if isinstance(link.old, Group) else None
        if old is None or not old.children:
            link.children = [Link(child) for child in (source.children if source else ())]
        elif (source or old).is_ordered:
            link.children = self._in_order(source, old, notes)
        else:
            link.children = self._by_key(source, old, notes)
        for child in link.children:
            if isinstance(child.source or child.old, Group) and not child.is_own:
                self.fill(child, child.note.entries if child.note else None)

    def _by_key(self, source: Group | None, old: Group, notes: list[Note] | None) -> list[Link]:
        own_keys = {note.key for note in notes or () if note.source is None}
        noted = _keyed([n for n in notes or () if n.source is not None])
        olds = _keyed(old.children)
        standing = {key: Link(None, child, noted.get(key)) for key, child in olds.items()}
        children = [child for child in source.children if child.name] if source else []
        by_source = []
        for key, child in _keyed(children).items():
            link = standing.get(key)
            if link and link.old and not _can_translate(link.old, child, link.note):
                link.note, link.is_dropped = link.note or Note(child.name, ""), True
                link = None
            if link and key in own_keys and not self._document.is_bilingual:
                self.adopted.update(entry for entry in child.entries() if entry.write)
            by_source.append(link or Link(note=None if key in standing else noted.get(key)))
            by_source[-1].source = child
        if self._document.keys_are_sources:
            _find_carried_drafts(by_source, notes or ())
            _pair_reworded(by_source, list(standing.values()), has_record=notes is not None)
        return arranged(list(standing.values()), by_source)

    def _in_order(self, source: Group | None, old: Group, notes: list[Note] | None) -> list[Link]:
        children = [child for child in source.children if child.name] if source else []
        olds = [child for child in old.children if child.name]
        expected, by_source, moved = self._follow_source(children, notes or [])
        if self.page:
            self.page.pair(expected, olds, has_record=notes is not None)
        else:
            self._pair_items(expected, olds)
        paired = {link.old: link for link in expected if link.old}
        standing = [paired.get(child) or Link(old=child) for child in old.children]
        if self.page:
            self.page.settle_ties(standing, by_source, moved)
        self.has_moved |= bool(moved)
        links = arranged(standing, by_source, moved)
        return list(around_tight_blocks(links)) if self.page else links

    def _follow_source(
        self, children: Sequence[Child], notes: Sequence[Note]
    ) -> tuple[list[Link], list[Link], set[Link]]:
        """Links in the record's order, with what is new put in; in the source's; and the moved."""
        were = [None if n.source is None else (n.key, _source_of(n)) for n in notes]
        are = [(child.name, _text_of(child)) for child in children]
        alignment = Alignment(len(notes), len(children))
        if self.page:
            framed = [
                key and (key, *(note.frame or ())) for key, note in zip(were, notes, strict=True)
            ]
            alignment.match(framed, [(k, *c.frame) for k, c in zip(are, children, strict=True)])
        alignment.match(were, are)
        alignment.move(were, are)
        alignment.resemble(Likeness([key or ("", "") for key in were], are), _REWORDED, 0.8)
        by_content = set(alignment.pairs)
        alignment.match([key and key[0] for key in were], [key[0] for key in are])

        noted = [
            Link(note=note, tie=note.tie, is_same_entry=i in by_content)
            for i, note in enumerate(notes)
        ]
        places = {j: i for i, j in alignment.pairs.items()}
        behind: list[list[Link]] = [[] for _ in range(len(notes) + 1)]
        by_source, last = [], -1
        for j, child in enumerate(children):
            by_source.append(noted[places[j]] if j in places else Link())
            by_source[-1].source = child
            if j not in places:
                behind[last + 1].append(by_source[-1])
            elif places[j] not in alignment.moved:
                last = places[j]
        expected = behind[0] + [each for i, n in enumerate(noted) for each in (n, *behind[i + 1])]
        return expected, by_source, {noted[i] for i in alignment.moved}

    def _pair_items(self, expected: Sequence[Link], olds: Sequence[Child]) -> None:
        """A program reads a list by its places, so they decide what its texts do not."""
        are = [(child.name, _text_of(child)) for child in olds]
        is_bilingual, has_notes = self._document.is_bilingual, any(e.note for e in expected)
        were = [_expected_item(link, is_bilingual) for link in expected]
        alignment = Alignment(len(expected), len(olds))
        alignment.match(were, are)
        alignment.move(were, are)
        noted = [i for i, link in enumerate(expected) if link.note]
        is_unchanged = all(link.note and link.source for link in expected) or not alignment.pairs
        if not is_bilingual and is_unchanged and len(noted) == len(olds) > len(alignment.pairs):
            alignment.pairs = dict(zip(noted, range(len(olds)), strict=True))
        kinds, names = [link.name for link in expected], [child.name for child in olds]
        if has_notes or is_bilingual:
            alignment.resemble(Likeness([key or ("", "") for key in were], are), _REWORDED, 0.8)
            alignment.match([e.note and k for e, k in zip(expected, kinds, strict=True)], names)
            alignment.match(kinds, names)
        else:
            alignment.pairs = {i: i for i in range(min(len(expected), len(olds)))}
            if expected and len(expected) != len(olds) and (first := expected[0].source):
                self.uneven += islice(first.entries(), 1)
        for i, j in alignment.pairs.items():
            link = expected[i]
            if link.source is None or _can_translate(olds[j], link.source, link.note):
                link.old = olds[j]


def _can_translate(old: Child, source: Child, note: Note | None) -> bool:
    """A message and a plural can stand for each other, and a YAML alias for anything."""
    if isinstance(old, Group) and isinstance(source, Group):
        return old.is_ordered == source.is_ordered or not old.children
    if isinstance(old, Entry) and isinstance(source, Entry):
        return True
    if note and note.source is not None and (note.entries is None) != isinstance(source, Entry):
        return False  # the source has changed its shape
    if isinstance(old, Entry) and not old.value:
        return False
    group = old if isinstance(old, Group) else source
    assert isinstance(group, Group)
    is_alias = any(isinstance(node, Entry) and node.is_alias for node in (old, source))
    return is_alias or any(child.name == "other" for child in group.children)


def _find_carried_drafts(links: Sequence[Link], notes: Sequence[Note]) -> None:
    """msgmerge carries a draft over to a similar message, where it is no person's work."""
    drafts = {(note.source, note.translation): note for note in notes if note.by != "person"}
    for link in links:
        held = link.old.held() if isinstance(link.old, Unit) and not link.note else None
        if held and (note := drafts.get((held.previous, held.value))):
            link.note = replace(note, by="nobody", needs_review=True)


def _pair_reworded(by_source: list[Link], standing: Sequence[Link], has_record: bool) -> None:
    """Where a source is its own key, a reworded one is found by its likeness."""
    new = [(n, link.source) for n, link in enumerate(by_source) if link.old is None]
    gone = [
        (link, link.old)
        for link in standing
        if link.source is None and (link.note or not has_record)
        if isinstance(link.old, Unit) and (held := link.old.held()) and not held.is_obsolete
    ]
    likeness = Likeness(
        [("", old.value) for _, old in gone],
        [("", _text_of(source)) for _, source in new if source],
    )
    for i, j in likeness.best((list(range(len(gone))), list(range(len(new)))), _REWORDED):
        by_source[new[j][0]], gone[i][0].source = gone[i][0], new[j][1]


def _keyed(nodes: Sequence[_Named]) -> dict[object, _Named]:
    """A key that is there again is told apart by its number."""
    names = [node.key if isinstance(node, Note) else node.name for node in nodes]
    if len(set(names)) == len(names):
        return dict(zip(names, nodes, strict=True))
    seen: Counter[str] = Counter()
    keyed: dict[object, _Named] = {}
    for name, node in zip(names, nodes, strict=True):
        keyed[(name, seen[name]) if seen[name] else name] = node
        seen[name] += 1
    return keyed


def _expected_item(link: Link, is_bilingual: bool) -> tuple[str, str] | None:
    if link.note:
        return link.note.key, (_source_of if is_bilingual else _translation_of)(link.note)
    return (link.source.name, _text_of(link.source)) if link.source and is_bilingual else None


def _text_of(node: Child) -> str:
    return " ".join(word for entry in node.entries() for word in entry.value.split())


def _source_of(note: Note) -> str:
    texts = [note.source or ""] if note.entries is None else map(_source_of, note.entries)
    return " ".join(word for text in texts for word in text.split())


def _translation_of(note: Note) -> str:
    texts = [note.translation or ""] if note.entries is None else map(_translation_of, note.entries)
    return " ".join(word for text in texts for word in text.split())
