"""What an update does with each entry. A first translation is an update of nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group, Unit, Written
from twinserve_models.files.documents.results import Finding, Kind
from twinserve_models.files.documents.updates.links import Child, Link
from twinserve_models.files.documents.updates.pairing import Pairing
from twinserve_models.files.documents.updates.record import (
    Author,
    Record,
    Retired,
    digest,
    set_aside,
)
from twinserve_models.files.documents.updates.record_format_1 import migrated
from twinserve_models.files.documents.updates.wordings import Wording, Wordings, memory_key
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.locales import is_same_language

WHOLE = "whole"  # the context of a node that is retired as its file spelt it

_KEY_CHARACTERS = 200


@dataclass(frozen=True)
class Earlier:
    """An output that exists."""

    document: Document
    record: Record = field(default_factory=Record)


class Update:
    """Decides all that needs no model. `gaps` are the entries that are left to translate."""

    def __init__(
        self,
        document: Document,
        language: str,
        earlier: Earlier | None = None,
        drafts: Mapping[Entry, str] | None = None,
    ) -> None:
        self.document, self.language, self.earlier = document, language, earlier
        output, record = (earlier.document, earlier.record) if earlier else (None, Record())
        notes = record.entries
        if output and record.digests is not None:
            notes = migrated(record.digests, document, output)
        self.has_record = notes is not None
        self.tree = document.tree(language, output)
        self.root = Link(self.tree, output.root if output else None)
        if output and output is not document:
            self._require_match(output, record)
        self.pairing = Pairing(document, drafts)
        self.pairing.fill(self.root, notes)
        self.page = self.pairing.page

        self.gaps: list[tuple[Link, Entry]] = []
        self.kept: list[tuple[Link, Entry]] = []
        self.reused = 0
        self.lags: list[Finding] = []  # how the output is behind its source
        self.remarks: list[Finding] = []  # on what has been decided
        self.retiring: list[tuple[Wording, int | None]] = []  # with its source's line
        self.marked: set[tuple[int | None, str]] = set()  # retired, yet still in the file
        self.deleted = list(set_aside(notes if output and not output.root.children else None))
        self._wordings = Wordings(record.retired)
        self._former = {(each.translation, each.context): each.source for each in record.retired}
        self._plan(self.root, "")
        self._reuse()

    @property
    def wants_drafts(self) -> bool:
        return bool(self.page and self.page.wants_drafts)

    def wanted(self) -> list[Entry]:
        """The entries that the model is to translate: the gaps, and any drafts to pair by."""
        links = self.root.children if self.wants_drafts else ()
        unknown = [link.source for link in links if link.note is None]
        entries = [*(entry for _, entry in self.gaps), *unknown]
        return [each for each in dict.fromkeys(entries) if isinstance(each, Entry) and each.write]

    def reviewed_entry(self, source: Entry) -> Entry | None:
        """One of the output in which a person has translated this."""
        return next((each.entry for each in self._memory.staying.get(memory_key(source), ())), None)

    def retired(self) -> list[Retired]:
        wordings = [*self._wordings.returning, *(wording for wording, _ in self.retiring)]
        retired = (each.retired for each in wordings if each.retired and not each.is_taken)
        return list(dict.fromkeys([*retired, *self.deleted]))

    def problem_with(self, source: Entry, translation: str) -> str | None:
        """Why a program would fail on it."""
        try:
            self.document.check(source, translation, self.language)
        except UnusableError as error:
            return str(error)
        return None

    @cached_property
    def _memory(self) -> Wordings:
        """With the reviewed translations that stay, once all of those are known."""
        for link, source in self.kept:
            old = link.old if isinstance(link.old, Entry) and not link.tie else None
            held = old.held() if old else None
            if held and held.value and link.by in ("person", "memory") and not held.needs_review:
                wording = Wording(source.name, held, link.by, entry=old)
                self._wordings.staying[memory_key(source)].append(wording)
        return self._wordings

    def _require_match(self, output: Document, record: Record) -> None:
        document = self.document
        if output.root.children and output.root.is_ordered != self.tree.is_ordered:
            raise DataError(f"{output.name} has another shape than {document.name}: one is a list.")
        own = record.target or output.target or (output.source != document.source and output.source)
        if own and not is_same_language(own, self.language):
            raise DataError(f"{output.name} is in {own}, and not in {self.language}.")

    def _plan(self, parent: Link, path: str) -> None:
        is_new = not (isinstance(parent.old, Group) and parent.old.children)
        if is_new and parent.old and parent.source:
            self._retire_frame(parent, path, parent.source.frame)
        for link in parent.children:
            source, old = link.source, link.old
            is_empty = old is None or (isinstance(old, Group) and not old.children)
            if link.note and source and is_empty:
                self.deleted += set_aside([link.note])
            if source is None:
                if not link.is_own:
                    self._drop(link, parent, path)
            elif old is None and not is_new and not link.tie and self._stays_out(link, source):
                link.is_dropped = True
            elif isinstance(source, Group):
                if not isinstance(old, Entry):
                    self._plan(link, _inside(path, source.name))
            elif link.tie:
                self.kept.append((link, source))
            elif not isinstance(old, Group):
                self._plan_entry(link, source, old, path)
        if not is_new and parent.source and all(link.is_dropped for link in parent.children):
            self._retire_frame(parent, path, parent.source.frame)

    def _stays_out(self, link: Link, source: Child) -> bool:
        """What a translation may leave out is added only when the source gains it."""
        is_optional = source.is_optional or (isinstance(source, Entry) and source.is_alias)
        return is_optional and (link.note is not None or not self.has_record)

    def _plan_entry(self, link: Link, source: Entry, old: Entry | None, path: str) -> None:
        held, note = old.held() if old else None, link.note
        if old and note and isinstance(self.document, Page) and source.frame != link.framed:
            self._lag(source, "stale", "its marks or times have changed")
            self._retire_frame(link, path, source.frame)
        if old and held and (old.is_null or not held.value) and source.has_prose():
            held = None
        if old and note and held is None:
            self.deleted += set_aside([note])
        link.by = _author(link, held)
        link.former_draft = note.former_draft if note and link.by == "twinserve" else None
        if old is None or held is None or link.by == "nobody":
            self._fill(link, source, "missing", "it is not translated")
        elif not self._holds(link, source):
            self._replace(link, source, old, held, path)
        elif held.is_obsolete:
            link.new = replace(held, is_obsolete=False)
            self._lag(source, "missing", "its translation is marked obsolete")
            self.reused += 1
        else:
            if note is None and held.value == source.value and not held.is_approved:
                if source.has_prose():
                    self.remarks.append(
                        source.finding("update", "kept, though it equals its source")
                    )
                elif not isinstance(old, Unit):
                    link.by = "twinserve"
            self._doubt_kept(link, source, held)
            if source.write and link.new is None:
                self.kept.append((link, source))

    def _doubt_kept(self, link: Link, source: Entry, held: Written) -> None:
        note = link.note
        if source in self.pairing.adopted:
            self._doubt(source, "the translation had this key before its source did")
        if note and note.translation != held.value and not isinstance(link.old, Unit):
            former = self._former.get((held.value, source.context))
            is_older = former is not None and source.gist(former) != source.gist(source.value)
            if is_older or note.former_draft == digest(held.value):
                self._doubt(source, "its translation is back as it was for an older source")
        is_checked_anew = isinstance(source, Unit) and source.is_checked_anew(link.framed)
        if is_checked_anew and not held.needs_review and self.problem_with(source, held.value):
            link.new = Written(held.value, needs_review=True)
            message = "it has other placeholders than its source, so it is marked for review"
            self.remarks.append(source.finding("broken", message))

    def _doubt(self, source: Entry, reason: str) -> None:
        self._lag(source, "stale", reason)
        self.remarks.append(source.finding("update", f"kept, though {reason}"))

    def _holds(self, link: Link, source: Entry) -> bool:
        if link.by != "person":
            return link.has_same_source and (not link.note or link.note.context == source.context)
        is_plain = source.context != LITERAL and not isinstance(source, Unit)
        return link.has_same_source or (
            is_plain and (link.was or "").split() == source.value.split()
        )

    def _replace(self, link: Link, source: Entry, old: Entry, held: Written, path: str) -> None:
        """The source has changed under a translation."""
        note = link.note
        is_reworked = note and note.by == "person" and note.translation != held.value
        is_told = isinstance(old, Unit) and old.shows_source
        if is_reworked and link.is_same_entry and not is_told:
            # People change a source and its translation in one commit.
            message = "kept, since this translation has changed along with its source"
            self.remarks.append(source.finding("update", message))
            self.kept.append((link, source))
        else:
            link.former_draft = digest(held.value) if link.by == "twinserve" else None
            self._let_go(link, old, held, path, source.line)
            self._fill(link, source, "stale", "its source has changed")

    def _fill(self, link: Link, source: Entry, kind: Kind, message: str) -> None:
        if source.write or not isinstance(source, Unit):
            self._lag(source, kind, message)
        self.gaps.append((link, source))

    def _lag(self, source: Entry, kind: Kind, message: str) -> None:
        if self.earlier and not source.is_optional:
            self.lags.append(source.finding(kind, message))

    def _drop(self, link: Link, parent: Link, path: str, is_forced: bool = False) -> None:
        """Its source is gone. Keys that only the output has keep their group, if they can."""
        old = link.old
        if isinstance(old, Group):
            assert isinstance(parent.old, Group)
            is_forced |= link.is_dropped or old.is_ordered or parent.old.is_ordered
            is_forced |= self.document.is_bilingual
            for child in link.children:
                if not child.is_own:
                    self._drop(child, link, _inside(path, old.name), is_forced)
            stays = not is_forced and any(c.name and not c.is_dropped for c in link.children)
            if not stays:
                for own in (child.old for child in link.children if child.is_own and child.old):
                    self._retire_whole(own, _inside(path, old.name))
                self._retire_frame(link, path)
            link.is_dropped = not stays
        elif old and not ((held := old.held()) and held.is_obsolete):
            if not old.is_optional:
                gone = old.finding("stale", "the source no longer has this")
                self.lags.append(replace(gone, line=None))
            link.by = _author(link, held)
            is_personal = (held and link.by == "person") or set(old.frame) - set(link.framed)
            link.obsolete = old.when_obsolete() if is_personal else None
            if link.obsolete:
                message = "its source has gone, so this translation is marked obsolete"
                self.remarks.append(Finding("update", message, None, _shown(held)))
            else:
                link.is_dropped = True
                self._retire_frame(link, path)
            if held:
                self._let_go(link, old, held, path, None)

    def _let_go(self, link: Link, old: Entry, held: Written, path: str, line: int | None) -> None:
        note, was = link.note, link.was or ""
        context = old.context if isinstance(old, Unit) or not note else note.context
        previous = _previous_source(link, held)
        wording = Wording(old.name, replace(held, previous=previous), link.by)
        if link.by != "nobody":
            self._wordings.leaving[context, old.gist(was)].append(wording)
        if link.by == "person" and held.value and not link.obsolete:
            key = _inside(path, self.document.shown_key(old.name))
            wording.retired = Retired(key, previous or was, held.value, context)
            self.retiring.append((wording, line))

    def _retire_frame(self, link: Link, path: str, staying: Sequence[str] = ()) -> None:
        if link.old and (own := set(link.old.frame) - {*link.framed, *staying}) - {""}:
            is_group = isinstance(link.old, Group)
            self._retire_whole(link.old, path, "\n".join(sorted(own)) if is_group else None)

    def _retire_whole(self, node: Child, path: str, text: str | None = None) -> None:
        retired = Retired(
            _inside(path, self.document.shown_key(node.name)), "", text or node.whole(), WHOLE
        )
        self.retiring.append((Wording("", Written(""), "person", retired), None))

    def _reuse(self) -> None:
        """Fills the gaps that need no model."""
        gaps, self.gaps = self.gaps, []
        for link, source in gaps:
            found = self._memory.find(source, partial(self.problem_with, source))
            held = link.old.held() if isinstance(link.old, Unit) else None
            if held and link.by == "person" and not (found and found.by == "person"):
                self._mark_stale(link, source, held)
            elif found:
                is_approved = found.written.is_approved and found.entry is None  # not if copied
                value = source.adapt(found.written.value)
                link.new = replace(found.written, value=value, is_approved=is_approved)
                link.by, found.is_taken = found.by, True
                self.reused += 1
            elif source.write:
                self.gaps.append((link, source))
            elif isinstance(source, Unit):
                link.new, link.by = Written(""), "nobody"
            else:
                value = self.document.declare(source.value, self.language)
                link.new, link.by = Written(value), "twinserve"

    def _mark_stale(self, link: Link, source: Entry, held: Written) -> None:
        """PO and XLIFF have a place for a translation whose source has changed."""
        self.marked.add((source.line, held.value))
        previous = _previous_source(link, held) or link.was
        link.new = Written(source.adapt(held.value), needs_review=True, previous=previous)
        self.remarks.append(
            source.finding("stale", "its source has changed, so it is marked for review")
        )


def _previous_source(link: Link, held: Written) -> str | None:
    """What a translation that still awaits review was made for, by its file or by the record."""
    return held.previous or (link.note.previous if link.note and held.needs_review else None)


def _shown(held: Written | None) -> str:
    return held.value.replace("\0", "\n") if held else ""


def _author(link: Link, held: Written | None) -> Author:
    """Approving a draft, or taking its mark for review off, makes it a person's."""
    note, old = link.note, link.old
    if not (note and held and isinstance(old, Entry)) or note.translation is None:
        return "person"
    is_same = held.value == note.translation or old.gist(held.value) == old.gist(note.translation)
    # A format's own tools mark a translation for review when its source is edited.
    is_flagged_by_tool = held.needs_review and not link.has_same_source
    has_same_mark = held.needs_review == note.needs_review or is_flagged_by_tool
    is_untouched = is_same and has_same_mark and not held.is_approved
    return note.by if is_untouched else "person"


def _inside(path: str, name: str) -> str:
    return f"{path}.{name[:_KEY_CHARACTERS]}"[-_KEY_CHARACTERS:] if path else name[:_KEY_CHARACTERS]
