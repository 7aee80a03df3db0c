"""Nested JSON and YAML whose string values are messages."""

import json
import re
import textwrap
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import yaml

from twinserve_models.files.documents.document import MAX_DEPTH, Entry, Spliced, Target, Written
from twinserve_models.files.documents.results import Kind
from twinserve_models.files.inline.plurals import CATEGORIES, cldr_forms, known_locale
from twinserve_models.files.messages.message import translate_message

_Path = tuple[str, ...]
_Span = tuple[int, int]

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},]')
_PLURAL_KEY = re.compile(rf"(.*[._])({'|'.join(CATEGORIES)})", re.DOTALL)
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
# A symbol, an address, a path or a colour. It is an entry, since people may localise it.
_NOT_PROSE = re.compile(r":\S+|\w+://\S+|\.{0,2}/\S+|#[0-9a-fA-F]{3,8}")
_MAX_INDENT = 256
_BESIDE_MESSAGE = {"description", "placeholders", "id"}  # notes for translators


@dataclass(frozen=True)
class _String:
    value: str
    span: _Span
    key_span: _Span  # of the last key before it
    is_in_brackets: bool = True


class _LocaleFile(Spliced):
    @abstractmethod
    def _strings(self) -> Iterator[tuple[_Path, _String]]:
        """Each string value with its keys. May note where the file names its language."""

    @abstractmethod
    def _spell(self, value: str, like: str) -> str: ...

    def _parse(self) -> None:
        self._language_span: _Span | None = None
        self._messages: dict[str, _String] = {}
        strings = list(self._strings())
        # Chrome's and FormatJS's files wrap each message in an object.
        wrappers = {p[:-1] for p, _ in strings if p[-1:] == ("defaultMessage",)}
        if all("message" in p[1:2] or _BESIDE_MESSAGE & {*p[1:2]} for p, _ in strings):
            wrappers |= {p[:1] for p, _ in strings if p[1:] == ("message",)}
        for path, string in strings:
            is_note = any(k in _BESIDE_MESSAGE and path[:n] in wrappers for n, k in enumerate(path))
            if is_note or "".join(path[:1]).startswith(("@", "$")):
                continue
            if string.value.strip():
                key = ".".join(path)
                self._add(*string.span, partial(self._write, key, string), key)
                self._messages[self.entries[-1].key] = string

    def remarks(
        self, written: Sequence[Written | None], target: Target
    ) -> Iterable[tuple[Entry, Kind, str]]:
        """Rails and i18next have a key for each plural form, and keys are not ours to add."""
        for entry, new in zip(self.entries, written, strict=True):
            stem = entry.key.removesuffix("other")
            if _PLURAL_KEY.fullmatch(entry.key) and f"{stem}one" in self._messages:
                added = self._added_forms(entry.key, new, target)
                forms = [name for name in cldr_forms(target.language) if name not in added]
                if missing := [name for name in forms if stem + name not in self._messages]:
                    yield entry, "plural", f"add keys for the plural forms {', '.join(missing)}"

    def owner_of(self, key: str) -> str:
        plural = _PLURAL_KEY.fullmatch(key)
        return f"{plural[1]}other" if plural and key not in self._messages else key

    def _added_forms(self, key: str, new: Written | None, target: Target) -> dict[str, str]:
        """Those that people have put beside a plural's `other`, by category."""
        if not (new and new.is_kept and isinstance(earlier := target.earlier, _LocaleFile)):
            return {}
        keys = {name: key.removesuffix("other") + name for name in CATEGORIES}
        return {
            name: earlier._messages[own].value
            for name, own in keys.items()
            if own != key and own in earlier._messages and self.owner_of(own) == key
        }

    def _edits(
        self, written: Sequence[Written | None], target: Target
    ) -> Iterable[tuple[int, int, str]]:
        for (key, string), new in zip(self._messages.items(), written, strict=True):
            start, end = string.key_span
            for name, value in self._added_forms(key, new, target).items():
                own_key = name.join(self.text[start:end].rsplit("other", 1))
                yield start, start, f"{own_key}: {self._quoted(value)}{self._separator(string)}"
            if new and new.is_kept and isinstance(earlier := target.earlier, _LocaleFile):
                # In YAML, a spelling holds only at the indentation that it was made for.
                old = earlier._messages[key]
                fits = earlier._separator(old) == self._separator(string)
                is_symbol = new.text.startswith(":")  # which quotes would make a string
                yield *string.span, new.text if fits or is_symbol else self._quoted(old.value)
            elif new:
                yield *string.span, new.text

    def _separator(self, string: _String) -> str:
        """What would part its key from a value that came before."""
        start = string.key_span[0]
        column = start - self.line_starts[self.line_at(start) - 1]
        if not string.is_in_brackets:
            return "\n" + " " * column
        indent = self.text[start - min(column, _MAX_INDENT) : start]
        return f",\n{indent}" if indent.isspace() else ", "

    def _quoted(self, value: str) -> str:
        return self._spell(value, like='""')

    def _write(self, key: str, string: _String, target: Target) -> str:
        plural = _PLURAL_KEY.fullmatch(key)
        form = cldr_forms(target.language).get(plural[2]) if plural else None
        source = self.text[slice(*string.span)]
        if _NOT_PROSE.fullmatch(string.value):
            return source
        translated = translate_message(string.value, target, form, key=key)
        return source if translated == string.value else self._spell(translated, source)

    def _declarations(self, target: Target) -> Iterable[tuple[int, int, str]]:
        if self._language_span:
            source = self.text[slice(*self._language_span)]
            yield *self._language_span, self._spell(target.language, source)

    def _check_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_DEPTH:
            raise self.fault(self.line_at(offset), f"this is nested more than {MAX_DEPTH} deep")


