"""Nested JSON and YAML whose string values are messages."""

import json
import re
import textwrap
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import yaml

from twinserve_models.files.documents.document import MAX_DEPTH, Entry, Spliced, Target
from twinserve_models.files.documents.messages import translate_message
from twinserve_models.files.documents.plurals import CATEGORIES, cldr_forms, locale_of

_Path = tuple[str, ...]
_Span = tuple[int, int]

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},]')
_PLURAL_KEY = re.compile(rf"(.*[._])({'|'.join(CATEGORIES)})", re.DOTALL)
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
# A symbol, an address, a path or a colour.
_NOT_PROSE = re.compile(r":\S+|\w+://\S+|\.{0,2}/\S+|#[0-9a-fA-F]{3,8}")
_BESIDE_MESSAGE = {"description", "placeholders", "id"}  # notes for translators


class _LocaleFile(Spliced):
    @abstractmethod
    def _strings(self) -> Iterator[tuple[_Path, _Span, str]]:
        """Each string value with its keys. May note where the file names its language."""

    @abstractmethod
    def _spell(self, value: str, like: str) -> str: ...

    def _parse(self) -> None:
        self._language_span: _Span | None = None
        strings = list(self._strings())
        # Chrome's and FormatJS's files wrap each message in an object.
        wrappers = {p[:-1] for p, _, _ in strings if p[-1:] == ("defaultMessage",)}
        if all("message" in p[1:2] or _BESIDE_MESSAGE & {*p[1:2]} for p, _, _ in strings):
            wrappers |= {p[:1] for p, _, _ in strings if p[1:] == ("message",)}
        for path, span, value in strings:
            is_note = any(k in _BESIDE_MESSAGE and path[:n] in wrappers for n, k in enumerate(path))
            if is_note or "".join(path[:1]).startswith(("@", "$")) or _NOT_PROSE.fullmatch(value):
                continue
            if value.strip():
                key = ".".join(path)
                self._add(*span, partial(self._write, key, span, value), key)

    def remarks(self, target: Target) -> Iterable[tuple[Entry, str]]:
        """Rails and i18next have a key for each plural form, and keys are not ours to add."""
        keys = {entry.key for entry in self.entries}
        for entry in self.entries:
            plural = _PLURAL_KEY.fullmatch(entry.key)
            if plural and plural[2] == "other" and f"{plural[1]}one" in keys:
                forms = cldr_forms(target.language)
                if missing := [name for name in forms if plural[1] + name not in keys]:
                    yield entry, f"add keys for the plural forms {', '.join(missing)}"

    def _write(self, key: str, span: _Span, value: str, target: Target) -> str:
        plural = _PLURAL_KEY.fullmatch(key)
        form = cldr_forms(target.language).get(plural[2]) if plural else None
        translated, source = translate_message(value, target, form), self.text[slice(*span)]
        return source if translated == value else self._spell(translated, source)

    def _declarations(self, target: Target) -> Iterable[tuple[int, int, str]]:
        if self._language_span:
            source = self.text[slice(*self._language_span)]
            yield *self._language_span, self._spell(target.language, source)

    def _check_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_DEPTH:
            raise self.fault(self.line_at(offset), f"this is nested more than {MAX_DEPTH} deep")


class Json(_LocaleFile):
    """Also Flutter's ARB, whose keys that start with @ are notes."""

    def _strings(self) -> Iterator[tuple[_Path, _Span, str]]:
        self._check_syntax()
        path: list[str | int] = []
        for token in _JSON_TOKEN.finditer(self.text):
            if token[0] in "{[":
                path.append("" if token[0] == "{" else 0)
                self._check_depth(len(path), token.start())
            elif token[0] in "}]":
                path.pop()
            elif token[2]:
                path[-1] = json.loads(token[1])
            elif path == ["@@locale"] and token[1]:
                self.source, self._language_span = json.loads(token[1]), token.span()
            elif token[1]:
                yield tuple(map(str, path)), token.span(), json.loads(token[1])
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

    def _strings(self) -> Iterator[tuple[_Path, _Span, str]]:
        try:
            strings = list(self._scalars())
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else self.line_at(getattr(error, "position", 0))
            problem = getattr(error, "problem", None) or "a control character"
            raise self.fault(line, f"this is not valid YAML ({problem})") from None
        roots = {path[0] for path, _, _ in strings if path}
        is_rails = len(roots) == 1 and all(len(path) > 1 for path, _, _ in strings)
        if is_rails and _LANGUAGE.fullmatch(root := roots.pop()):
            key = re.search(rf"""(?m)^(["']?){root}\1(?=:)""", self.text)
            if key and locale_of(root).language == root[:2]:
                self.source, self._language_span = root, key.span()
        yield from ((path[bool(self.source) :], span, value) for path, span, value in strings)

    def _scalars(self) -> Iterator[tuple[_Path, _Span, str]]:
        """From the parser's events, so that no alias is expanded."""
        resolver: Any = yaml.resolver.Resolver()
        path: list[str | int | None] = []  # None while a mapping waits for a key
        for event in yaml.parse(self.text, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
                self._check_depth(len(path), _offsets(event)[0])
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                path.pop()
            elif not isinstance(event, yaml.NodeEvent):
                continue
            elif isinstance(event, yaml.ScalarEvent) and None not in path and not event.tag:
                tag = resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
                if tag.endswith(":str"):
                    yield tuple(map(str, path)), self._span_of(event), event.value
            if path and isinstance(path[-1], int):
                path[-1] += 1
            elif path:
                path[-1] = getattr(event, "value", "") if path[-1] is None else None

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
