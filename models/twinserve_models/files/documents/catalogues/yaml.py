"""Nested YAML. Rails puts all of it under one key that names the language."""

import json
import re
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from twinserve_models.files.documents.catalogues.locale_file import LocaleFile
from twinserve_models.files.documents.document import MAX_DEPTH
from twinserve_models.files.documents.nodes import Entry, Group
from twinserve_models.files.locales import known_locale

_LANGUAGE = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")
_SPACE = r"(?:\s++|#.*+)*+"
_DASH = re.compile(_SPACE)
_ANCHOR = re.compile(rf"&\S+{_SPACE}")
_SYMBOL = re.compile(r":\S+")  # Ruby's, which quotes would make a string
_RESOLVER: Any = yaml.resolver.Resolver()


class Yaml(LocaleFile):
    comment = re.compile(r"(?<!\S)#.*")

    def _parse(self) -> Group:
        """From the parser's events, so that no alias is expanded."""
        self._anchors: set[str] = set()
        self._language_key = ""
        try:
            events: Iterator[Any] = yaml.parse(self.text, yaml.CSafeLoader)
            tops = [
                self._node("item", _span(event)[0], event, events, 0)
                for event in events
                if isinstance(event, yaml.NodeEvent)
            ]
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else self.line_at(getattr(error, "position", 0))
            problem = getattr(error, "problem", None) or "a control character"
            self.check_depth(MAX_DEPTH + ("nesting depth" in problem), mark.index if mark else 0)
            raise self.fault(line, f"this is not valid YAML ({problem})") from None
        if len(tops) != 1 or not isinstance(top := tops[0], Group):
            root = Group(name="", start=0, end=len(self.text), separator="\n---\n", is_ordered=True)
            return self._mark_messages(self._enclose(root, [top for top in tops if top.whole()], 0))
        return self._mark_messages(self._as_root(self._under_language(top) or top))

    def declare(self, markup: str, language: str) -> str:
        if markup != self.root.lead or not self._language_key:
            return markup
        key = rf"(?m)^( *|\{{ *){re.escape(self._language_key)}(?= *:)"
        return re.sub(key, lambda m: m[1] + _spell(self._language_key, language), markup, count=1)

    def fit(self, added: str, source: Group, output: Group) -> str:
        if source.is_inline == output.is_inline:
            own, theirs = (group.separator.rpartition("\n")[2] for group in (source, output))
            return added if source.is_inline else re.sub(rf"\n{own}(?=.)", f"\n{theirs}", added)
        # JSON is YAML in brackets, on one line.
        around = ("[{}]" if source.is_ordered else "{{{}}}") if source.is_inline else None
        block = around.format(added) if around else source.separator + added
        try:
            loaded = yaml.load(block, yaml.CSafeLoader)
        except yaml.YAMLError:  # an alias, whose anchor is elsewhere
            return added
        spelt = json.dumps(loaded, ensure_ascii=False, default=str)[1:-1]
        return f"- {spelt}" if output.is_ordered and not output.is_inline else spelt

    def _under_language(self, top: Group) -> Group | None:
        if len(top.children) != 1 or not _LANGUAGE.fullmatch((only := top.children[0]).name):
            return None
        if isinstance(self.like, Yaml):
            is_language = bool(self.like._language_key)
        else:
            locale = known_locale(only.name)
            is_language = bool(locale and locale.language == only.name[:2])
        if not is_language or (isinstance(only, Entry) and only.value not in ("", "~")):
            return None
        self.source = only.name
        self._language_key = self.text[only.start : only.end].partition(":")[0].strip()
        if isinstance(only, Entry):
            return Group(name=only.name, start=only.start, end=only.end, lead=only.whole())
        return only

    def _node(
        self, name: str, start: int, event: Any, events: Iterator[Any], depth: int
    ) -> Entry | Group:
        if isinstance(event, yaml.AliasEvent) and event.anchor not in self._anchors:
            raise self.fault(
                self.line_at(_span(event)[0]), f"the anchor &{event.anchor} is not defined"
            )
        if event.anchor:
            self._anchors.add(event.anchor)
        if not isinstance(event, yaml.CollectionStartEvent):
            return self._leaf(name, start, event)
        self.check_depth(depth + 1, start)
        is_list = isinstance(event, yaml.SequenceStartEvent)
        is_inline = bool(event.flow_style)
        position = _span(event)[1]
        if is_list and not is_inline and self.text[position - 1 : position] == "-":
            position -= 1  # a list that is not indented starts after its dash
        children: list[Entry | Group] = []
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            key, begin = "item", _span(child)[0]
            if not is_list:
                if isinstance(child, yaml.CollectionStartEvent):
                    raise self.fault(self.line_at(_span(child)[0]), "a key has to be a plain value")
                if before := _DASH.match(self.text, position):  # an explicit key starts with `?`
                    begin = before.end() if self.text.startswith("?", before.end()) else begin
                key, child = getattr(child, "value", "") or '""', next(events)
            elif not is_inline and (space := _DASH.match(self.text, position)):
                begin = space.end()
            children.append(self._node(key, begin, child, events, depth + 1))
            position = children[-1].end
        end = _span(child)[1] if is_inline else position
        group = Group(name=name, start=start, end=end, is_ordered=is_list, is_inline=is_inline)
        first = children[0].start if children else start
        column = first - self.line_starts[self.line_at(first) - 1]
        group.separator = ", " if is_inline else "\n" + " " * column
        return self._enclose(group, children, start if depth else first)

    def _leaf(self, name: str, start: int, event: Any) -> Entry:
        """Its text leaves out its anchor, and the blank lines after a block."""
        middle, text = _span(event)[0], self.text
        end = middle + len(text[middle : _span(event)[1]].rstrip(" \t\n"))
        if anchor := event.anchor and _ANCHOR.match(text, middle, end):
            middle = anchor.end()
        is_string = isinstance(event, yaml.ScalarEvent) and not event.tag
        if is_string and event.implicit[0]:
            tag = _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit)
            is_string = tag.endswith("str") and not _SYMBOL.fullmatch(event.value)
        spell = partial(_spell, text[middle:end])
        entry = self._scalar(name, (start, middle, end), event.value if is_string else None, spell)
        if entry.text.startswith(("|", ">")):
            entry.frame = self.comment.findall(entry.text.partition("\n")[0])
        return entry


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _spell(like: str, value: str) -> str:
    """In the style that the file has in this place, if that can hold the value."""
    header, _, body = like.partition("\n")
    indent = re.match(r"\n*( +)\S", body) if like.startswith(("|", ">")) else None
    ending = "" if "-" in header.partition("#")[0] else "\n"
    lines = value.rstrip("\n")
    if indent and lines[:1].strip() and value == lines + ending and _is_printable(lines):
        if like[0] == ">":  # where a single line break reads as a space
            lines = re.sub(r"(?m)(^\S.*\n+)(?=\S)", "\\1\n", lines)
        return f"{header}\n{textwrap.indent(lines, indent[1], lambda line: line != chr(10))}"
    if like.startswith("'") and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    if not like.startswith(('"', "|", ">")) and _reads_as_itself(value):
        return value
    spelt: str = yaml.dump(value, default_style='"', allow_unicode=True, width=2**31)
    return spelt.rstrip("\n") + "".join(
        f" {each}" for each in Yaml.comment.findall(header * bool(indent))
    )


def _is_printable(lines: str) -> bool:
    return lines.replace("\n", "").replace("\xa0", "").isprintable() and not lines.endswith(" ")


def _reads_as_itself(plain: str) -> bool:
    """Even inside brackets, where a comma would end it."""
    try:
        loaded = (
            yaml.load(f"- {plain}\n- [{plain}]", yaml.CSafeLoader) if plain.isprintable() else 0
        )
    except (yaml.YAMLError, ValueError):
        return False
    return bool(loaded == [plain, [plain]])
