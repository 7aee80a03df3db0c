"""The arguments of a program's message, and whether a translation has the same."""

import re
from collections import Counter

from twinserve_models.files.inline.parts import Role, UnusableError
from twinserve_models.files.inline.slots import SLOT, SLOTS, code_in
from twinserve_models.files.inline.syntax import ARGUMENT, CHOICE

_ARGUMENT = re.compile(ARGUMENT, re.VERBOSE)
_BRACE = re.compile(f"{CHOICE}|[{{}}]")
# A name and maybe a style, as in `{{- user, uppercase}}`. Other braces, `{a,b}`, are a usage's.
_NAMED = re.compile(
    r"(?!\{[^\W\d]\w*+(?:,(?!\s*(?:number|date|time))|[ (|]+\w))"
    r"(?P<sign>[%$#]?\{+|<[%?]=|[%$@][<:(]*)[\s-]*(?P<name>\w[\w.]*)"
)
_DATE_FIELD = re.compile(r"%[-_^]?[YyHMIBb]")  # strftime's, which each language chooses among
_ESCAPE_IN_ADDRESS = re.compile(r"(?:%[0-9A-F]{2}){2,}|(?<=\w)%[2-7][0-9A-F]")
_ORDERED = re.compile(r"%[^$({<%]*(?:[a-zA-Z@]|<PRI\w+>)|\{(?:[:!][^{}]*)?\}")
_COUNT = re.compile(r"(?<![a-zA-Z])(?:count|counter|COUNT)(?![a-z])|[a-z]Count")
_NUMBER = re.compile(
    r"^%.*[dfiu]$|(?<![a-zA-Z])(?:n|num|number|total|size)(?![a-z])|:[,.\d]*[df]\}"
)


def arguments_in(message: str) -> list[str]:
    return [match[0] for match in _ARGUMENT.finditer(message) if match[0] != "%%"]


def has_printf(message: str) -> bool:
    return any(match["conversion"] or match[0] == "%%" for match in _ARGUMENT.finditer(message))


def has_lone_sign(message: str) -> bool:
    return "%" in _ARGUMENT.sub("", message)


def is_ordered(argument: str) -> bool:
    return bool(_ORDERED.fullmatch(argument))


def is_number(argument: str) -> bool:
    if SLOT.fullmatch(argument):
        return code_in(argument).role is Role.NUMBER
    return bool(_COUNT.search(argument) or _NUMBER.search(argument))


def count_in(message: str) -> str | None:
    """The placeholder that most likely holds a plural's number."""
    masks = [s for s in SLOT.findall(message) if code_in(s).role in (Role.NAME, Role.NUMBER)]
    arguments = [*arguments_in(message), *masks]
    before_word = rf"(?:</\w+>|[{SLOTS}])?\s\w"  # "%(days)s days", and not "files in %(folder)s"
    if len(arguments) == 1 and re.match(before_word, message.partition(arguments[0])[2]):
        return arguments[0]
    return next(iter([*filter(_COUNT.search, arguments), *filter(is_number, arguments)]), None)


def check_arguments(source: str, translation: str) -> None:
    """For the translator's own output, which has to spell each argument as the source does."""
    before, after = arguments_in(source), arguments_in(translation)
    if Counter(before) != Counter(after):
        raise UnusableError("the placeholders differ from the source's")
    if [*filter(is_ordered, before)] != [*filter(is_ordered, after)]:
        raise UnusableError("unnumbered placeholders have changed places")


def check_parts(source: str, translation: str, is_plural: bool = False) -> None:
    """For a person's translation, which may number, repeat or restyle an argument.

    The source of a plural's form is its `other`. Any form may leave out the count.
    """
    if _ARGUMENT.findall(source) == _ARGUMENT.findall(translation) and "{" not in source:
        return
    wanted, found = _identities(source), _identities(translation)
    if any(map(_DATE_FIELD.fullmatch, wanted.values())):
        return
    added = [found[key] for key in found.keys() - wanted.keys()]
    if added and not (is_plural and all(map(_COUNT.search, added))):
        raise UnusableError(f"it has {min(added)[:40]}, which its source lacks")
    # Not every language needs a choice, and one that does not show its value loses nothing.
    choices = (m for m in _BRACE.finditer(source) if m["subject"])
    optional = {f"{{{m['subject']}" for m in choices if m["kind"] == "select" or "#" not in source}
    lost = [wanted[key] for key in wanted.keys() - found.keys() - optional]
    is_count = len(lost) == 1 and (is_number(lost[0]) or count_in(source) in (None, *lost))
    if lost and not (is_plural and is_count):
        raise UnusableError(f"it lacks {min(lost)[:40]}")


def _identities(message: str) -> dict[str, str]:
    """Each argument's spelling, by the name or the place that the program fills it from."""
    found, place = {}, 0
    for match in _ARGUMENT.finditer(_ESCAPE_IN_ADDRESS.sub(" ", _without_choices(message))):
        argument = match[0]
        if argument == "%n":  # Qt's count, Rails's amount and Java's newline take no place
            found[argument] = argument
            continue
        if is_ordered(argument):
            place += 1 + argument.count("*")
        if match["name"]:
            found[f"%({match['name']}"] = argument
        elif conversion := match["conversion"]:
            kind = "d" if conversion[-1] in "diouxXfeEgG>" else "s"
            found[f"%{match['position'] or place}{kind}"] = argument
        elif is_ordered(argument):
            found[f"{{{place - 1}"] = argument
        elif name := _NAMED.match(argument):
            found[name["sign"].lstrip("$#") + name["name"]] = argument
    return found


def _without_choices(message: str) -> str:
    """ICU's branches as prose, and the subject of each choice as a plain argument."""
    opened: list[str] = []

    def replacement(brace: re.Match[str]) -> str:
        if brace["subject"]:
            opened.append("choice")
            return f"{{{brace['subject']}}}"
        if brace[0] == "}":
            return "}" if opened and opened.pop() == "argument" else " "
        opened.append("branch" if opened[-1:] == ["choice"] else "argument")
        return "{" if opened[-1] == "argument" else " "

    return _BRACE.sub(replacement, message)
