"""Xcode's .xcstrings, which hold all their languages in one file.

Each language is updated as a document of its own, a `part`, and `merged` puts the parts back.
A part's text never reaches the disk: it is a line of JSON for each key.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.catalogues.apple_strings import APP_NAMES
from twinserve_models.files.documents.catalogues.json import STRING, parse_json, spell_json
from twinserve_models.files.documents.catalogues.localizations import (
    Localization,
    check_localization,
    holders_in,
    is_well_formed,
    localization_of,
    translated,
    value_of,
    with_state,
)
from twinserve_models.files.documents.document import Catalogue
from twinserve_models.files.documents.nodes import Entry, Group, Unit, Written
from twinserve_models.files.inline.parts import Edit, splice
from twinserve_models.files.inline.target import Target

_KEY = re.compile(rf"[\s,]*+({STRING})(\s*:\s*)")
_WIDEST_INDENT = 32
_WORD = re.compile(r"%[#@\w$.]+|([^\W\d_])")
_decoder = json.JSONDecoder(parse_float=str)


class _Member(NamedTuple):
    name: str
    start: int
    inner: int  # where its value starts
    end: int


@dataclass(eq=False, slots=True, kw_only=True)
class _String(Unit):
    shows_source: bool = False

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        return _line(self.name, new or self.translation)


class StringCatalog(Catalogue):
    is_bilingual = True

    def _parse(self) -> Group:
        strings = list(self._of_part() if self.like else self._of_source())
        return Group(name="", start=0, end=len(self.text), children=strings)

    @cached_property
    def languages(self) -> list[str]:
        """Those of its translations."""
        found = {tag for _, each in self._strings.values() for tag in each.get("localizations", ())}
        return sorted(found - {self.source})

    def part(self, language: str) -> "StringCatalog":
        tag, lines = language.replace("_", "-"), []
        for entry in self.root.entries():
            own = self._localization(entry.name, tag) or {}
            states = {holder.get("state") for holder in holders_in(own)}
            value = value_of(own)
            if value and not (states == {"new"} and value == entry.value):
                lines.append(
                    _line(entry.name, Written(value, bool(states & {"new", "needs_review"})))
                )
        return StringCatalog("".join(lines), self.name, self)

    def merged(self, parts: Mapping[str, str]) -> str:
        """Its text with these parts, by language. What they have not changed stays to the byte."""
        changes: dict[str, dict[str, Localization | None]] = {}
        for language, text in parts.items():
            old = {key: rest for key, *rest in _read(self.part(language).text)}
            for key, value, needs_review in _read(text):
                if old.get(key, ["", False]) != [value, needs_review and bool(value)]:
                    state = "needs_review" if needs_review else "translated"
                    new = with_state(localization_of(value), state) if value else None
                    changes.setdefault(key, {})[language.replace("_", "-")] = new
        return splice(self.text, [self._edit(key, own) for key, own in changes.items()])

    def check(self, source: Entry, translation: str, language: str) -> None:
        pair = localization_of(source.value), localization_of(translation)
        check_localization(source.name, *pair, language)

    def _of_source(self) -> Iterator[_String]:
        top = parse_json(self, _decoder)
        shape = {"sourceLanguage": str, "strings": dict}
        if not isinstance(top, dict) or any(type(top.get(k)) is not v for k, v in shape.items()):
            raise self.fault(1, 'a string catalog needs "sourceLanguage" and "strings"')
        self.source, members = top["sourceLanguage"], self._members(self.text.index("{"))
        places = {each.name: each for each in members}
        self._colon = self.text[members[0].start : members[0].inner].rpartition('"')[2]
        self._step = self._indent(members[0])
        self._strings: dict[str, tuple[_Member, dict[str, Any]]] = {
            each.name: (each, top["strings"][each.name])
            for each in self._members(places["strings"].inner)
        }
        for key, (member, string) in self._strings.items():
            if not isinstance(string, dict) or not isinstance(
                string.get("localizations", {}), dict
            ):
                raise self.fault(self.line_at(member.start), "this is not a string as Xcode has it")
            is_used = string.get("extractionState") != "stale" and key not in APP_NAMES
            if key and is_used and string.get("shouldTranslate") is not False:
                yield self._source_string(key, member)

    def _source_string(self, key: str, member: _Member) -> _String:
        """With no string in the source's language, the key is the string."""
        own = self._localization(key, str(self.source)) or {"stringUnit": {"value": key}}
        value = value_of(own)
        return self.cut(
            _String,
            key,
            (member.start,) * 4,
            value=value,
            write=partial(_write, value) if value else None,
            is_optional=not any(_WORD.findall(value)),
        )

    def _of_part(self) -> Iterator[_String]:
        assert self.like
        sources = {entry.name: entry for entry in self.like.root.entries()}
        for key, value, needs_review in _read(self.text):
            held, source = Written(value, needs_review), sources[key]
            yield _String(
                name=key,
                start=0,
                end=0,
                line=source.line,
                text=_line(key, held),
                value=source.value,
                write=partial(_write, value),
                translation=held if value else None,
            )

    def _localization(self, key: str, language: str) -> Localization | None:
        member, string = self._strings[key]
        found: Localization | None = string.get("localizations", {}).get(language)
        if found is not None and not is_well_formed(found):
            problem = f"its {language[:20]} is not a localization as Xcode has it"
            raise self.fault(self.line_at(member.start), problem)
        return found

    def _members(self, brace: int) -> list[_Member]:
        members, position = [], brace + 1
        while key := _KEY.match(self.text, position):
            count_piece()
            position = _decoder.raw_decode(self.text, key.end())[1]
            members.append(_Member(json.loads(key[1]), key.start(1), key.end(), position))
        return members

    def _edit(self, key: str, changes: Mapping[str, Localization | None]) -> Edit:
        string = self._strings[key][0]
        old = {each.name: each for each in self._members(string.inner)}.get("localizations")
        indent = self._indent(string) + self._step
        inner = indent + self._step
        spelt = {tag: self._spelt(new, inner) if new else None for tag, new in changes.items()}
        localizations = self._object(old, spelt, indent)
        whole = self._object(string, {"localizations": localizations}, self._indent(string))
        return string.inner, string.end, whole

    def _object(self, old: _Member | None, changes: Mapping[str, str | None], indent: str) -> str:
        """Xcode keeps keys in order, so a new one goes before the first that is greater."""
        members = self._members(old.inner) if old else []
        spelt = [(each.name, self.text[each.start : each.end]) for each in members]
        for name, value in changes.items():
            own = [n for n, each in enumerate(spelt) if each[0] == name]
            greater = (n for n, each in enumerate(spelt) if each[0] > name)
            start = own[-1] if own else next(greater, len(spelt))
            new = [(name, f"{spell_json(name)}{self._colon}{value}")] if value else []
            spelt[start : start + bool(own)] = new
        newline = "\n" * bool(self._step)
        inner = ",".join(f"{newline}{indent}{self._step}{text}" for _, text in spelt)
        return f"{{{inner}{newline}{indent}}}"

    def _spelt(self, value: Localization, indent: str) -> str:
        layout = json.dumps(
            value, ensure_ascii=False, indent=self._step or None, separators=(",", self._colon)
        )
        return layout.replace("\n", f"\n{indent}")

    def _indent(self, member: _Member) -> str:
        start = self.line_starts[self.line_at(member.start) - 1]
        before = self.text[start : member.start] if member.start - start <= _WIDEST_INDENT else ""
        return before if before.isspace() else ""


def _write(value: str, target: Target) -> str:
    return value_of(translated(localization_of(value), target))


def _line(key: str, held: Written | None) -> str:
    return spell_json([key, held.value, held.needs_review]) + "\n" if held else ""


def _read(part: str) -> list[list[Any]]:
    return list(json.loads(f"[{part.strip().replace(chr(10), ',')}]"))
