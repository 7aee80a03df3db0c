"""A document as a tree whose strings join to the file, byte for byte."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from twinserve_models.files.documents.budget import count_piece, require_awaited
from twinserve_models.files.documents.results import Finding, Kind, excerpt
from twinserve_models.files.inline.lines import Line
from twinserve_models.files.inline.parts import Part, UnusableError
from twinserve_models.files.inline.target import Target, unchanged

LITERAL = "literal"  # the context of what is copied and never translated: a number, code, a tag

_SPACES = re.compile(r"[ \t\n]+")  # a no-break space is someone's choice


@dataclass(frozen=True, slots=True)
class Written:
    """A translation, with what its file says about it."""

    value: str
    needs_review: bool = False
    previous: str | None = None  # the source that it was made for, if that has changed since
    is_approved: bool = False
    is_obsolete: bool = False


@dataclass(eq=False, slots=True, kw_only=True)
class Node:
    """A node with no name, such as a comment on lines of its own, just stays where it is."""

    name: str  # its key; where siblings have only an order, its kind
    start: int
    end: int
    gap: str = ""  # between the sibling before and itself
    lead: str = ""
    trail: str = ""
    frame: list[str] = field(default_factory=list)  # what else people edit: comments, timings
    is_optional: bool = False  # a translation may leave it out
    is_comment: bool = False  # in a page, where it goes with the block that it stands above

    def __post_init__(self) -> None:
        count_piece(is_entry=isinstance(self, Entry) and self.write is not None)


@dataclass(eq=False, slots=True, kw_only=True)
class Entry(Node):
    """A message, a paragraph or a cue: what is translated, kept or reported as one."""

    line: int
    text: str  # as the file spells it
    value: str  # as it would be anywhere in the file: with no quotes, and no indent
    write: Callable[[Target], str] | None = None  # gives the translated value; None if not prose
    spell: Callable[[str], str] = str  # a value, as it has to be spelt in this place
    adapt: Callable[[str], str] = str  # a value from another place, as this one can hold it
    context: str = ""  # a translation holds only for the same value in the same context
    is_alias: bool = False  # it names a value that another file may spell out
    is_null: bool = False  # it says that it has no value

    def entries(self) -> Iterator["Entry"]:
        if self.name:
            yield self

    def held(self) -> Written | None:
        """What it holds when its file is read as the translation of another."""
        return Written(self.value)

    def gist(self, value: str) -> str:
        """Values with the same gist are the same text."""
        return value

    def whole(self) -> str:
        return self.lead + self.text + self.trail

    def lines(self, target: Target) -> list[Line]:
        """What a translator would be asked."""
        require_awaited()
        lines: list[Line] = []

        def note(line: Line) -> Sequence[Part]:
            lines.append(line)
            return line.parts

        with suppress(UnusableError):  # it is reported once the entry is written
            if self.write:
                self.write(replace(target, translate_line=note))
        return lines

    def finding(self, kind: Kind, message: str) -> Finding:
        return Finding(kind, message, self.line, excerpt(self.value.partition("\0")[0]))

    def as_translation(self) -> "Entry":
        """An entry whose prose is what this one holds."""
        return self

    def has_prose(self) -> bool:
        return bool(self.lines(unchanged("en", "en")))

    def rewritten(self, source: "Entry", new: Written | None, framed: Sequence[str]) -> str:
        """All of it, holding `new`. The frame of its `source` was `framed` at the last update."""
        if new is None or new.value == self.value:
            return self.whole()
        text = new.value if source.context == LITERAL else self.spell(new.value)
        space = " " * (not self.text and self.lead.endswith((":", "-")))  # YAML's empty value
        return self.lead + space + text + self.trail

    def when_obsolete(self) -> str | None:
        """What keeps it in the file once its source is gone, if the format has a way."""
        return None


@dataclass(eq=False, slots=True, kw_only=True)
class Markup(Entry):
    """An entry in which wrapping and indenting change nothing."""

    def gist(self, value: str) -> str:
        return value if self.context == LITERAL else _SPACES.sub(" ", value).strip(" ")


@dataclass(eq=False, slots=True, kw_only=True)
class Block(Markup):
    """An entry of a page. Its frame, such as a list's mark, follows the source's changes."""

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        if self is not source and source.frame != framed:
            return source.rewritten(source, new or self.held(), source.frame)
        return Entry.rewritten(self, source, new, framed)


@dataclass(eq=False, slots=True, kw_only=True)
class Unit(Entry):
    """An entry of PO or XLIFF, whose `value` is the source also in a translated file."""

    translation: Written | None = None
    shows_source: bool = True  # else its file has only a key, and the record has its source

    def held(self) -> Written | None:
        return self.translation

    def is_checked_anew(self, framed: Sequence[str]) -> bool:
        """Whether its frame has its format's tools check what they did not under `framed`."""
        return False


@dataclass(eq=False, slots=True, kw_only=True)
class Group(Node):
    children: Sequence["Entry | Group"] = field(default_factory=list)
    separator: str = ""  # the gap before a child that is added
    is_ordered: bool = False  # its children have no keys
    is_inline: bool = False  # it is written in brackets

    def entries(self) -> Iterator[Entry]:
        for child in self.children:
            yield from child.entries()

    def keyed(self, path: Sequence[str] = ()) -> Iterator[tuple[Sequence[str], Entry]]:
        """Each entry with the keys, or the places in lists, that lead to it."""
        for index, child in enumerate(each for each in self.children if each.name):
            own = (*path, str(index) if self.is_ordered else child.name)
            if isinstance(child, Group):
                yield from child.keyed(own)
            else:
                yield own, child

    def whole(self) -> str:
        return self.lead + "".join(each.gap + each.whole() for each in self.children) + self.trail
