"""A page's front matter, in YAML or TOML. Its titles are prose, and all else is a setting."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from twinserve_models.files.documents.document import Page
from twinserve_models.files.inline.parts import spell
from twinserve_models.files.inline.target import Target

FRONT_MATTER = "front matter"

_MAX_TITLE_CHARACTERS = 5_000
_FENCED = re.compile(
    r'---[ \t]*\n(?:.*?\n)??(?:---|\.\.\.)[ \t]*$|\+\+\+[ \t]*\n.*?^\+\+\+[ \t]*$|\{\n\s*".*?^\}$',
    re.DOTALL | re.MULTILINE,
)
_TITLES = (
    "(?i:title|subtitle|description|summary|excerpt|tagline|linktitle|menutitle|nav_title"
    "|sidebar_label|pagination_label)"
)
# Just the Docs names a page's parents by their titles.
_IN_YAML = re.compile(
    rf"^(?:{_TITLES}|(?:grand_)?parent(?=: +[\"']?[A-Z]))[ \t]*:(?=\s).*(?:\n++[ \t].*)*+",
    re.MULTILINE,
)
_IN_TOML = re.compile(rf"""^{_TITLES} *= *("(?!"")(?:[^"\\\n]|\\.)*+"|'(?!'')[^'\n]*+')""", re.M)
_PLAIN = re.compile(r"[^\W\d_](?:[\w ,.'’()/!?&-]*[\w.)!?])?")
_NO_STRING = re.compile("(?i)y|n|yes|no|on|off|true|false|null")

# Where its key starts, its span, its value, and how to spell another.
_Title = tuple[int, tuple[int, int], str, Callable[[str], str]]


def add_front_matter(page: Page) -> int:
    """Gives its end, or 0 if the page has none."""
    if not (found := _FENCED.match(page.text)):
        return 0
    matter = found[0]
    for key, span, value, spelling in _in_toml(matter) if matter[0] == "+" else _in_yaml(matter):
        outer = key, matter.index("\n", span[1])
        block = page.add(FRONT_MATTER, span, partial(_write, value), outer)
        block.value, block.context, block.spell = value, FRONT_MATTER, spelling
    return found.end()


def _in_yaml(matter: str) -> Iterator[_Title]:
    import yaml

    for item in _IN_YAML.finditer(matter):
        with suppress(yaml.YAMLError, ValueError):
            *_, token = islice(yaml.scan(item[0][:_MAX_TITLE_CHARACTERS]), 6)  # the key's value
            if not isinstance(token, yaml.ScalarToken) or len(item[0]) > _MAX_TITLE_CHARACTERS:
                continue
            if not token.value.strip() or (token.plain and _NO_STRING.fullmatch(token.value)):
                continue
            start, end = token.start_mark.index, len(item[0][: token.end_mark.index].rstrip())
            spelling = _plain if token.plain else _quoted
            key = item.start()
            yield key, (key + start, key + end), token.value.strip(), spelling


def _in_toml(matter: str) -> Iterator[_Title]:
    for item in _IN_TOML.finditer(matter.partition("\n[")[0]):
        with suppress(tomllib.TOMLDecodeError):
            [value] = tomllib.loads(item[0]).values()
            yield item.start(), item.span(1), value.strip(), _quoted


def _write(value: str, target: Target) -> str:
    return spell(target.translate([value])).strip()


def _plain(value: str) -> str:
    return value if _PLAIN.fullmatch(value) and not _NO_STRING.fullmatch(value) else _quoted(value)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
