"""Android's strings.xml."""

import re
from collections.abc import Iterable
from functools import partial

from twinserve_models.files.documents.document import Spliced, Target
from twinserve_models.files.documents.xml_tree import Content, Element, parse_xml, utf8_declaration
from twinserve_models.files.inline.arguments import check_arguments, has_printf
from twinserve_models.files.inline.plurals import Form, cldr_forms
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import translate_message

_ESCAPES = {"n": "\n", "t": "\t"}
_SPECIAL = re.compile(r"""[\\'"\n\t]|^[@?]|[\0-\x1f]|^ | $|(?<= ) """)


class Android(Spliced):
    def _parse(self) -> None:
        root = parse_xml(self)
        if root.name != "resources":
            problem = f"XML is read as Android's <resources> or as XLIFF, and this is <{root.name}>"
            raise self.fault(self.line_at(root.start), problem)
        for element in root.children():
            key = "/".join(element.attributes.get(name, "") for name in ("name", "product"))
            if element.attributes.get("translatable") == "false":
                continue
            if element.name == "string":
                self._add_string(element, f"string/{key}")
            elif element.name == "string-array":
                for index, item in enumerate(element.children("item")):
                    self._add_string(item, f"array/{key}{index}")
            elif element.name == "plurals":
                self._add_plurals(element, f"plurals/{key}")

    def _declarations(self, target: Target) -> Iterable[tuple[int, int, str]]:
        return utf8_declaration(self.text)

    def _add_string(self, element: Element, key: str) -> None:
        if (content := self._content(element)).message.strip():
            self._add(element.inner_start, element.inner_end, partial(_write, content), key)

    def _add_plurals(self, element: Element, key: str) -> None:
        items = list(element.children("item"))
        contents = {item.attributes.get("quantity", ""): self._content(item) for item in items}
        if "other" not in contents:
            raise self.fault(self.line_at(element.start), 'these plurals have no quantity="other"')
        start, end = items[0].start, items[-1].end
        before = self.text[element.inner_start : start]
        indent = before[len(before.rstrip()) :]

        def write(target: Target) -> str:
            messages = {name: content.message for name, content in contents.items()}
            written = {}
            for name, form in cldr_forms(target.language).items():
                category, message = source_for(form, messages, target.source)
                written[name] = _write(contents[category], target, form, message)
            if written == {name: content.source for name, content in contents.items()}:
                return self.text[start:end]
            return indent.join(f'<item quantity="{q}">{text}</item>' for q, text in written.items())

        self._add(start, end, write, key)

    def _content(self, element: Element) -> Content:
        return Content(self.text, element, is_whole=lambda child: child.local_name == "g")


def _write(content: Content, target: Target, form: Form | None = None, message: str = "") -> str:
    if content.message.lstrip().startswith(("@", "?")):  # a reference to another resource
        return content.source
    message = _unescape(message or content.message)
    translated = translate_message(message, target, form, has_printf(content.source))
    if translated == _unescape(content.message):
        return content.source
    written = content.spell(_SPECIAL.sub(_escape, translated))
    if "%" in content.source and "<" in content.source and "{" not in content.source:
        check_arguments(content.source, written)  # those in <xliff:g> were out of sight
    return written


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
