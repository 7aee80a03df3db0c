"""Where a tag or an expression of JSX ends. A tag of CommonMark's is one of JSX too."""

import re

from twinserve_models.files.documents.markup.effort import Effort
from twinserve_models.files.documents.markup.tags import Tag
from twinserve_models.files.documents.markup.templates import hidden

_IN_EXPRESSION = re.compile(
    r"""[{}] | (?<!\w)"(?:[^"\\\n]|\\.){0,2000}+" | (?<!\w)'(?:[^'\\\n]|\\.){0,2000}+'
    | `(?:[^`\\]|\\.)*+` | /\*.*?(?:\*/|\Z) | (?<=\s)//[^\n]*""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(r"</?(?:[A-Za-z][\w.:-]*+|(?=>))")
_ATTRIBUTES = re.compile(
    r"""(?:\s*+[A-Za-z_:@][\w.:-]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'=<>`{]++|(?=\{)))?)*+
    \s*+(/?>)?""",
    re.VERBOSE,
)


def end_of_expression(text: str, start: int, limit: int, effort: Effort) -> int | None:
    depth = 0
    for token in _IN_EXPRESSION.finditer(text, start, limit):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            effort.spend(token.end() - start)
            return token.end()
    effort.spend(limit - start)
    return None


def tag_at(text: str, start: int, limit: int, effort: Effort) -> Tag | None:
    """Its source is as long as the tag, with its expressions masked."""
    if not (opening := _OPENING.match(text, start, limit)):
        return None
    pieces, position = [opening[0]], opening.end()
    while attributes := _ATTRIBUTES.match(text, position, limit):
        pieces.append(attributes[0])
        effort.spend(len(attributes[0]))
        if attributes[1]:
            return Tag("".join(pieces), may_be_component=True)
        if not text.startswith("{", brace := attributes.end(), limit):
            break
        if (end := end_of_expression(text, brace, limit, effort)) is None:
            break
        pieces.append(hidden(text[brace:end]))
        position = end
    return None
