"""Java's .properties, as java.util.Properties reads them."""

import re
from functools import cached_property, partial

from twinserve_models.files.documents.catalogues.escapes import (
    escaped,
    numbered,
    with_halves_joined,
)
from twinserve_models.files.documents.document import Catalogue, Document
from twinserve_models.files.documents.nodes import Entry, Group
from twinserve_models.files.inline.arguments import check_parts
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.message import translate_message

_WRAP = r"\\\n[ \t\f]*+"
_SPACE = rf"(?:[ \t\f]|{_WRAP})*+"
_PROPERTY = re.compile(
    rf"""[\#!][^\n]* | (?=[^ \t\f\n])
    (?P<key>(?:[^\\=: \t\f\n]++|{_WRAP}|\\.)*+) (?P<separator>{_SPACE}[=:]?{_SPACE})
    (?P<value>(?:[^\\\n]++|\\[\s\S]?)*+)""",
    re.VERBOSE,
)
_ESCAPED = re.compile(rf"{_WRAP}|\\(?:u([0-9a-fA-F]{{4}})|(.?))")
_NAMED = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_SPECIAL = re.compile(r"[\\\0-\x1f\ud800-\udfff]|^[ =:]")
_DOUBLED = re.compile(r"\w''\w|''\{")
_EXAMPLE = re.compile(r"\$\w\$")  # of a pattern's group, in a help text. Java fills in none
_QUOTED = re.compile(r"'[^']*'?")


class Properties(Catalogue):
    comment = re.compile(r"[#!].*")
    allows_mark = False
    legacy_encoding = "latin-1"

    def _parse(self) -> Group:
        found = (match for match in _PROPERTY.finditer(self.text) if match["key"] is not None)
        return self._flat(list(map(self._entry, found)))

    def check(self, source: Entry, translation: str, language: str) -> None:
        check_parts(_EXAMPLE.sub("", source.value), _EXAMPLE.sub("", translation))
        if self._doubled and "'" in translation:
            try:
                check_parts(_QUOTED.sub("", source.value), _QUOTED.sub("", translation))
            except UnusableError as error:
                raise UnusableError(f"MessageFormat reads its ' as a quote, so {error}") from None

    def finish(self, text: str, language: str, output: Document | None) -> str:
        """A file in ASCII or Latin-1 stays so, since not every program reads UTF-8."""
        highest = max((output or self).text, default="")
        if highest > "\xff":
            return text
        # A first translation is saved in UTF-8, so only its escapes would read as Latin-1.
        beyond = "[^\0-\xff]+" if output and highest > "\x7f" else "[^\0-\x7f]+"
        return re.sub(beyond, lambda match: numbered(match[0]), text)

    @cached_property
    def _doubled(self) -> list[str]:
        """The messages which show that the program gives them to MessageFormat."""
        return [entry.value for entry in self.entries if _DOUBLED.search(entry.value)]

    @cached_property
    def _formats_all(self) -> bool:
        """Spring and most others use MessageFormat only for a message with arguments."""
        return any("{" not in message for message in self._doubled)

    def _entry(self, match: re.Match[str]) -> Entry:
        line = self.line_at(match.start())
        key, value = (self._unescape(match[part], line) for part in ("key", "value"))
        return self.cut(
            Entry,
            key or "=",
            (match.start(), *match.span("value"), match.end()),
            line=line,
            value=value,
            spell=_spell if match["separator"] else lambda value: f"={_spell(value)}",
            write=partial(self._write, value, key) if value.strip() else None,
        )

    def _unescape(self, text: str, line: int) -> str:
        def read(match: re.Match[str]) -> str:
            if match[2] == "u":
                raise self.fault(line, "\\u needs four hexadecimal digits")
            return chr(int(match[1], 16)) if match[1] else _NAMED.get(match[2], match[2] or "")

        return with_halves_joined(_ESCAPED.sub(read, text)) if "\\" in text else text

    def _write(self, message: str, key: str, target: Target) -> str:
        is_java = self._formats_all or (bool(self._doubled) and "{" in message)
        return translate_message(message, target, is_java=is_java, key=key)


def _spell(value: str) -> str:
    return escaped(value, _SPECIAL, _NAMED)
