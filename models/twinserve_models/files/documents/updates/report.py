"""What an update has to tell people, and what a check finds in an output as it stands."""

from collections.abc import Iterator

from twinserve_models.errors import DataError
from twinserve_models.files.documents.nodes import LITERAL, Entry, Unit
from twinserve_models.files.documents.results import Finding, excerpt
from twinserve_models.files.documents.updates.record import deletion_finding
from twinserve_models.files.documents.updates.update import WHOLE, Update

_NAMED_LINES = 8


def require_sure_pairs(update: Update) -> None:
    if update.earlier and update.page and (doubts := sorted(update.page.doubts)):
        first, name = doubts[0], update.earlier.document.name
        others = ", ".join(str(doubt.line) for doubt in doubts[1:_NAMED_LINES])
        raise DataError(
            f"{name}, line {first.line}: this cannot be paired with {update.document.name}, line "
            f"{first.source_line}{f', and nor can lines {others}' * bool(others)}. Give the "
            "two the same paragraphs there, or take it out, update, and put it in the place "
            "of its draft."
        )


def findings_of(update: Update) -> Iterator[Finding]:
    yield from update.remarks
    if update.deleted:
        yield deletion_finding(len(update.deleted))
    for entry in update.pairing.uneven:
        message = "this list is paired by its order, though its translation has another length"
        yield entry.finding("update", message)
    for wording, line in update.retiring:
        is_marked = (line, wording.written.value) in update.marked
        if (retired := wording.retired) and not wording.is_taken and not is_marked:
            what = "this edit" if retired.context == WHOLE else "this translation"
            message = f"{retired.key}: its source has changed or gone, so {what} is now"
            yield Finding("update", f"{message} in the record", line, retired.translation)
    for link in update.page.guessed if update.page else ():
        if isinstance(link.source, Entry) and isinstance(link.old, Entry):
            message = f"line {link.old.line} is taken for its translation, with some doubt"
            yield link.source.finding("update", message)
    for link in update.root.children if update.page and not update.has_record else ():
        if link.is_own and not link.tie and isinstance(link.old, Entry) and link.old.write:
            message = f"line {link.old.line} of the translation has no source, and is kept"
            yield Finding("update", message, None, excerpt(link.old.value))
    for link, source in update.kept:
        if isinstance(link.old, Unit) and (held := link.old.held()) and held.needs_review:
            yield source.finding("update", "kept, and still marked for review")


def faults_of(update: Update) -> Iterator[Finding]:
    """How the output falls short of its source."""
    yield from update.lags
    if update.earlier and update.earlier.record.digests and not update.has_record:
        yield Finding("stale", "its paragraphs are not those that its record has")
    if update.pairing.has_moved:
        yield Finding("stale", "the order of its source has changed")
    for doubt in sorted(update.page.doubts) if update.page else ():
        if doubt.is_structural:
            message = f"line {doubt.line} of the translation cannot be paired with this"
            yield Finding("stale", message, doubt.source_line or None)
    for link, source in update.kept:
        if not isinstance(link.old, Entry) or not (held := link.old.held()) or link.tie:
            continue
        is_translated = held.value not in ("", source.value) and link.old.context != LITERAL
        if held.needs_review and link.by == "person":
            yield source.finding("stale", "it is marked for review")
        elif is_translated and (problem := update.problem_with(source, held.value)):
            yield source.finding("broken", problem)
