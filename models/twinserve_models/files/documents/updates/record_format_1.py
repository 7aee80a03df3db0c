"""Records of format 1, as notes."""

from collections.abc import Iterator, Mapping, Sequence

from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.markup.front_matter import FRONT_MATTER
from twinserve_models.files.documents.markup.headings import Heading
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group
from twinserve_models.files.documents.updates.record import Author, Note, digest


def migrated(digests: Mapping[str, str], source: Document, output: Document) -> list[Note] | None:
    """Notes from format 1, which has a digest of each entry's source, by its key or in order.

    It does not say who wrote a translation, so each is a person's.
    """
    sources = {_old_digest(entry): entry for entry in source.root.entries()}
    sources |= {_old_digest(entry): entry for entry in source.entries}

    def note(entry: Entry, was: str) -> Note:
        is_copy, found = was.endswith(_old_digest(entry)), sources.get(was[-12:])
        by: Author = "nobody" if is_copy and was.startswith("untranslated") else "person"
        if is_copy and by == "person" and not found:
            by = "twinserve"  # a mere copy of a source that is gone
        context = (found if found and isinstance(output, Page) else entry).context
        return Note(entry.name, found.value if found else "", entry.value, by, context, None)

    def notes(group: Group, path: Sequence[str]) -> Iterator[Note]:
        for index, child in enumerate(each for each in group.children if each.name):
            own = [*path, str(index) if group.is_ordered else child.name]
            if isinstance(child, Group):
                if inner := list(notes(child, own)):
                    yield Note(child.name, "", entries=inner)
            elif was := digests.get(".".join(own)) or digests.get("".join(own)):
                yield note(child, was)
            elif group.is_ordered and child.context == LITERAL:
                yield Note(child.name, child.value, child.value, "twinserve", LITERAL)

    if not isinstance(output, Page):
        return list(notes(output.root, ()))
    # Front matter had one digest, and its titles were left to people.
    olds = list(digests.values())[output.text.startswith(("---", "+++")) :]
    titles = [each for each in output.entries if each.context == FRONT_MATTER]
    body = output.entries[len(titles) :]
    is_code_now = any(not found.write for was in olds if (found := sources.get(was[-12:])))
    if len(olds) != len(body) or is_code_now:
        return None  # the blocks are cut otherwise now, so only their content can pair them
    by_key = {each.lead: each.value for each in source.entries if each.context == FRONT_MATTER}
    own = (_title_note(title, by_key.get(title.lead)) for title in titles)
    return [*own, *map(note, body, olds)]


def _title_note(title: Entry, source: str | None) -> Note:
    by: Author = "nobody" if title.value == source else "person"
    return Note(title.name, source, title.value, by, title.context, None)


def _old_digest(entry: Entry) -> str:
    pin = entry.pin if isinstance(entry, Heading) else ""
    return digest(" ".join((entry.text + pin).split()))
