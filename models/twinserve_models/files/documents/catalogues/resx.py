""".NET's .resx and Windows's .resw."""

import re
from functools import partial
from xml.sax.saxutils import escape

from twinserve_models.files.documents.nodes import Entry, Group
from twinserve_models.files.documents.xml_tree import Element, XmlCatalogue, parse_xml
from twinserve_models.files.messages.message import translate_message

# Of a form's many properties with a string in them, those that people read.
_SHOWN = re.compile(
    r"(?:Text|ToolTip|Title|Caption|Description|Message|AccessibleName|HelpString|Items|Filter)\d*$"
)


class Resx(XmlCatalogue):
    def _parse(self) -> Group:
        root = parse_xml(self)
        if root.name != "root":
            raise self.fault(self.line_at(root.start), f"this is <{root.name}>, and not <root>")
        elements = list(root.children("data", "metadata", "assembly"))
        is_form = any(each.attributes.get("name", "").startswith(">>") for each in elements)
        return self._as_root(self._group("root", root, [self._data(e, is_form) for e in elements]))

    def _data(self, element: Element, is_form: bool) -> Entry:
        name, holder = element.attributes.get("name", ""), next(element.children("value"), element)
        notes = [self.text[note.start : note.end] for note in element.children("comment")]
        kind = element.attributes.get("type", "System.String").partition(",")[0]
        is_text = kind == "System.String" and "mimetype" not in element.attributes
        if element.name != "data" or not is_text or next(holder.children(), None):
            return self._left_out(self._whole(f"{element.name} {name}", element))
        entry = self._leaf(Entry, name or "data", element, holder, _spell)
        entry.value, entry.frame = "".join(map(str, holder.content)), [*entry.frame, *notes]
        is_hidden = is_form and (name.startswith(">>") or ("." in name and not _SHOWN.search(name)))
        if is_hidden or not entry.value.strip() or any("{Locked}" in note for note in notes):
            return self._left_out(entry)
        entry.write = partial(translate_message, entry.value, key=name)
        return entry


def _spell(value: str) -> str:
    return escape(value, {"\r": "&#xD;"})
