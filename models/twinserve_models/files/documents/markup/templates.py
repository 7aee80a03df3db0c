"""The tags of Liquid, Jinja, Hugo, ERB and PHP, which run before a page is parsed.

So that a tag's spaces and quotes mean nothing to the page's parser, it is given `masked` text.
That has the same length, with Unicode's noncharacters in their place.
"""

import re

from twinserve_models.files.documents.document import Page
from twinserve_models.files.inline.parts import Code, Role, UnusableError, spell
from twinserve_models.files.inline.syntax import template_tag
from twinserve_models.files.inline.target import Target

_HIDDEN = " \t\n\"'()<>[]|*_&\\$~`="
_MASKS = "".join(chr(0xFDD0 + number) for number in range(len(_HIDDEN)))
_MASK, _UNMASK = str.maketrans(_HIDDEN, _MASKS), str.maketrans(_MASKS, _HIDDEN)
MASK = re.compile(f"[{_MASKS}]")
PIPE = "|".translate(_MASK)
TAG = re.compile(template_tag(), re.VERBOSE)
_ON_ONE_LINE = re.compile(template_tag(barred=r"`\n"), re.VERBOSE)
_NAME = re.compile(r"(?:\{%-?|\{\{-?\s*[<%])\s*(/|end)?\s*([\w./-]*\w)")
_STATEMENT = re.compile(
    r"""<%(?!=) | <\?php | \{%(?!-?\s*(?:include|link|post_url|t|trans\s+["']|url|cite|icon)\b)
    | \{\{[-~]?\s*+(?:[#/^!] | \$\w+\s*:?= | (?:if|else|end|range|with|define|block)\b)""",
    re.VERBOSE,
)
# Tags whose content is not prose. Docsy's tabs hold code unless they say otherwise.
_VERBATIM = re.compile(
    "highlight|comment|code|codeblock|code-toggle|mermaid|katex|math|chart|goat|plantuml|graphviz"
    "|rawhtml|terminal|tabpane|schema|javascript|stylesheet"
)
_READ = re.compile(
    r"""(\s(?:title|alt|caption|label|summary|description|header|heading)\s*=\s*
    | ^\{\{[<%]\s*(?:details|expand|tab)\s+) "([^"{}\\\n]+)" """,
    re.VERBOSE,
)


def masked_page(page: Page) -> str:
    if found := MASK.search(page.text):
        problem = f"U+{ord(found[0]):X} is no character that a text may hold"
        raise page.fault(page.line_at(found.start()), problem)
    return masked(page.text)


def masked(text: str) -> str:
    return _ON_ONE_LINE.sub(lambda tag: hidden(tag[0]), text)


def hidden(source: str) -> str:
    """All of it but its first and last character."""
    return source[0] + source[1:-1].translate(_MASK) + source[-1]


def unmasked(text: str) -> str:
    return text.translate(_UNMASK) if MASK.search(text) else text


def verbatim_end(tag: str) -> re.Pattern[str] | None:
    """What ends the code that this tag opens, if it does. It finds that in masked text too."""
    name = _NAME.match(tag := unmasked(tag))
    if not name or name[1] or not _VERBATIM.fullmatch(name[2]) or re.search(r"/\s*[>%]}}$", tag):
        return None
    return None if re.search(r'\btext="?true', tag) else _end_of(name[2])


def _end_of(name: str) -> re.Pattern[str]:
    filler = f"[-<>%\\s{_MASKS}]{{0,20}}+"
    return re.compile(rf"\{{[%{{]{filler}(?:/{filler}|end){name}{filler}\}}\}}?")


def has_prose(tag: str) -> bool:
    return bool(_takes_prose(tag := unmasked(tag)) and _READ.search(tag))


def code_of(tag: str, target: Target) -> Code:
    """With the arguments that people read translated."""

    def translate(argument: re.Match[str]) -> str:
        if re.search(r"[{}\\]", words := spell(target.translate([argument[2]]))):
            raise UnusableError("the translation would end a template's tag")
        return '{}"{}"'.format(argument[1], words.replace('"', "'"))

    tag = unmasked(tag)
    if _takes_prose(tag):
        tag = _READ.sub(translate, tag)
    name = _NAME.match(tag)
    return Code(tag, role_of(tag), f"{{{name[2]}" if name else "")


def role_of(tag: str) -> Role:
    if (tag := unmasked(tag)).startswith("{{") and (name := _NAME.match(tag)):
        return Role.CLOSE if name[1] == "/" else Role.NAME
    return Role.BREAK if _STATEMENT.match(tag) else Role.NAME


def _takes_prose(tag: str) -> bool:
    """A shortcode or an include. Other tags' strings are compared or looked up."""
    name = _NAME.match(tag)
    return bool(name and (tag.startswith("{{") or name[2] == "include") and "/*" not in tag[:5])


def is_shortcode(tag: str) -> bool:
    return bool(_NAME.match(unmasked(tag)))
