"""A message with no choices in it: prose with arguments and tags, which must all come back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from twinserve_models.files.inline.arguments import check_arguments, has_printf
from twinserve_models.files.inline.parts import Code, Part, Role, joined, spell
from twinserve_models.files.inline.plurals import Form
from twinserve_models.files.inline.scanner import parts_of
from twinserve_models.files.inline.slots import SLOTS
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.access_keys import find_access_key

# In ICU, and so perhaps in any message, a straight apostrophe would hide what comes after it.
_QUOTING = re.compile(f"(?<=[^\\W\\d_])'(?=[{{}}<{SLOTS}])|(?<=[{SLOTS}])'(?=\\w)")
_NUMBERED = re.compile(r"\{\d+[,}]")  # as in Java's MessageFormat, where every apostrophe does


def translate_plain(
    message: str,
    target: Target,
    counts: Mapping[str, Form] | None = None,
    is_printf: bool = False,
    doubles_apostrophes: bool = False,
) -> str:
    """`counts` gives the form that a plural's count, by its placeholder, is to be read in."""
    parts = joined(_with_counts(parts_of(message), counts or {}))
    doubled = "'" * doubles_apostrophes
    if is_printf or has_printf(message):
        parts = joined("%%" if isinstance(p, Code) and p.source == "%%" else p for p in parts)
        is_escaped = all("%" not in p.replace("%%", "") for p in parts if isinstance(p, str))
        doubled += "%" * is_escaped
    for sign in doubled:
        parts = [p.replace(2 * sign, sign) if isinstance(p, str) else p for p in parts]
    key = find_access_key(parts)
    parts = key.unmarked if key else parts
    if (translated := target.translate(parts)) == parts:
        return message
    escapes = {ord(sign): 2 * sign for sign in doubled}
    if not doubles_apostrophes and _NUMBERED.search(message):
        escapes[ord("'")] = "’"
    written = spell(key.mark(translated) if key else translated, lambda t: t.translate(escapes))
    if re.search(f"[{{<{SLOTS}]", message):
        written = _QUOTING.sub("’", written)
    check_arguments(message, written)
    return written


def _with_counts(parts: Sequence[Part], counts: Mapping[str, Form]) -> Iterator[Part]:
    """An ordinal's ending is prose, unlike the unit of `{count}px`."""
    for part in parts:
        count = isinstance(part, Code) and next(filter(part.source.startswith, counts), "")
        if isinstance(part, Code) and count:
            ending, form = part.source.removeprefix(count), counts[count]
            if not ending or (form.is_ordinal and ending.isalpha()):
                yield replace(part, source=count, role=Role.NUMBER, sample=form.sample)
                part = ending
        yield part
