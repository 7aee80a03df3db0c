"""The record beside a translation: what each entry was made from, by whom, and what has left it."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from twinserve_models.errors import DataError
from twinserve_models.files.documents.results import Finding
from twinserve_models.files.text import read_text

FORMAT = 2
DELETED = "deleted"  # the context of a retired translation that never returns by itself

# `nobody` wrote an entry that could not be translated, and so stands as in the source.
Author = Literal["person", "twinserve", "memory", "nobody"]

# Git's marks, and the common ancestor's lines. What is left are the lines of both sides.
_CONFLICT = re.compile(r"(?m)^(?:<{7}.*|(?:\|{7}.*\n(?:[^=|].*\n)*+)?={7}|>{7}.*)$")

_encode = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(slots=True)
class Note:
    """A node, as the last update left it. It has no `source` if only the translation had it."""

    key: str
    source: str | None = None
    translation: str | None = None
    by: Author = "person"
    context: str = ""
    frame: list[str] | None = field(default_factory=list)  # the source's; None if unknown
    needs_review: bool = False
    previous: str | None = None
    former_draft: str | None = None  # the digest of the draft that its source had before
    tie: int = 0  # shared by blocks that people have split or joined
    entries: "list[Note] | None" = None  # of a group


@dataclass(frozen=True, slots=True)
class Retired:
    """A person's work that an update took out of the file. It returns if its source does."""

    key: str
    source: str
    translation: str
    context: str = ""


@dataclass(frozen=True)
class Record:
    source: str | None = None  # the language
    untouched: str | None = None  # the file's digest, if twinserve wrote all of it
    retired: Sequence[Retired] = field(default_factory=list)
    entries: list[Note] | None = None
    target: str | None = None  # the language
    digests: Mapping[str, str] | None = None  # all that format 1 has: see record_format_1

    def spell(self) -> bytes:
        """A line for each entry, so that version control shows and merges changes well."""
        head: dict[str, object] = {"format": FORMAT, "source": self.source, "target": self.target}
        head |= {} if self.digests is None else {"digests": self.digests}
        entries = "null" if self.entries is None else _spell_all(self.entries)
        text = (
            f'{_encode(head)[:-1]},\n"untouched": {_encode(self.untouched)},\n'
            f'"retired": {_spell_all(self.retired)},\n"entries": {entries}}}\n'
        )
        return text.encode(errors="backslashreplace")


def record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.twinserve")


def read_record(output: Path) -> Record:
    if not (path := record_path(output)).is_file():
        return Record()
    return parse_record(read_text(path, "utf-8"), str(path))


def parse_record(text: str, name: str) -> Record:
    try:
        found = json.loads(_CONFLICT.sub("", text))
        if all(isinstance(value, str) for value in found.values()):
            return Record(digests=found)
        if found["format"] > FORMAT:
            raise DataError(f"{name} was written by a newer twinserve. Upgrade this one.")
        retired = [Retired(**_checked(each)) for each in found["retired"] if each]
        head = _checked({name: found[name] for name in ("source", "target", "untouched")})
        entries = None if found["entries"] is None else _notes(found["entries"])
        return Record(**head, retired=retired, entries=entries, digests=found.get("digests"))
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError) as error:
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise DataError(
            f"{name}{line}: this record is damaged. Restore it: it may hold translations that "
            "are nowhere else."
        ) from None


def set_aside(notes: Iterable[Note] | None) -> Iterator[Retired]:
    """People's translations among these notes, which someone has deleted from the output."""
    for note in notes or ():
        yield from set_aside(note.entries)
        if note.by == "person" and note.translation and note.translation != note.source:
            yield Retired(note.key, note.source or "", note.translation, DELETED)


def deletion_finding(count: int) -> Finding:
    message = f"the file has lost {count:,} of people's translations; the record keeps them"
    return Finding("update", message)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _notes(found: list[dict[str, Any]]) -> list[Note]:
    found = [each for each in found if each]
    notes = [Note(**_checked(each)) for each in found]
    for note, each in zip(notes, found, strict=True):
        if note.entries is not None:
            note.entries = _notes(each["entries"])
        if note.by not in get_args(Author):
            raise ValueError
    return notes


_TYPES = {"frame": list, "entries": list, "needs_review": bool, "tie": int}
_DEFAULTS: dict[type, dict[str, object]] = {
    kind: {each.name: [] if each.default is MISSING else each.default for each in fields(kind)}
    for kind in (Note, Retired)
}


def _checked(found: dict[str, Any]) -> dict[str, Any]:
    for name, value in found.items():
        if type(value) is not _TYPES.get(name, str) and value is not None:
            raise TypeError
    return found


def _spell_all(items: Sequence[Note | Retired]) -> str:
    """The empty object lets every line end in a comma, so a merge can keep those of both sides."""
    return "[\n" + "".join(f"{_spell(item)},\n" for item in items) + "{}]"


def _spell(item: Note | Retired) -> str:
    defaults = _DEFAULTS[type(item)].items()
    own = {name: value for name, usual in defaults if (value := getattr(item, name)) != usual}
    if (entries := own.pop("entries", None)) is None:
        return _encode(own)
    return f'{_encode(own)[:-1]}, "entries": {_spell_all(entries)}}}'
