"""Word's .docx: a page of paragraphs, amid the tags of its tables, notes, headers and footers.

A paragraph's number stands for its line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Bounds, Document, Page
from twinserve_models.files.documents.nodes import LITERAL, Entry, Written
from twinserve_models.files.documents.office.package import Package
from twinserve_models.files.documents.office.packed import Packed
from twinserve_models.files.documents.office.runs import Span, look_of, read_span
from twinserve_models.files.documents.office.stories import (
    LANGUAGE,
    Folding,
    Unfolding,
    with_prefixes,
)
from twinserve_models.files.documents.office.wording import Wording, gist
from twinserve_models.files.documents.updates.record import digest
from twinserve_models.files.documents.xml_tree import Element, parse_xml
from twinserve_models.files.inline.parts import UnusableError

MAX_PARAGRAPH_CHARACTERS = 100_000

# What holds paragraphs, and what those are then called.
_KINDS = {"body": "paragraph", "tc": "cell", "textbox": "box", "hdr": "header", "ftr": "footer"}
_KINDS |= {"footnote": "footnote", "endnote": "endnote"}
_WRAPPERS = ("document", "sdt", "sdtContent", "customXml")
_PARENTS = {"tr": "tbl", "tc": "tr"}
_PROPERTIES = re.compile(r".*(?:Pr|PrEx|tblGrid)(?<!sectPr)")
_CODE_STYLE = re.compile(r"(?i)pStyle=(?:(?:source)?code|(?:html)?preformatted)")
_CHOSEN = re.compile(r"pStyle=(?!Normal$).*|jc=(?:center|both)|[biu]|color=(?!auto|0{6}).*")
_BLANK = re.compile(r"(?:\s|<(?:page|br|tab|shape)/>)*+")  # LibreOffice moves these to a neighbour
_LIST = re.compile(r'(?<=<w:numId w:val=")[^"]*')
_INCIDENTAL = re.compile(r' w:rsid\w*="\w*"|<w:rPr>.*?</w:rPr>|<w:numId [^>]*>', re.DOTALL)
_EXTENT = re.compile(r"<wp:extent [^>]*>|(?<=>)[^<]+(?=</w:t>)")


@dataclass(eq=False, slots=True, kw_only=True)
class _Block(Entry):
    """A paragraph, or with no `wording` a tag around paragraphs.

    A source's frame ends in digests of its layout and of its pictures, fields and bookmarks.
    """

    wording: Wording | None = None
    lists: dict[str, str] = field(default_factory=dict)  # its file's ids, by the source's

    def gist(self, value: str) -> str:
        return gist(value)

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        assert isinstance(source, _Block)
        has_layout = self is not source and source.frame[-2:-1] == framed[-2:-1]
        has_things = self is not source and source.frame[-1:] == framed[-1:]
        own_list, their_list = _LIST.search(self.lead), _LIST.search(source.lead)
        if has_layout and own_list and their_list:
            self.lists.setdefault(their_list[0], own_list[0])
        value = new.value if new else self.value
        if has_layout and has_things and value == self.value:
            return self.whole()
        if not source.wording or not self.wording:
            is_alike = new or self.name == source.name
            return source.whole() if is_alike else self.whole()
        frame = self if has_layout and self.trail else source
        if not frame.trail:  # an empty element
            return frame.whole()
        if self is source and value == self.value:
            text = self.text
        elif new or source.wording.can_spell(value):
            text = source.wording.spell(value, None if self is source else self.wording, has_layout)
        else:
            text = self.text
        return frame.lead + text + frame.trail


class Word(Page, Packed):
    separator = ""

    @staticmethod
    def _unpack(package: Package, is_source: bool) -> str:
        return Unfolding(package, is_source).text()

    def packed(self, text: str) -> bytes:
        source = self.like.package if isinstance(self.like, Packed) else None
        return Folding(text, self.package, source).content()

    def finish(self, text: str, language: str, output: Document | None) -> str:
        if not isinstance(output, Word):
            tag = re.sub("[^A-Za-z0-9]", "-", language)
            return text.replace(" ", f' {LANGUAGE}="{tag}" ', 1)
        if self._is_strict != output._is_strict:
            raise DataError(
                f"Only one of {self.name} and {output.name} is in Strict Open XML. Save that one "
                "as an ordinary Word document."
            )
        text = _LIST.sub(lambda found: output._lists.get(found[0], found[0]), text)
        return with_prefixes(text, self.text)

    def fault(self, line: int, problem: str) -> DataError:
        return super().fault(self._paragraphs + 1, problem)

    def _read(self) -> None:
        self._paragraphs, self._lists = 0, dict[str, str]()
        root = parse_xml(self)
        self._is_strict = "purl.oclc.org" in root.attributes["xmlns:w"]
        self._add_holder(root, "", "")

    def _add_holder(self, holder: Element, parent: str, kind: str) -> None:
        name, children = holder.local_name, list(holder.children())
        inside = parent if name in _WRAPPERS else name
        label = f"{name} {holder.attributes.get('w:type', '')}".strip()
        if name in ("hdr", "ftr"):
            kind = f"{_KINDS[name]} {holder.attributes.get('w:type')}"
        else:
            kind = _KINDS.get(name, kind)
        content = [each for each in children if not _PROPERTIES.fullmatch(each.name)]
        first = content[0].start if content else holder.inner_end
        is_optional = name in _WRAPPERS
        self._add_tag(f"<{label}>", first, self.text[holder.inner_start : first], is_optional)
        for child in children:
            if child.start < first:
                continue
            own = child.local_name
            is_holder = (own in _KINDS or own in (*_WRAPPERS, "tbl", "tr")) and child.content
            if own in ("p", "tbl", "tr", "tc") and _PARENTS.get(own) != (
                inside if inside in _PARENTS.values() else None
            ):
                raise self.fault(0, "a table's rows and cells are out of order here")
            if own == "p":
                self._add_paragraph(child, kind)
            elif is_holder:
                self._add_holder(child, inside, kind)
            else:
                tag = f"{own} {child.attributes.get('w:id', '') * own.startswith('book')}".strip()
                self._add_tag(f"<{tag}/>", child.end, child.inner(self.text), own != "sectPr")
        self._add_tag(f"</{label}>", holder.end, "", is_optional)

    def _add_tag(self, value: str, end: int, layout: str, is_optional: bool) -> None:
        start = self.text.index("<", self.end)
        block = self._add_block(value, (start, start, end, end), value)
        block.frame = [] if self.like or not layout else [_layout_digest(layout), ""]
        block.is_optional = is_optional

    def _add_paragraph(self, element: Element, kind: str) -> None:
        properties = next(element.children("pPr"), None)
        try:
            wording = Wording(read_span(element, self.text, Span()))
        except UnusableError as error:
            raise self.fault(0, str(error)) from None
        if len(wording.value) > MAX_PARAGRAPH_CHARACTERS:
            raise self.fault(0, f"a paragraph has over {MAX_PARAGRAPH_CHARACTERS:,} characters")
        self._paragraphs += 1
        look = sorted(look_of(properties) | wording.look)
        is_prose = wording.has_prose and not any(map(_CODE_STYLE.match, look))
        inner = properties.end if properties else element.inner_start
        bounds = element.start, inner, element.inner_end, element.end
        name = kind if wording.value else "empty"
        block = self._add_block(name, bounds, wording.value or "<p/>", wording, is_prose)
        block.is_optional = bool(_BLANK.fullmatch(wording.value))
        block.frame = list(filter(_CHOSEN.fullmatch, look))
        if not self.like:
            layout = self.text[element.inner_start : inner] + " ".join(sorted(wording.look))
            things = (
                each.label if each.is_anchor else "".join(_EXTENT.findall(each.xml))
                for each in wording.things
                if not each.label.startswith("comment")
            )
            block.frame += [_layout_digest(layout), digest("".join(things))[:6]]

    def _add_block(
        self,
        name: str,
        bounds: Bounds,
        value: str,
        wording: Wording | None = None,
        is_prose: bool = False,
    ) -> _Block:
        block = self.cut(
            _Block,
            name,
            bounds,
            gap=self.text[self.end : bounds[0]],
            line=max(self._paragraphs, 1),
            value=value,
            write=wording.write if wording and is_prose else None,
            context="word" if is_prose else LITERAL,
            wording=wording,
            lists=self._lists,
        )
        self._blocks.append(block)
        return block


def _layout_digest(xml: str) -> str:
    return digest(_INCIDENTAL.sub("", xml))[:6]
