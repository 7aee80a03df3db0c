"""A program's message: prose with format placeholders and tags, which must all come back."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from twinserve_models.files.documents.document import Target, spell
from twinserve_models.files.inline.parts import Code, Part, Role, UnusableError, joined

_PRINTF = (
    r"%(?:\d{1,2}\$|\([^()%]{1,80}\))?[-+0#,']?(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?"
    r"(?:(?:hh?|ll?|[zjL])?[diouxXfeEgG]|[a-zA-Z@]|<PRI\w{1,12}>)"
)
_ARGUMENT = re.compile(
    rf"""%% | {_PRINTF} | %\d{{1,2}}(?![\d$]) | %<\w{{1,80}}>[a-z]?
    | \{{\{{\{{?[^{{}}\n]{{0,200}}\}}\}}\}}? | [$%]?\{{(?:[^{{}}\n]|\{{\w*\}}){{0,200}}\}}
    | \$t\([^()\n]{{1,200}}\) | \$\w{{1,80}}\$ | \$(?:[A-Za-z_]\w*) | @(?:\.\w+)?:[\w.]*\w
    | (?<![\w:]):[a-z_]{{2,80}}\b(?!:)""",
    re.VERBOSE,
)
_PART = re.compile(
    rf"""(?P<code> <(?P<literal>code|kbd|pre|samp|tt)\b[^<>]{{0,1000}}>.{{0,1000}}?</(?P=literal)>
        | (?::\w{{1,20}}:)?``?[^`\n]{{1,200}}``? | (?<![\w-])--?[A-Za-z][\w-]* )
    | (?P<markup> <(?P<closes>/?)(?P<tag>[\w:.-]{{1,40}})(?:\s[^<>]{{0,1000}})?/?> )
    | (?P<argument> {_ARGUMENT.pattern} )
    | (?P<mark> &\#?\w{{2,10}}; | [{{}}] | \x1b\[[\d;]*m | [\0-\x08\x1b] )""",
    re.VERBOSE,
)
_BLOCKS = re.compile("br|hr|p|div|li|[ou]l|h[1-6]|t[dhr]|table|d[dtl]|blockquote", re.IGNORECASE)
_ORDERED = re.compile(r"%[^$({<]*[a-zA-Z@]|\{(?:[:!][^{}]*)?\}")
_COUNT = re.compile(r"(?<![a-zA-Z])(?:count|counter|COUNT)(?![a-z])|[a-z]Count")
_NUMBER = re.compile(
    r"^%.*[dfiu]$|(?<![a-zA-Z])(?:n|num|number|total|size)(?![a-z])|:[,.\d]*[df]\}"
)


def translate_plain(
    message: str, target: Target, samples: Mapping[str, str] | None = None, is_printf: bool = False
) -> str:
    """`samples` gives the figure that a plural's count, by its placeholder, is to be read as."""
    bare = _PART.sub(lambda match: match[0] if match[0] == "%%" else "", message)
    takes_arguments = is_printf or "%%" in bare or re.search(_PRINTF, message)
    doubles_percent = bool(takes_arguments) and "%" not in bare.replace("%%", "")
    parts = [
        replace(part, role=Role.NUMBER, sample=samples[part.source])
        if isinstance(part, Code) and samples and part.source in samples
        else part
        for part in _parts(message, doubles_percent)
    ]
    translated = target.translate(parts)
    if translated == parts:
        return message
    written = spell(translated, lambda text: text.replace("%", "%%") if doubles_percent else text)
    # In ICU and in Java's MessageFormat, a straight apostrophe would hide the argument after it.
    written = re.sub(r"(?<=[^\W\d_])'(?=\{)", "’", written)
    check_arguments(message, written)
    return written


def count_in(message: str) -> str | None:
    """The placeholder that most likely holds a plural's number."""
    arguments = _arguments(message)
    likely = [*filter(_COUNT.search, arguments), *filter(_NUMBER.search, arguments)]
    if len(arguments) == 1 and re.search(rf"{re.escape(arguments[0])}(?:</\w+>)?\s\w", message):
        return arguments[0]  # "%(days)s days", and not "files in %(folder)s"
    return next(iter(likely), None)


def check_arguments(source: str, translation: str) -> None:
    before, after = _arguments(source), _arguments(translation)
    if Counter(before) != Counter(after):
        raise UnusableError("the placeholders differ from the source's")
    if [*filter(_ORDERED.fullmatch, before)] != [*filter(_ORDERED.fullmatch, after)]:
        raise UnusableError("unnumbered placeholders have changed places")


def _arguments(message: str) -> list[str]:
    return [argument for argument in _ARGUMENT.findall(message) if argument != "%%"]


def _parts(message: str, doubles_percent: bool) -> list[Part]:
    parts: list[Part] = []
    closed, position = set(re.findall(r"</([\w:.-]+)", message)), 0
    for match in _PART.finditer(message):
        is_percent = match[0] == "%%" and doubles_percent
        parts += [message[position : match.start()], "%" if is_percent else _code(match, closed)]
        position = match.end()
    return joined([*parts, message[position:]])


def _code(match: re.Match[str], closed: set[str]) -> Code:
    source, tag = match[0], match["tag"]
    if match["argument"]:
        role = Role.NUMBER if _COUNT.search(source) or _NUMBER.search(source) else Role.NAME
        return Code(source, role, is_ordered=bool(_ORDERED.fullmatch(source)))
    if not tag:
        return Code(source, Role.NAME if match["code"] else Role.MARK)
    if _BLOCKS.fullmatch(tag):
        return Code(source, Role.BREAK)
    if source.endswith("/>") or tag not in closed:  # "Press <Enter>"
        return Code(source, Role.MARK if source.endswith("/>") else Role.NAME)
    return Code(source, Role.CLOSE if match["closes"] else Role.OPEN, tag)


class Masks:
    """Spells the parts of an outer syntax as placeholders and tags of a message, and back."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._sources: dict[str, str] = {}

    def argument(self, source: str, is_number: bool = False) -> str:
        mask = f"{{{self._prefix}{len(self._sources)}{'_n' * is_number}}}"
        self._sources[mask] = source
        return mask

    def opening(self, source: str) -> str:
        mask = f"<{self._prefix}{len(self._sources)}>"
        self._sources[mask] = source
        return mask

    def closing(self, source: str, opening: str) -> str:
        mask = opening.replace("<", "</")
        self._sources[mask] = source
        return mask

    def restore(self, message: str, escape: Callable[[str], str]) -> str:
        pieces = re.split(rf"(\{{{self._prefix}\d+(?:_n)?\}}|</?{self._prefix}\d+>)", message)
        return "".join(self._sources.get(piece) or escape(piece) for piece in pieces)
