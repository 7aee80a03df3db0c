"""Nested JSON, and Flutter's ARB, whose keys that start with @ are notes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from twinserve_models.files.documents.catalogues.locale_file import LocaleFile
from twinserve_models.files.documents.document import MAX_DEPTH, Document
from twinserve_models.files.documents.nodes import Entry, Group

STRING = r'"(?:[^"\\]++|\\.)*+"'
_MEMBER = re.compile(rf"(?:({STRING})\s*:\s*)?({STRING}|[\[\]{{}}]|[^\s,\]}}]+)")
spell_json = json.JSONEncoder(ensure_ascii=False).encode


class Json(LocaleFile):
    def _parse(self) -> Group:
        parse_json(self, json.JSONDecoder(parse_int=str))
        members = _MEMBER.finditer(self.text)
        top = self._node(next(members), members, 0)
        root = Group(name="", start=0, end=len(self.text), is_ordered=True)
        if isinstance(top, Entry):
            return self._mark_messages(self._enclose(root, [top], 0))
        self._mark_messages(self._as_root(top))
        for child in top.children:
            if child.name == "@@locale" and isinstance(child, Entry):
                self.source, child.write = child.value, lambda target: target.language
        return top

    def fit(self, added: str, source: Group, output: Group) -> str:
        """Indents it as the output is."""
        own, theirs = _indent(source), _indent(output)
        if "\n" not in output.separator:
            return re.sub(r"(,?)\n\s*", lambda match: match[1] and ", ", added)
        step = _indent(self.root) or "  "
        their_step = theirs[: len(theirs) * len(step) // len(own)] if own else step
        return re.sub(
            rf"\n{own}((?:{step})*)",
            lambda match: f"\n{theirs}{their_step * (len(match[1]) // len(step))}",
            added,
        )

    def _node(
        self, member: re.Match[str], rest: Iterator[re.Match[str]], depth: int
    ) -> Entry | Group:
        name, value = _unquote(member[1]) or '""' if member[1] else "item", member[2]
        if value not in ("{", "["):
            string = _unquote(value) if value[0] == '"' else None
            return self._scalar(name, (member.start(), *member.span(2)), string, spell_json)
        self.check_depth(depth + 1, member.start())
        children = []
        while (inner := next(rest))[0] not in ("}", "]"):
            children.append(self._node(inner, rest, depth + 1))
        group = Group(name=name, start=member.start(), end=inner.end(), is_ordered=value == "[")
        self._enclose(group, children, member.end())
        space = group.lead[len(group.lead.rstrip()) :]
        group.separator = children[1].gap if len(children) > 1 else f",{space or ' '}"
        group.separator = re.sub(r"\n\s*\n", "\n", group.separator)
        return group


def parse_json(document: Document, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(document.text)
    except json.JSONDecodeError as error:
        raise document.fault(error.lineno, f"this is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise document.fault(1, f"this is nested more than {MAX_DEPTH} deep") from None


def _unquote(string: str) -> str:
    return str(json.loads(string)) if "\\" in string else string[1:-1]


def _indent(group: Group) -> str:
    return group.separator.rpartition("\n")[2].strip(",") if "\n" in group.separator else ""
