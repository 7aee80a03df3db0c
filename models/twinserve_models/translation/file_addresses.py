"""How a file's translations address their reader, so that new drafts can do the same."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.files.documents.formats import read_document
from twinserve_models.files.documents.nodes import Entry
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.documents.saving import output_files
from twinserve_models.files.documents.updates.update import Earlier, Update
from twinserve_models.translation.checks.address import has_other_address, usual_address
from twinserve_models.translation.requests import Address


def address_of(updates: Iterable[Update], source: str, target: str) -> Address | None:
    """That of people's translations in these outputs, or else that of the drafts there."""
    people, drafts = list[tuple[str, str]](), list[tuple[str, str]]()
    for update in updates:
        for entry, text, is_draft in _translations(update):
            (drafts if is_draft else people).append((entry.value, text))
    return usual_address(people, source, target) or usual_address(drafts, source, target)


def in_other_form(update: Update, source: str, wanted: Address) -> Iterator[Finding]:
    for entry, text, _ in _translations(update):
        if has_other_address(wanted, text, update.language, entry.value, source):
            message = f"kept, though it is not {wanted}. Delete it to have it translated again"
            yield entry.finding("update", message)


class RelatedFiles:
    """The documents of one folder, each with the pattern of its outputs."""

    def __init__(self, files: Sequence[tuple[Path, Path | None]]) -> None:
        self._files = files
        self._found: dict[str, Address | None] = {}

    def address(self, source: str, target: str) -> Address | None:
        if target not in self._found:
            self._found[target] = address_of(self._updates(target), source, target)
        return self._found[target]

    def _updates(self, target: str) -> Iterator[Update]:
        for path, pattern in self._files:
            with suppress(DataError):  # that file's own update names the fault
                document = read_document(path).document
                if found := output_files(document, str(pattern), []).find(target, False):
                    yield Update(document, target, Earlier(found[0].document, found[1]))


def _translations(update: Update) -> Iterator[tuple[Entry, str, bool]]:
    for link, entry in update.kept:
        if isinstance(link.old, Entry) and (held := link.old.held()):
            yield entry, held.value, link.by == "twinserve"
