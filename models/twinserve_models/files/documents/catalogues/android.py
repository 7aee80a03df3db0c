"""Android's strings.xml."""

import re
from functools import partial

from twinserve_models.files.documents.catalogues.escapes import escaped, with_halves_joined
from twinserve_models.files.documents.nodes import Entry, Group, Markup
from twinserve_models.files.documents.xml_tree import Content, Element, XmlCatalogue, parse_xml
from twinserve_models.files.inline.arguments import check_arguments, check_parts, has_printf
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, cldr_forms
from twinserve_models.files.inline.target import Target
from twinserve_models.files.locales import base_language
from twinserve_models.files.messages.forms import require_quantities, source_for
from twinserve_models.files.messages.message import translate_message

_ITEM = re.compile(r"""(?s)<item\s[^<>]*?quantity\s*=\s*["'](\w+)[^<>]*+>((?:(?!</?item\b).)*+)""")
_NAMED = {"n": "\n", "t": "\t"}
_SPECIAL = re.compile(r"""[\\'"\0-\x1f]|^[@?]""")
_LOOSE_SPACE = re.compile(r"^ | $|(?<= ) ")
_LOCALE = re.compile(r"""(\stools:locale\s*=\s*["'])[^"']*""")
_NOT_PROSE = re.compile(r"\s*(?:[@?]\S+\s*)?")  # nothing, or a reference to another resource
_OF_VALUES = re.compile(r"(?:_v|V)alues$")  # what a ListPreference stores, beside what it shows


class Android(XmlCatalogue):
    def _parse(self) -> Group:
        root = parse_xml(self)
        if root.name != "resources":
            problem = f"XML is read as Android's <resources> or as XLIFF, and this is <{root.name}>"
            raise self.fault(self.line_at(root.start), problem)
        self.source = root.attributes.get("tools:locale")
        nodes = [self._resource(element, root) for element in root.children()]
        return self._as_root(self._group("resources", root, nodes))

    def declare(self, markup: str, language: str) -> str:
        return _LOCALE.sub(lambda match: match[1] + base_language(language), markup)

    def check(self, source: Entry, translation: str, language: str) -> None:
        if not source.name.startswith("plurals/"):
            check_parts(source.value, translation)
            return
        items, other = dict(_ITEM.findall(translation)), dict(_ITEM.findall(source.value))
        require_quantities(items, language)
        for item in items.values():
            check_parts(other.get("other", item), item, is_plural=True)

    def shown_key(self, name: str) -> str:
        return name.split("/")[1] if "/" in name else name

    def _resource(self, element: Element, root: Element) -> Entry | Group:
        attributes, name = element.attributes, element.attributes.get("name", "")
        node = self._node(f"{name}/{attributes.get('product', '')}", element)
        if self.like:
            return node
        node.is_optional = "MissingTranslation" in attributes.get("tools:ignore", "")
        is_fixed = "false" in (attributes.get("translatable"), root.attributes.get("translatable"))
        is_stored = isinstance(node, Group) and _OF_VALUES.search(name)
        has_prose = any(entry.write for entry in node.entries()) and not is_stored
        return node if has_prose and not is_fixed else self._left_out(node)

    def _node(self, key: str, element: Element) -> Entry | Group:
        kind = element.attributes.get("type") if element.name == "item" else element.name
        if kind == "string":
            return self._string(f"string/{key}", element)
        if kind in ("string-array", "array"):
            items = [self._string("item", item) for item in element.children("item")]
            return self._group(f"array/{key}", element, items, is_ordered=True)
        if kind == "plurals":
            return self._plurals(f"plurals/{key}", element)
        return self._whole(f"{kind}/{key}", element)

    def _string(self, name: str, element: Element) -> Entry:
        entry = self._leaf(Markup, name, element, element)
        if not _NOT_PROSE.fullmatch(entry.value):
            entry.write = partial(self._write, element)
        return entry

    def _plurals(self, name: str, element: Element) -> Entry:
        items = list(element.children("item"))
        if not self.like and all(item.attributes.get("quantity") != "other" for item in items):
            raise self.fault(self.line_at(element.start), 'these plurals have no quantity="other"')
        if items:
            entry = self._entry(Markup, name, element, items[0].start, items[-1].end)
        else:
            entry = self._leaf(Markup, name, element, element)
        indent = entry.lead[len(entry.lead.rstrip()) :]
        entry.write = partial(self._write_plurals, entry.text, items, indent) if items else None
        entry.context = "forms"
        return entry

    def _write_plurals(self, text: str, items: list[Element], indent: str, target: Target) -> str:
        elements = {item.attributes.get("quantity", ""): item for item in items}
        elements.setdefault("other", items[-1])
        messages = {q: _unescape(_Text(self.text, item).message) for q, item in elements.items()}
        written = {}
        for quantity, form in cldr_forms(target.language).items():
            category, message = source_for(form, messages, target.source)
            written[quantity] = self._write(elements[category], target, form, message)
        if written == {name: item.inner(self.text) for name, item in elements.items()}:
            return text
        return indent.join(f'<item quantity="{q}">{text}</item>' for q, text in written.items())

    def _write(
        self, element: Element, target: Target, form: Form | None = None, message: str = ""
    ) -> str:
        content, attributes = _Text(self.text, element), element.attributes
        if _NOT_PROSE.fullmatch(content.message):
            return content.source
        own, key = _unescape(content.message), attributes.get("name", "")
        is_formatted = attributes.get("formatted") != "false"
        is_printf = is_formatted and has_printf(content.source)
        translated = translate_message(message or own, target, form, is_printf, key=key)
        if translated == own:
            return content.source
        if is_formatted and translated.replace("%%", "").count("%") > max(own.count("%"), 1):
            raise UnusableError("aapt would read its percent signs as placeholders")
        written = content.spell(_LOOSE_SPACE.sub(r"\\u0020", escaped(translated, _SPECIAL, _NAMED)))
        if "%" in content.source and "<" in content.source and "{" not in content.source:
            check_arguments(content.source, written)  # those in <xliff:g> were out of sight
        return written


class _Text(Content):
    def _inline(self, element: Element) -> str:
        return self._code(element) if element.local_name == "g" else super()._inline(element)


def _unescape(text: str) -> str:
    """Outside quotes, a run of spaces is one."""
    is_quoted = False

    def read(match: re.Match[str]) -> str:
        nonlocal is_quoted
        if match[0] == '"':
            is_quoted = not is_quoted
            return ""
        if match[1] or match[2]:
            return chr(int(match[1], 16)) if match[1] else _NAMED.get(match[2], match[2])
        return match[0] if is_quoted else " "

    bare = text.strip(" \t\n")
    return with_halves_joined(re.sub(r'\\u([0-9a-fA-F]{4})|\\(.)|"|[ \t\n]+', read, bare))
