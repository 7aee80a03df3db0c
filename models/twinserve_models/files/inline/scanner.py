"""Finding what is not prose in a text or a message: the listed syntaxes, then all the rest."""

import re
from collections.abc import Iterator
from functools import cache

from twinserve_models.files.inline import syntax
from twinserve_models.files.inline.arguments import is_number, is_ordered
from twinserve_models.files.inline.parts import Code, Part, Role, Span, joined, partners
from twinserve_models.files.inline.slots import SLOTS, code_in
from twinserve_models.files.inline.tokens import with_tokens

# Most prose has none of what the patterns turn on, and this search is far quicker than they are.
_UNUSUAL = re.compile(
    r"""[^a-zA-ZÀ-ÖØ-öø-ž\d\s.,:;!?()"'’“”„«»–—…-]|[.:;][^\s"”]|\([()]|(?<!\w)-[-a-zA-Z]"""
)
_BLOCK = re.compile(syntax.BLOCK, re.VERBOSE | re.IGNORECASE)


def parts_of(message: str) -> list[Part]:
    """A program's message as prose and codes."""
    parts: list[Part] = []
    position = 0
    for start, end, code in scan(message, is_message=True):
        parts += [message[position:start], code]
        position = end
    return joined([*parts, message[position:]])


def scan(text: str, is_message: bool = False) -> list[Span]:
    """The codes in `text`, in order and apart."""
    if not _UNUSUAL.search(text):
        return []
    is_label = re.fullmatch(r"\[\w+\]", text)  # `[deleted]` alone is no argument
    listed = list(_listed(text, is_message))
    return with_tokens(text, _with_loose_tags_settled(listed, is_message and not is_label))


@cache
def _pattern(is_message: bool) -> re.Pattern[str]:
    groups = {
        "slot": f"[{SLOTS}]",
        "BREAK": syntax.BREAK,
        "MARK": syntax.MARK,
        "NAME": syntax.CODE,
        "tag": syntax.TAG,
        # Quotes stay as they are, since ICU and Java read them as part of the syntax.
        "argument": rf"(?P<quote>\B''?)?(?P<bare>{syntax.ARGUMENT})(?(quote)(?<=}})(?P=quote))",
        "NUMBER": syntax.COMPARISON,
        "own": syntax.MESSAGE_ARGUMENT if is_message else "(?!)",
    }
    either = "|".join(f"(?P<{name}>{pattern}\n)" for name, pattern in groups.items())
    return re.compile(f"(?![^\\W_](?<=\\w\\w)|\\s)(?:{either})", re.VERBOSE)


def _listed(text: str, is_message: bool) -> Iterator[Span]:
    position = 0
    while match := _pattern(is_message).search(text, position):
        (start, position), source, kind = match.span(), match[0], str(match.lastgroup)
        if kind == "slot":
            code = code_in(source)
        elif kind == "tag":
            code = _tag(match)
        elif kind == "argument":
            if not match["name"] and re.fullmatch("%[a-z]+", source):  # `%user` is one name
                position = _end_of_word(text, position)
            role = Role.NUMBER if is_number(text[start:position]) or source == "%%" else Role.NAME
            code = Code(text[start:position], role, is_ordered=is_ordered(match["bare"]))
        else:
            code = Code(source, Role.NAME if kind == "own" else Role[kind])
        yield Span(start, position, code)


def _end_of_word(text: str, position: int) -> int:
    while text[position : position + 1].islower():
        position += 1
    return position


def _tag(match: re.Match[str]) -> Code:
    source = match[0]
    if element := match["element"]:
        if _BLOCK.fullmatch(element):
            return Code(source, Role.BREAK)
        if source.endswith("/>"):
            return Code(source, Role.MARK)
    tag = (element or "").lower() or match["stress"] or match["unstress"]
    closes = match["closes"] or match["ends"] or match["unstress"] or source[0] == "]"
    return Code(source, Role.CLOSE if closes else Role.OPEN, tag or f"[{match['bracketed'] or ''}")


def _with_loose_tags_settled(spans: list[Span], names_in_brackets: bool) -> list[Span]:
    """A tag with no partner is a name (`Press <Enter>`), a mark (`<img src=…>`) or no tag."""
    tags = [span.code if span.code.role in (Role.OPEN, Role.CLOSE) else "" for span in spans]
    paired, settled = partners(tags), []
    for index, (start, end, code) in enumerate(spans):
        if tags[index] and index not in paired:
            if code.source[0] in "*_~" or (code.source[0] == "[" and not names_in_brackets):
                continue
            is_name = code.role is Role.OPEN and code.source[-1] in ">]" and "=" not in code.source
            code = Code(code.source, Role.NAME if is_name else Role.MARK)
        settled.append(Span(start, end, code))
    return settled
