"""How PO spells its messages, strings and comments."""

import re
from collections.abc import Iterable

NEXT_FORM = "\0"  # between the forms of one message, as in a compiled catalogue

_STRING = r'"((?:[^"\\\n]++|\\.)*+)"'
_NEXT = r"\s*+(?:\#~[ \t]*+)?"  # an obsolete message has this mark on every line
_STRINGS = rf'(?:{_NEXT}"(?:[^"\\\n]++|\\.)*+")++'

MESSAGE = re.compile(
    rf"""\s*+ (?P<all>
        (?P<comments> (?:\#(?!~[ \t]*(?:msg|")).*+\n\s*+)*+ )
        (?P<ids> (?:{_NEXT}msgctxt(?P<context>{_STRINGS}))?
            {_NEXT}msgid(?P<id>{_STRINGS}) (?:{_NEXT}msgid_plural(?P<plural>{_STRINGS}))? \s*+ )
        (?P<strings> (?:{_NEXT}msgstr(?:\[\d+\])?{_STRINGS})++ ) (?=[ \t]*(?:\#|\n|\Z))
    )""",
    re.VERBOSE,
)
UNCLOSED = re.compile(rf'(?m)^[ \t]*(?:msg\S+[ \t]++|(?="))(?!{_STRING}[ \t]*$)')

_QUOTED = re.compile(_STRING)
_MSGSTR = re.compile(rf"msgstr(?:\[\d+\])?({_STRINGS})")
_ESCAPE = re.compile(r"(?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+|\\(.)")
_ESCAPED = dict(zip('ntrvbfa"\\', '\n\t\r\v\b\f\a"\\', strict=True))
_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | {
    ord(character): f"\\{letter}" for letter, character in _ESCAPED.items()
}
_WIDTH = 79
_PIECE = re.compile(rf"[^\n]{{0,{_WIDTH - 4}}}(?:\n|\Z)|[^\n]{{1,{_WIDTH - 4}}} |[^\n ]+[\n ]?")
_ORDER = {"#.": 1, "#:": 2, "#,": 3, "#|": 4}  # a translator's own come first


def unquote(strings: str | None) -> str:
    text = "".join(_QUOTED.findall(strings)) if strings else ""
    return _ESCAPE.sub(_unescape, text) if "\\" in text else text


def strings_in(msgstrs: str) -> list[str]:
    return list(map(unquote, _MSGSTR.findall(msgstrs)))


def spell_field(keyword: str, text: str) -> str:
    """On one line if it fits, and otherwise wrapped under an empty string, as gettext does."""
    whole = f'{keyword} "{text.translate(_ESCAPES)}"'
    if len(whole) <= _WIDTH and "\n" not in text[:-1]:
        return whole
    lines = (f'"{piece.translate(_ESCAPES)}"' for piece in _PIECE.findall(text) if piece)
    return "\n".join([f'{keyword} ""', *lines])


def comment_lines(comments: str) -> list[str]:
    """With each flag on a line of its own."""
    lines: list[str] = []
    for line in comments.split("\n"):
        line = line.lstrip()
        if line.startswith("#,"):
            lines += [f"#, {flag.strip()}" for flag in line[2:].split(",") if flag.strip()]
        elif line:
            lines.append(f"#|{line[3:]}" if line.startswith("#~|") else line)
    return lines


def spell_comments(lines: Iterable[str]) -> str:
    ordered = sorted(lines, key=lambda line: _ORDER.get(line[:2], 0))
    return re.sub(r"(?m)^#, .*(?:\n#, .*)+", _one_line, "".join(f"{line}\n" for line in ordered))


def _one_line(flags: re.Match[str]) -> str:
    return flags[0].replace("\n#,", ",")


def _unescape(match: re.Match[str]) -> str:
    """Numbers stand for bytes: several for a letter in UTF-8, or one in Latin-1."""
    if match[1]:
        return _ESCAPED.get(match[1], match[0])
    numbers = match[0].split("\\")[1:]
    content = bytes((int(n[1:], 16) if n[0] == "x" else int(n, 8)) % 256 for n in numbers)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return match[0] if NEXT_FORM in text else text
