"""Values in a catalogue that a program reads, though they are spelt with letters."""

import re

_VALUE = re.compile(
    r"""true|false|null|ltr|rtl|(?i:utf-?8)|translator[-_]credits
    | [a-z]{2,3}(?=-)(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2}|-\d{3})?  # a locale's tag
    | [a-z]{2,}(?:[A-Z][a-z\d]+)+""",
    re.VERBOSE,
)
# Fields of the date patterns of CLDR, Java, .NET, PHP and Moment, and the literals between them.
_FIELD = re.compile(r"(?:([yYMLdDEhHmsStzZQGc])\1+|d$|T(?=HH))+|[a-zA-Z]|jS|LTS?")
_LITERAL = re.compile(r"'[^']{0,40}'|\[[^\[\]]{0,40}\]|\\.|\bDo\b")
# Under such a key, one word in lower case names an option: Rails's `round_mode: default`.
_KEY = re.compile(
    r"(?i)(?<![a-z])(?:mode|order|dir|direction|align|icon|variant|layout|locale|slug)(?:\.\d+)?$"
)
_OPTION = re.compile(r"[a-z][a-z\d-]*")
_LONGEST = 80


def is_setting(value: str, language: str, key: str = "") -> bool:
    """`language` is the catalogue's own, whose code is a setting too."""
    if len(value) > _LONGEST:
        return False
    if _VALUE.fullmatch(value) or re.fullmatch(rf"{language[:2]}(?:-[a-z]{{2}})?", value):
        return True
    if _OPTION.fullmatch(value) and _KEY.search(key[-_LONGEST:]) and value not in key.lower():
        return True
    return _is_date_pattern(value)


def _is_date_pattern(value: str) -> bool:
    """`h:mm a` and `N j, Y`, but not `p.m.` or a lone letter."""
    fields = re.findall(r"%?[^\W\d_]+", _LITERAL.sub(" ", value))
    if not all(len(field) < 16 and _FIELD.fullmatch(field) for field in fields):
        return False
    return any(field[1:] or (field.isupper() and fields[1:]) for field in fields)
