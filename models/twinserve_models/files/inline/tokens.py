"""The default: a token that is no word, figure or ordinary punctuation is carried over whole.

This is what makes a syntax that nobody listed safe.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from twinserve_models.files.inline.parts import Code, Role, Span, splice

_HELD = "\x01"  # stands for a name or a number in the search for other tokens
_LETTER = "a-zA-ZÀ-ÖØ-öø-\u052f\u1e00-\u1fff"  # of the scripts that put spaces between words
_TOKEN = re.compile(f"[!-{{}}~×÷{_LETTER}{_HELD}]+|\\|+")
_NOT_PROSE = re.compile(
    rf"""[_=\\^~|*@\#<>{{}}&×÷] | :: | yyyy | YYYY | \w\(\)
    | (?<![\d{_HELD}])(?: % | [$+](?![\d{_HELD}]) )  # not beside a figure
    | ^(?: --[a-z] | -[a-z]$ | [./]{{1,3}}(?<!\.\.)[a-zA-Z{_HELD}] | ` )  # an option or a path
    | ^(?=.{{0,120}}$) .*?  # a dotted name, but not an abbreviation or a date
      (?: (?:[^\W\d]\d{{0,4}}|{_HELD})\.[a-z]{{3}} | (?:[^\W\d]\w|{_HELD})\.[a-z]{{2}} )
    """,
    re.VERBOSE,
)
# Arguments with a unit or a separator, and no word: `%dpx`, `v{0}`, `%s/%s`.
_WORD_OR_JOINT = re.compile(f"[a-zß-ž]{{3}}|[A-ZÀ-Þ](?:[a-z]|$)(?<![A-Z]{{2}})|'|-[{_LETTER}]")
# A sign beside a word or an amount, which is itself for the translator: `name*`, `~1.5`.
_SIGN = re.compile(rf"^[<>=~]+(?=\D?\d+[.,]\d)|^(?:[{_LETTER}]{{2,}}|[\d.,%]+)(\*+)$")
_FIGURE = re.compile(rf"[^\w{_HELD}]*[\d{_HELD}](?!.*[a-zA-Z]{{3}}).*")
_CONNECTOR = re.compile(r"[-&<>=+~!×÷]+")
_GLUED = re.compile(f"[{_LETTER}]")


def with_tokens(text: str, listed: Sequence[Span]) -> list[Span]:
    """The codes of the listed syntaxes, and such tokens among them, in order and apart."""
    unlisted = list(_unlisted(text, listed))
    inside = {n for span in unlisted for n in _within(listed, span.start, span.end)}
    rest = [_settled(text, span) for n, span in enumerate(listed) if n not in inside]
    return sorted([*rest, *unlisted], key=lambda span: span.start)


def _settled(text: str, span: Span) -> Span:
    """An argument that touches a word holds markup, as in `%1$sLearn more%2$s`."""
    start, end, code = span
    is_glued = _GLUED.match(text, end) or (start and _GLUED.match(text, start - 1))
    if is_glued and code.role in (Role.NAME, Role.NUMBER):
        return Span(start, end, replace(code, role=Role.MARK))
    return span


def _unlisted(text: str, listed: Sequence[Span]) -> Iterator[Span]:
    """Each takes in the names and numbers that it touches, as `--jobs=%d` does."""
    fillers = {Role.NAME: _HELD, Role.NUMBER: _HELD}
    masked = splice(text, [(a, b, fillers.get(code.role, "\0") * (b - a)) for a, b, code in listed])
    for token in _TOKEN.finditer(masked):
        if token[0].isalnum():
            continue
        start, end = _less_punctuation(masked, *token.span())
        core = masked[start:end]
        held = [listed[n].code for n in _within(listed, start, end)] if _HELD in core else []
        if sign := _SIGN.search(core):
            start, end = (start + offset for offset in sign.span(sign.lastindex or 0))
            yield Span(start, end, Code(text[start:end], Role.MARK))
        elif _is_code(core, held) and not _is_unit(masked, start, end):
            role, is_ordered = _role(masked, start, end, held), any(c.is_ordered for c in held)
            yield Span(start, end, Code(text[start:end], role, is_ordered=is_ordered))


def _is_code(core: str, held: Sequence[Code]) -> bool:
    if _NOT_PROSE.search(core):
        return True
    is_compound = len(held) > 1 or (held and _GLUED.search(core))
    return bool(is_compound) and not _WORD_OR_JOINT.search(core)


def _is_unit(masked: str, start: int, end: int) -> bool:
    """The sign of `50 %` or `5 $`."""
    before = masked[max(0, start - 2) : start]
    is_after_figure = before[:1].isdigit() or before[:1] == _HELD
    return masked[start:end] == "$" or (masked[start:end] == "%" and is_after_figure)


def _role(masked: str, start: int, end: int, held: Sequence[Code]) -> Role:
    core = masked[start:end]
    if core[0] == "|":
        return Role.BREAK
    if held or any(map(str.isalnum, core)):
        is_figure = _FIGURE.fullmatch(core) and all(code.role is Role.NUMBER for code in held)
        return Role.NUMBER if is_figure else Role.NAME
    before = masked[max(0, start - 20) : start]
    is_bullet = not before.rpartition("\n")[2].strip(" \t\0>")
    joins = before[-1:] in " \0" and _CONNECTOR.fullmatch(core)
    return Role.MARK if is_bullet or joins else Role.NAME


def _less_punctuation(text: str, start: int, end: int) -> tuple[int, int]:
    """A token less the quotes, brackets and stops around it. `f(x)` keeps its own bracket."""
    start = end - len(text[start:end].lstrip("\"'(["))
    stop = start + len(text[start:end].rstrip("\"'.,;:!?)]"))
    core = text[start:stop]
    owed = sum(core.count(pair[0]) - core.count(pair[1]) for pair in ("()", "[]"))
    owed += core.count('"') % 2 + ("='" in core)
    while owed > 0 and stop < end and text[stop] in "\"')]":
        owed, stop = owed - 1, stop + 1
    return start, stop


def _within(spans: Sequence[Span], start: int, end: int) -> range:
    return range(*(bisect_left(spans, at, key=lambda span: span.start) for at in (start, end)))