class Json(_LocaleFile):
    """Also Flutter's ARB, whose keys that start with @ are notes."""

    def _strings(self) -> Iterator[tuple[_Path, _String]]:
        self._check_syntax()
        path: list[str | int] = []
        key_span = (0, 0)
        for token in _JSON_TOKEN.finditer(self.text):
            if token[0] in "{[":
                path.append("" if token[0] == "{" else 0)
                self._check_depth(len(path), token.start())
            elif token[0] in "}]":
                path.pop()
            elif token[2]:
                path[-1], key_span = json.loads(token[1]), token.span(1)
            elif path == ["@@locale"] and token[1]:
                self.source, self._language_span = json.loads(token[1]), token.span()
            elif token[1]:
                yield tuple(map(str, path)), _String(json.loads(token[1]), token.span(), key_span)
            elif isinstance(path[-1], int):
                path[-1] += 1

    def _check_syntax(self) -> None:
        try:
            json.loads(self.text, parse_int=str)
        except json.JSONDecodeError as error:
            raise self.fault(error.lineno, f"this is not valid JSON ({error.msg})") from None
        except RecursionError:
            raise self.fault(1, f"this is nested more than {MAX_DEPTH} deep") from None

    def _spell(self, value: str, like: str) -> str:
        return json.dumps(value, ensure_ascii=False)


class Yaml(_LocaleFile):
    """Rails puts all under one key that names the language, which becomes the target's."""

    def _strings(self) -> Iterator[tuple[_Path, _String]]:
        try:
            strings = list(self._scalars())
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else self.line_at(getattr(error, "position", 0))
            problem = getattr(error, "problem", None) or "a control character"
            raise self.fault(line, f"this is not valid YAML ({problem})") from None
        roots = {path[0] for path, _ in strings if path}
        is_rails = len(roots) == 1 and all(len(path) > 1 for path, _ in strings)
        if is_rails and _LANGUAGE.fullmatch(root := roots.pop()):
            key = re.search(rf"""(?m)^(["']?){root}\1(?=:)""", self.text)
            if key and (locale := known_locale(root)) and locale.language == root[:2]:
                self.source, self._language_span = root, key.span()
        yield from ((path[bool(self.source) :], string) for path, string in strings)

    def _scalars(self) -> Iterator[tuple[_Path, _String]]:
        """From the parser's events, so that no alias is expanded."""
        resolver: Any = yaml.resolver.Resolver()
        path: list[str | int | None] = []  # None while a mapping waits for a key
        key_span, brackets = (0, 0), 0
        for event in yaml.parse(self.text, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
                self._check_depth(len(path), _offsets(event)[0])
                brackets += bool(event.flow_style)
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                path.pop()
                brackets = max(0, brackets - 1)
            elif not isinstance(event, yaml.NodeEvent):
                continue
            elif isinstance(event, yaml.ScalarEvent) and None not in path and not event.tag:
                tag = resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
                if tag.endswith(":str"):
                    string = _String(event.value, self._span_of(event), key_span, brackets > 0)
                    yield tuple(map(str, path)), string
            if path and isinstance(path[-1], int):
                path[-1] += 1
            elif path and path[-1] is None:
                path[-1], key_span = getattr(event, "value", ""), _offsets(event)
            elif path:
                path[-1] = None

    def _span_of(self, scalar: yaml.ScalarEvent) -> _Span:
        """Less its anchor, and the blank lines after a block."""
        start, end = _offsets(scalar)
        source = self.text[start:end].rstrip(" \t\n")
        anchor = re.match(r"&\S+\s+(?:#.*\s+)*", source)
        return start + (anchor.end() if anchor else 0), start + len(source)

    def _spell(self, value: str, like: str) -> str:
        header, _, body = like.partition("\n")
        if like[0] in "|>" and (indent := re.match(r"\n*( +)\S", body)) and value[0] != " ":
            lines = value.rstrip("\n")
            if like[0] == ">":  # where a single line break reads as a space
                lines = re.sub(r"(?m)(^\S.*\n+)(?=\S)", "\\1\n", lines)
            return f"{header}\n{textwrap.indent(lines, indent[1])}"
        if like[0] == "'" and value.isprintable():
            return "'{}'".format(value.replace("'", "''"))
        if like[0] not in '"|>' and _reads_as_itself(value):
            return value
        spelt: str = yaml.dump(value, default_style='"', allow_unicode=True, width=2**31)
        return spelt.rstrip("\n")


def _offsets(event: yaml.Event) -> _Span:
    assert event.start_mark and event.end_mark
    return event.start_mark.index, event.end_mark.index


def _reads_as_itself(plain: str) -> bool:
    """Even inside brackets, where a comma would end it."""
    try:
        return plain.isprintable() and yaml.safe_load(f"- {plain}\n- [{plain}]") == [plain, [plain]]
    except (yaml.YAMLError, ValueError):
        return False
