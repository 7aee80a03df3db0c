"""What every format provides: entries to translate, and the file around their translations."""

import hashlib
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from twinserve_models.errors import DataError
from twinserve_models.files.documents.results import Kind
from twinserve_models.files.inline.parts import spell as spell
from twinserve_models.files.inline.target import Target as LineTarget

MAX_DEPTH = 64  # of keys, elements or ICU's arguments


@dataclass(frozen=True)
class Target(LineTarget):
    earlier: "Document | None" = None  # the output that is being updated


@dataclass(frozen=True)
class Entry:
    """A message, a paragraph or a cue: what is translated, kept or reported as one."""

    key: str  # finds it again in a translation of the file
    line: int
    text: str  # as the file spells it
    write: Callable[[Target], str]  # its translation, as the file would spell it
    needs_review: bool = False


@dataclass(frozen=True)
class Written:
    text: str
    needs_review: bool = False
    is_kept: bool = False  # it comes from the earlier output


class Document(ABC):
    """Parses `text`, and raises DataError with the line if it is malformed."""

    is_bilingual: ClassVar[bool] = False  # it holds each source beside its translation
    has_keys: ClassVar[bool] = True  # otherwise only their order pairs entries with translations

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.source: str | None = None  # the languages that the file itself declares
        self.target: str | None = None
        self.entries: list[Entry] = []
        self._parse()

    @abstractmethod
    def _parse(self) -> None: ...

    @abstractmethod
    def assemble(self, written: Sequence[Written | None], target: Target) -> str:
        """The whole file, given each entry's translation, or None to leave it untranslated."""

    def translations(self) -> list[Entry]:
        """What the file holds when it is read as the translation of another."""
        return self.entries

    def remarks(
        self, written: Sequence[Written | None], target: Target
    ) -> Iterable[tuple[Entry, Kind, str]]:
        """What a person has to add, since it would change more than the prose."""
        return ()

    def owner_of(self, key: str) -> str:
        """The entry that a translation with this key, which the source lacks, is kept with."""
        return key

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def fault(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {line}: {problem}.")


class Spliced(Document):
    """A format whose entries are stretches of the file. All else stays, to the byte."""

    def __init__(self, text: str, name: str) -> None:
        self._spans: list[tuple[int, int]] = []
        self._seen: Counter[str] = Counter()
        super().__init__(text, name)

    def _add(self, start: int, end: int, write: Callable[[Target], str], key: str = "") -> None:
        text = self.text[start:end]
        key = key if self.has_keys else digest(text)
        self._seen[key] += 1
        key += f"#{self._seen[key]}" if self._seen[key] > 1 else ""
        self.entries.append(Entry(key, self.line_at(start), text, write))
        self._spans.append((start, end))

    def _declarations(self, target: Target) -> Iterable[tuple[int, int, str]]:
        """Other stretches to replace: those that name the file's language or encoding."""
        return ()

    def assemble(self, written: Sequence[Written | None], target: Target) -> str:
        return splice(self.text, [*self._edits(written, target), *self._declarations(target)])

    def _edits(
        self, written: Sequence[Written | None], target: Target
    ) -> Iterable[tuple[int, int, str]]:
        return [(*span, new.text) for span, new in zip(self._spans, written, strict=True) if new]


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each stretch replaced. One that lies inside another is left out."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[0]):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    return "".join(pieces) + text[position:]


def digest(text: str) -> str:
    """Tells whether a text has changed in more than its spacing."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def unchanged(source: str = "", language: str = "") -> Target:
    """The target that gives every line back as it is."""
    return Target(language, source, lambda line: line.parts)
