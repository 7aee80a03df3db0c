r"""Escapes as Java, Android and Apple have them, where `\uD83D\uDE00` is one character."""

import re
from collections.abc import Mapping


def escaped(text: str, special: re.Pattern[str], named: Mapping[str, str], sign: str = "u") -> str:
    """`named` gives the character that each letter stands for behind a backslash."""

    def escape(match: re.Match[str]) -> str:
        name = next((name for name, own in named.items() if own == match[0]), match[0])
        return f"\\{name}" if name.isprintable() else numbered(name, sign)

    return special.sub(escape, text)


def numbered(text: str, sign: str = "u") -> str:
    units = text.encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
    return "".join(f"\\{sign}{unit}" for unit in units)


def with_halves_joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
