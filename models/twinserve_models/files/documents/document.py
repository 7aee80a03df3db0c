"""What every format provides, and the two kinds of them: catalogues with keys, and pages."""

import fnmatch
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, TypeVar

from twinserve_models.errors import DataError
from twinserve_models.files.documents.nodes import LITERAL, Block, Entry, Group
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.message import check_message

MAX_DEPTH = 64  # of keys or elements

_KEY_CHARACTERS = 1_000  # that a pattern is matched against
_WORDS_OF_A_LINE = re.compile(r"\S(?:.*\S)?")
_SPACE_IN_LINE = re.compile(r"[ \t]*")
_BETWEEN_SIBLINGS = " \t\n,"

Bounds = tuple[int, int, int, int]  # the starts of an entry and of its text, then their ends
_Entry = TypeVar("_Entry", bound=Entry)


class Finished(NamedTuple):
    source: str
    text: str
    context: str = ""
    forms: Mapping[str, str] | None = None  # of a plural, by each number that stands for a form


class Document(ABC):
    """Parses `text`, and raises DataError with the line if it is malformed.

    A translation is parsed `like` its source.
    """

    is_bilingual: ClassVar[bool] = False  # it holds each source beside its translation
    keys_are_sources: ClassVar[bool] = False  # so a reworded entry has another key
    allows_mark: ClassVar[bool] = True  # a byte order mark
    legacy_encoding: ClassVar[str | None] = None  # of a file that is not UTF-8, if the format says
    encoding_label: ClassVar[re.Pattern[str] | None] = None  # its group names the encoding
    comment: ClassVar[re.Pattern[str] | None] = None

    def __init__(self, text: str, name: str, like: "Document | None" = None) -> None:
        self.text = text
        self.name = name
        self.like = like
        self.source: str | None = None  # the languages that the file itself declares
        self.target: str | None = None
        self.root = self._parse()

    @abstractmethod
    def _parse(self) -> Group: ...

    @cached_property
    def entries(self) -> list[Entry]:
        """Those with prose."""
        return [entry for entry in self.root.entries() if entry.write]

    def skip(self, patterns: Sequence[str]) -> None:
        """Leaves as they are the entries whose key, or that of a group around them, matches."""
        if patterns:
            matches = re.compile("|".join(map(fnmatch.translate, patterns))).match
            for path, entry in self.root.keyed():
                names = (self.shown_key(name[:_KEY_CHARACTERS]) for name in path)
                keys = accumulate(names, "{}.{}".format)
                if any(map(matches, keys)):
                    entry.write = None

    def shown_key(self, name: str) -> str:
        """A node's name, as the file spells its key."""
        return name

    def finished(self) -> Iterable[Finished]:
        """The translations of a bilingual file that need no review."""
        return ()

    def tree(self, language: str, output: "Document | None") -> Group:
        """What a translation into `language` has to hold. `output` is the one that exists."""
        return self.root

    def declare(self, markup: str, language: str) -> str:
        """Markup that is copied into a translation, which may name the file's language."""
        return markup

    def fit(self, added: str, source: Group, output: Group) -> str:
        """A child that was written for the group `source`, as its translation lays it out."""
        return added

    def finish(self, text: str, language: str, output: "Document | None") -> str:
        """The last word on a translation that is new or has changed."""
        return text

    def check(self, source: Entry, translation: str, language: str) -> None:  # noqa: B027
        """Raises UnusableError if a program would fail on this translation."""

    def remarks(self, written: Mapping[Entry, str]) -> Iterable[Finding]:
        """What a person has to do about these new translations, beyond their prose."""
        return ()

    def cut(self, kind: Callable[..., _Entry], name: str, bounds: Bounds, **fields: Any) -> _Entry:
        """The entry that stands there. Unless `fields` say otherwise, its value is its text."""
        start, first, last, end = bounds
        lead, text, trail = self.text[start:first], self.text[first:last], self.text[last:end]
        fields = {"value": text, "line": self.line_at(first), **fields}
        return kind(name=name, start=start, end=end, lead=lead, text=text, trail=trail, **fields)

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def fault(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {line}: {problem}.")

    def check_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_DEPTH:
            raise self.fault(self.line_at(offset), f"this is nested more than {MAX_DEPTH} deep")


class Catalogue(Document):
    """A program's messages, each with a key."""

    def check(self, source: Entry, translation: str, language: str) -> None:
        check_message(source.value, translation, language)

    def _enclose(self, group: Group, children: Sequence[Entry | Group], inner: int) -> Group:
        """Fills in `group`. Its content starts at `inner`, and the children are in order."""
        text, nodes = self.text, list[Entry | Group]()
        position = inner
        for child in children:
            if text[position : child.start].strip(_BETWEEN_SIBLINGS):
                self._place_comments(nodes, position, child)
            if nodes:
                child.gap = text[nodes[-1].end : child.start]
            if not group.is_inline:  # there it would swallow the comma of a child that is added
                self._take_comment_behind(child)
            nodes.append(child)
            position = child.end
        group.children, group.end = nodes, max(group.end, position)
        group.lead = text[group.start : nodes[0].start if nodes else group.end]
        group.trail = text[position : group.end] if nodes else ""
        if self.comment:
            group.frame = self.comment.findall(f"{group.lead}\n{group.trail}")
        return group

    def _flat(self, entries: Sequence[Entry]) -> Group:
        """A file that has only comments keeps them above the entries that it gets."""
        if not entries and (end := len(self.text.rstrip())):
            entries = [self.cut(Entry, "", (0, 0, end, end))]
        return self._enclose(
            Group(name="", start=0, end=len(self.text), separator="\n"), entries, 0
        )

    def _as_root(self, group: Group) -> Group:
        """It takes in all that stands around it."""
        group.lead = self.text[: group.start] + group.lead
        group.trail += self.text[group.end :]
        if self.comment:
            group.frame = self.comment.findall(f"{group.lead}\n{group.trail}")
        return group

    def _take_comment_behind(self, node: Entry | Group) -> None:
        space = _SPACE_IN_LINE.match(self.text, node.end)
        if self.comment and space and (comment := self.comment.match(self.text, space.end())):
            node.trail += self.text[node.end : comment.end()]
            node.frame, node.end = [*node.frame, comment[0]], comment.end()

    def _place_comments(
        self, before: list[Entry | Group], start: int, after: Entry | Group
    ) -> None:
        """A comment goes with the node right below it."""
        text = self.text
        comments = list(self.comment.finditer(text, start, after.start)) if self.comment else []
        end, above = after.start, list[str]()
        is_top = not start and comments and not text[: comments[0].start()].strip()
        while comments and not is_top:  # what opens the file is about all of it
            between = text[comments[-1].end() : end]
            margin = text[
                self.line_starts[self.line_at(comments[-1].start()) - 1] : comments[-1].start()
            ]
            # The first child's margin is the group's, and any child that comes first gets it.
            is_in_line = before or between.endswith(f"\n{margin}")
            if between.count("\n") != 1 or (between + margin).strip() or not is_in_line:
                break
            end = comments[-1].start()
            above.append(comments.pop()[0])
        after.lead = text[end : after.start] + after.lead
        after.frame, after.start = [*reversed(above), *after.frame], end
        if before and (rest := text[start:end].strip(_BETWEEN_SIBLINGS)):
            at = text.index(rest, start)
            bounds = at, at, at + len(rest), at + len(rest)
            loose = self.cut(Entry, "", bounds, gap=text[start:at], context=LITERAL)
            before.append(loose)


class Page(Document):
    """Prose with no keys: a row of blocks, between which there is only space."""

    separator: ClassVar[str] = "\n\n"
    is_timed: ClassVar[bool] = False  # a block's frame tells it from all others

    def _parse(self) -> Group:
        self._blocks: list[Entry] = []
        self._read()
        self._add_markup_up_to(len(self.text))
        root = Group(name="page", start=0, end=len(self.text), children=self._blocks)
        root.separator, root.is_ordered = self.separator, True
        if self._blocks:
            root.lead, self._blocks[0].gap = self._blocks[0].gap, ""
        root.trail = self.text[self.end :]
        return root

    @abstractmethod
    def _read(self) -> None:
        """Calls `add` for each block, in order. Other lines become blocks of markup."""

    def add(
        self,
        kind: str,
        span: tuple[int, int],
        write: Callable[[Target], str] | None = None,
        outer: tuple[int, int] | None = None,
        make: Callable[..., Block] = Block,
    ) -> Block:
        """`outer` also takes in its frame. With no `write`, it is copied as it is."""
        start, end = outer or span
        self._add_markup_up_to(start)
        block = self.cut(make, kind, (start, *span, end), write=write)
        block.gap, block.context = self.text[self.end : start], "" if write else LITERAL
        block.is_comment = bool(self.comment and self.comment.match(self.text, start))
        block.frame = [block.lead, block.trail] if block.lead or block.trail else []
        self._blocks.append(block)
        return block

    def _add_markup_up_to(self, end: int) -> None:
        for line in _WORDS_OF_A_LINE.finditer(self.text, self.end, end):
            self.add("markup", line.span())

    @property
    def end(self) -> int:
        """Of the blocks so far."""
        return self._blocks[-1].end if self._blocks else 0
