"""Apple's .strings, which are property lists in the old style."""

import re
from collections.abc import Iterator
from functools import partial

from twinserve_models.files.documents.catalogues.escapes import escaped, with_halves_joined
from twinserve_models.files.documents.document import Catalogue
from twinserve_models.files.documents.nodes import Entry, Group
from twinserve_models.files.messages.message import translate_message

APP_NAMES = ("CFBundleName", "CFBundleDisplayName")  # keys that are never given to the translator

_COMMENT = r"/\*[\s\S]*?\*/|//.*"
_SPACE = rf"(?:\s++|{_COMMENT})*+"
_STRING = r"""(?:"(?:[^"\\]++|\\[\s\S])*+"|'(?:[^'\\]++|\\[\s\S])*+'|(?!/\*)[A-Za-z0-9_$/:.-]++)"""
_PAIR = re.compile(
    rf"{_SPACE}(?:\Z|(?P<key>{_STRING}){_SPACE}(?:={_SPACE}(?P<value>{_STRING}){_SPACE})?;)?"
)
_ESCAPED = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|([\s\S]))")
_NAMED = {"n": "\n", "r": "\r", "t": "\t", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_SPECIAL = re.compile(r'["\\\0-\x1f]')


class AppleStrings(Catalogue):
    comment = re.compile(_COMMENT)

    def _parse(self) -> Group:
        root = self._flat(list(self._pairs()))
        is_spaced = all("\n\n" in child.gap for child in root.children[1:]) and root.children[1:]
        root.separator = "\n\n" if is_spaced else "\n"
        return root

    def _pairs(self) -> Iterator[Entry]:
        for pair in _PAIR.finditer(self.text):
            if pair["key"]:
                yield self._entry(pair)
            elif pair.end() < len(self.text):
                raise self.fault(
                    self.line_at(pair.end()), 'this is not of the form "key" = "text";'
                )

    def _entry(self, pair: re.Match[str]) -> Entry:
        """`"Save";` is short for `"Save" = "Save";`."""
        start, end = pair.span("value") if pair["value"] else (pair.end("key"),) * 2
        key, value = _unquote(pair["key"]), _unquote(pair["value"] or pair["key"])
        is_prose = value.strip() and key not in APP_NAMES
        return self.cut(
            Entry,
            key or '""',
            (pair.start("key"), start, end, pair.end()),
            value=value,
            spell=_quote if pair["value"] else lambda value: f" = {_quote(value)}",
            write=partial(translate_message, value, key=key) if is_prose else None,
            is_optional=key in APP_NAMES,
        )


def _unquote(string: str) -> str:
    def read(match: re.Match[str]) -> str:
        if match[3]:
            return _NAMED.get(match[3], match[3])
        return chr(int(match[1], 16) if match[1] else int(match[2], 8))

    bare = string[1:-1] if string[0] in "\"'" else string
    return with_halves_joined(_ESCAPED.sub(read, bare)) if "\\" in bare else bare


def _quote(value: str) -> str:
    return f'"{escaped(value, _SPECIAL, _NAMED, "U")}"'
