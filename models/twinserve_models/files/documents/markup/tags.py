"""One tag of HTML or JSX: what it says of translation, and the attributes that people read."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from twinserve_models.files.documents.markup import templates
from twinserve_models.files.inline.parts import Code, Part, Role, joined, spell
from twinserve_models.files.inline.target import Target
from twinserve_models.files.locales import base_language

SPACES = " \t\n\f"  # those that HTML collapses; a no-break space is text

# A sentence runs on through these; any other element ends it.
_INLINE = re.compile(
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|math|q|s|samp"
    "|small|span|strike|strong|sub|sup|svg|time|tt|u|var|wbr"
)
_CODE = re.compile("code|kbd|math|pre|samp|script|style|svg|textarea|tt|var|Code(?:Block)?|Kbd")
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_NAME = re.compile(r"</?([^\s/>]*)")
_COMPONENT = re.compile(r"[A-Z][\w.]*[a-z][\w.]*|")
_ATTRIBUTE = re.compile(r"""([^\s=/>]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]++))?""")
_READ = re.compile(
    "alt|title|placeholder|aria-(?:label|description|placeholder|roledescription|valuetext)"
)
_READ_ON = {
    "th": ("abbr",),
    "optgroup": ("label",),
    "option": ("label",),
    "track": ("label",),
    "table": ("summary",),
}
_READ_ON_COMPONENTS = ("label", "description", "caption", "summary")
_READ_METADATA = re.compile(r"(?:og:|twitter:)?(?:description|title|image:alt)|keywords")
_LANGUAGE = ("lang", "xml:lang")
_TEMPLATE = re.compile(f"({templates.TAG.pattern})", re.VERBOSE)
_RUN_OF_SPACES = re.compile(f"[{SPACES}]+")


class Tag:
    """`source` is masked. A component's name keeps its capitals."""

    def __init__(self, source: str, may_be_component: bool = False) -> None:
        name = _NAME.match(source)
        assert name
        self.source, self._rest = source, name.end()
        self.is_component = may_be_component and bool(_COMPONENT.fullmatch(name[1]))
        self.name = name[1] if self.is_component else name[1].lower()
        self.is_end = source.startswith("</")
        self.is_empty = source.endswith("/>") or bool(_VOID.fullmatch(self.name))
        self.is_code = bool(_CODE.fullmatch(self.name))
        self.values = {
            attribute[1].lower(): (attribute[2] or "").strip("\"'").lower()
            for attribute in _ATTRIBUTE.finditer(source, self._rest)
        }

    @property
    def translates(self) -> bool | None:
        """None if it leaves that to the elements around it."""
        if "notranslate" in self.values.get("class", "").split():
            return False
        return {"no": False, "yes": True, "": True}.get(self.values.get("translate", "inherit"))

    @property
    def hides_content(self) -> bool:
        return self.is_code if self.translates is None else not self.translates

    @property
    def language(self) -> str | None:
        """That of a part of the page. What a page says of all of itself is too often wrong."""
        return None if self.name in ("html", "body") else self.values.get("lang")

    @property
    def role(self) -> Role:
        if not (self.is_component or _INLINE.fullmatch(self.name)):
            return Role.BREAK
        if self.is_empty:
            return Role.NAME if self.is_component else Role.MARK
        return Role.CLOSE if self.is_end else Role.OPEN

    @cached_property
    def read(self) -> frozenset[str]:
        """The attributes that change in a translation."""
        values = self.values
        if not values or self.translates is False:
            return frozenset()
        own = [*(_READ_ON_COMPONENTS if self.is_component else _READ_ON.get(self.name, ()))]
        if _READ_METADATA.fullmatch(values.get("name") or values.get("property", "")):
            own.append("content")
        # A submit button with a name sends its value to a program.
        kinds = ("button", "reset", *["submit"] * ("name" not in values))
        if self.name == "input" and values.get("type") in kinds:
            own.append("value")
        if self.language and not self.is_component:
            own += _LANGUAGE
        return frozenset(
            name
            for name, value in values.items()
            if value.strip() and (name in own or _READ.fullmatch(name))
        )

    def written(self, target: Target) -> str:
        def translate(attribute: re.Match[str]) -> str:
            name, value = attribute[1].lower(), attribute[2]
            if name not in self.read or not value or value[0] == "{":
                return attribute[0]
            if name in _LANGUAGE:
                is_changed = target.language != target.source
                new = re.sub(r"[\w-]+", target.tag, value) if is_changed else value
            else:
                new = quoted(value, target)
            return attribute[0].removesuffix(value) + new

        source = self.source
        if self.read and not is_foreign(self.language, target):
            source = source[: self._rest] + _ATTRIBUTE.sub(translate, source[self._rest :])
        return templates.unmasked(source)


def is_foreign(language: str | None, target: Target) -> bool:
    """A quotation, or a name in a list of languages, that is not in the source's language."""
    bases = {base_language(tag) for tag in (language or "", target.source)}
    is_tag = bool(language and re.fullmatch(r"[\w-]+", language))
    return is_tag and target.language != target.source and len(bases) > 1


def quoted(value: str, target: Target) -> str:
    """The translation of a value in which entities count, with its quotes."""
    quote = value[0] if value[0] in "\"'" else ""
    parts = with_shortcodes_paired(list(text_parts(value.strip(quote), target)))
    if (translated := target.translate(parts)) == joined(parts):
        return value
    quote, entity = ("'", "&#39;") if quote == "'" else ('"', "&quot;")
    return quote + spell(translated, lambda text: escaped(text).replace(quote, entity)) + quote


def text_parts(source: str, target: Target) -> Iterator[Part]:
    for number, piece in enumerate(_TEMPLATE.split(source)):
        if number % 2:
            yield templates.code_of(piece, target)
        else:
            yield _RUN_OF_SPACES.sub(" ", html.unescape(templates.unmasked(piece)))


def escaped(text: str) -> str:
    """Also so that no template begins."""
    return re.sub(r"\{(?=[{%#]|\Z)", "&#123;", html.escape(text, quote=False))


def with_shortcodes_paired(parts: Sequence[Part]) -> list[Part]:
    """Only its end shows that a shortcode has content."""
    codes = (part for part in parts if isinstance(part, Code))
    ended = {code.tag for code in codes if code.role is Role.CLOSE and code.tag.startswith("{")}
    return [
        replace(part, role=Role.OPEN)
        if isinstance(part, Code) and part.role is Role.NAME and part.tag in ended
        else part
        for part in parts
    ]
