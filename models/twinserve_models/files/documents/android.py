"""Android's strings.xml."""

import re
from functools import partial

from twinserve_models.files.documents.nodes import Entry, Group, Markup
from twinserve_models.files.documents.xml_tree import Content, Element, XmlCatalogue, parse_xml
from twinserve_models.files.inline.arguments import check_arguments, check_parts, has_printf
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, cldr_forms
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import translate_message

_ITEM = re.compile(r"""<item\s[^>]*?quantity=["'](\w+)[^>]*>(.*?)</item>""", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t"}
_SPECIAL = re.compile(r"""[\\'"\n\t]|^[@?]|[\0-\x1f]|^ | $|(?<= ) """)


class Android(XmlCatalogue):
    def _parse(self) -> Group:
        root = parse_xml(self)
        if root.name != "resources":
            problem = f"XML is read as Android's <resources> or as XLIFF, and this is <{root.name}>"
            raise self.fault(self.line_at(root.start), problem)
        nodes = [node for element in root.children() if (node := self._node(element))]
        return self._as_root(self._group("resources", root, nodes))

    def check(self, source: Entry, translation: str, language: str) -> None:
        if not source.name.startswith("plurals/"):
            check_parts(source.value, translation)
            return
        items, other = dict(_ITEM.findall(translation)), dict(_ITEM.findall(source.value))["other"]
        for quantity, form in cldr_forms(language).items():
            is_common = form.sample.isdigit() and len(form.sample) < 4
            if quantity not in items and (is_common or quantity == "other"):
                raise UnusableError(f'it lacks quantity="{quantity}"')
        for item in items.values():
            check_parts(other, item, is_plural=True)

    def shown_key(self, name: str) -> str:
        return name.split("/")[1] if "/" in name else name

    def _node(self, element: Element) -> Entry | Group | None:
        attributes = element.attributes
        key = f"{attributes.get('name', '')}/{attributes.get('product', '')}"
        if attributes.get("translatable") == "false" and not self.like:
            return None
        if element.name == "string" or (element.name, attributes.get("type")) == ("item", "string"):
            return self._string(f"string/{key}", element)
        if element.name in ("string-array", "array"):
            items = [self._string("item", item) for item in element.children("item")]
            return self._group(f"array/{key}", element, items, is_ordered=True)
        return self._plurals(f"plurals/{key}", element) if element.name == "plurals" else None

    def _string(self, name: str, element: Element) -> Entry:
        entry = self._entry(name, element, element.inner_start, element.inner_end)
        if entry.value.strip():
            entry.write = lambda target: self._write(element, target)
        elif element.end == element.inner_start:  # <string name="a"/>
            entry.lead, entry.text = "", entry.lead
            entry.spell = lambda value: f"{entry.text[:-2]}>{value}</{element.name}>"
        return entry

    def _plurals(self, name: str, element: Element) -> Entry:
        items = list(element.children("item"))
        if not self.like and all(item.attributes.get("quantity") != "other" for item in items):
            raise self.fault(self.line_at(element.start), 'these plurals have no quantity="other"')
        start = items[0].start if items else element.inner_start
        entry = self._entry(name, element, start, items[-1].end if items else start)
        indent = entry.lead[len(entry.lead.rstrip()) :]
        entry.write, entry.context = (
            partial(self._write_plurals, entry.text, items, indent),
            "forms",
        )
        return entry

    def _entry(self, name: str, element: Element, start: int, end: int) -> Entry:
        text = self.text[start:end]
        lead, trail = self.text[element.start : start], self.text[end : element.end]
        return Markup(
            name=name,
            start=element.start,
            end=element.end,
            line=self.line_at(start),
            lead=lead,
            text=text,
            trail=trail,
            value=text,
            frame=self.comment.findall(lead + trail) if "<!--" in lead + trail else [],
        )

    def _write_plurals(self, text: str, items: list[Element], indent: str, target: Target) -> str:
        elements = {item.attributes.get("quantity", ""): item for item in items}
        messages = {name: _unescape(self._content(item).message) for name, item in elements.items()}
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
        content, attributes = self._content(element), element.attributes
        if content.message.lstrip().startswith(("@", "?")):  # a reference to another resource
            return content.source
        own = _unescape(content.message)
        is_printf = has_printf(content.source) and attributes.get("formatted") != "false"
        key = attributes.get("name", "")
        if (
            translated := translate_message(message or own, target, form, is_printf, key=key)
        ) == own:
            return content.source
        written = content.spell(_SPECIAL.sub(_escape, translated))
        if "%" in content.source and "<" in content.source and "{" not in content.source:
            check_arguments(content.source, written)  # those in <xliff:g> were out of sight
        return written

    def _content(self, element: Element) -> Content:
        return Content(self.text, element, is_whole=lambda child: child.local_name == "g")


def _unescape(text: str) -> str:
    """Outside quotes, a run of spaces is one."""
    is_quoted = False

    def read(match: re.Match[str]) -> str:
        nonlocal is_quoted
        if match[0] == '"':
            is_quoted = not is_quoted
            return ""
        if match[1] or match[2]:
            return chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2])
        return match[0] if is_quoted else " "

    text = re.sub(r'\\u([0-9a-fA-F]{4})|\\(.)|"|[ \t\n]+', read, text.strip(" \t\n"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the halves


def _escape(match: re.Match[str]) -> str:
    named = {character: name for name, character in _ESCAPES.items()}.get(match[0])
    return f"\\{named or match[0]}" if named or match[0] > " " else f"\\u{ord(match[0]):04x}"
