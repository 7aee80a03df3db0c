"""Which format a file's name gives, and the way from its bytes to a document and back."""

import codecs
import re
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.inline.parts import spell
from twinserve_models.files.inline.target import Target
from twinserve_models.files.text import decode_text, encoding_of, format_of, read_bytes

if TYPE_CHECKING:
    from twinserve_models.files.documents.office.packed import Packed

MAX_DOCUMENT_BYTES = 8 * 2**20
MAX_ARCHIVE_BYTES = 64 * 2**20  # most of which is pictures

# By module and class, so that a command imports only the parser that it needs.
_FORMATS = {
    ".po": "catalogues.po.Po",
    ".pot": "catalogues.po.Po",
    ".json": "catalogues.json.Json",
    ".arb": "catalogues.json.Json",
    ".yaml": "catalogues.yaml.Yaml",
    ".yml": "catalogues.yaml.Yaml",
    ".xlf": "catalogues.xliff.Xliff",
    ".xliff": "catalogues.xliff.Xliff",
    ".xml": "catalogues.android.Android",
    ".strings": "catalogues.apple_strings.AppleStrings",
    ".xcstrings": "catalogues.string_catalog.StringCatalog",
    ".properties": "catalogues.properties.Properties",
    ".resx": "catalogues.resx.Resx",
    ".resw": "catalogues.resx.Resx",
    ".md": "markup.markdown.Markdown",
    ".markdown": "markup.markdown.Markdown",
    ".mdx": "markup.markdown.Mdx",
    ".html": "markup.html.Html",
    ".htm": "markup.html.Html",
    ".srt": "subtitles.subtitles.Subtitles",
    ".vtt": "subtitles.subtitles.Subtitles",
    ".docx": "office.word.Word",
    ".xlsx": "office.workbook.Workbook",
    ".txt": "formats.PlainText",
}
SUFFIXES = tuple(_FORMATS)
ARCHIVE_SUFFIXES = (".docx", ".xlsx")  # these are no text
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".html", ".htm", ".srt", ".vtt")
_TEXT_FORMATS = {
    "markdown": _FORMATS[".md"],
    "html": _FORMATS[".html"],
    "icu": "catalogues.icu.IcuMessage",
}
# Formats with a syntax of their own, which translating them as lines would ruin.
UNSUPPORTED = re.compile(
    r"\.(docm?|pptx?|od[tps]|pdf|rtf|epub|rst|tex|adoc|org|ipynb|xhtml|svg"
    r"|stringsdict|plist|ts|ftl|ini|toml|jsonc|json5|mo|tmx|ass|ssa|sub|ttml)"
)
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class PlainText(Page):
    separator = "\n"

    def _read(self) -> None:
        for line in re.finditer(r"\S.*", self.text):
            self.add("line", line.span(), partial(_write_line, line[0]))


def _write_line(line: str, target: Target) -> str:
    return spell(target.translate([line]))


@dataclass(frozen=True)
class Saved:
    """A document, and the way that it was saved."""

    document: Document
    content: bytes
    encoding: str = "utf-8"

    @property
    def needs_copy(self) -> bool:
        """Whether `edited` has had to leave out some of what people did to it."""
        return False

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n".encode(self._codec) in self.content else "\n"

    def encode(self, text: str) -> bytes:
        """A translation of it, saved alike but in UTF-8."""
        document = self.document
        if document.encoding_label and (label := document.encoding_label.search(text)):
            named = label[1] if label[1].lower() == "utf-8" else "UTF-8"
            text = text[: label.start(1)] + named + text[label.end(1) :]
        has_mark = self.content.startswith(codecs.BOM_UTF8) and document.allows_mark
        # Half of a surrogate pair, which JSON can hold, is written as JSON spells it.
        content = text.replace("\n", self.newline).encode(errors="backslashreplace")
        return codecs.BOM_UTF8 * has_mark + content

    def edited(self, text: str) -> bytes:
        """Its own new text. Its lines keep their ends, and it keeps an encoding that will do."""
        if text == self.document.text:
            return self.content
        old = self.content.decode(self._codec, "replace")
        mark, usual = "\ufeff" * old.startswith("\ufeff"), self.newline
        ends: dict[str, deque[str]] = defaultdict(deque)
        for line, end in _LINE.findall(old.removeprefix(mark)):
            ends[line].append(end or usual)
        *lines, last = text.split("\n")
        ended = (line + (ends[line].popleft() if ends[line] else usual) for line in lines)
        with suppress(UnicodeEncodeError):
            return f"{mark}{''.join(ended)}{last}".encode(self._codec)
        return self.encode(text)

    @property
    def _codec(self) -> str:
        """One that leaves a byte order mark in the text."""
        marked = (name for mark, name in _WIDE_MARKS.items() if self.content.startswith(mark))
        return next(marked, self.encoding.removesuffix("-sig"))


@dataclass(frozen=True)
class _SavedArchive(Saved):
    document: "Packed"

    @property
    def needs_copy(self) -> bool:
        return self.document.needs_copy

    def encode(self, text: str) -> bytes:
        return self.document.packed(text)

    def edited(self, text: str) -> bytes:
        return self.content if text == self.document.text else self.document.packed(text)


def read_document(path: Path, encoding: str | None = None, like: Document | None = None) -> Saved:
    """A translation is read `like` its source, whatever its own name."""
    is_archive = check_format(like.name if like else str(path)) in ARCHIVE_SUFFIXES
    limit = MAX_ARCHIVE_BYTES if is_archive else MAX_DOCUMENT_BYTES
    return open_document(read_bytes(path, limit), str(path), encoding, like, limit)


def open_document(
    content: bytes,
    name: str,
    encoding: str | None = None,
    like: Document | None = None,
    limit: int = MAX_DOCUMENT_BYTES,
) -> Saved:
    kind = type(like) if like else _class_of(_FORMATS[check_format(name)])
    if len(content) > limit:
        raise DataError(f"{name} holds more than {limit:,} bytes. Split it.")
    if format_of(Path(like.name if like else name)) in ARCHIVE_SUFFIXES:
        return _SavedArchive(cast("type[Packed]", kind).opened(content, name, like), content)
    if not encoding and kind.encoding_label:
        label = kind.encoding_label.search(content.decode("latin-1").replace("\r", ""))
        with suppress(LookupError):  # such as a template's CHARSET
            declared = codecs.lookup(label[1] if label else "utf-8").name
            is_wrong = declared == "ascii" and not content.isascii()
            encoding = None if declared.startswith("utf") or is_wrong else declared
    if not encoding and kind.legacy_encoding and not _is_unicode(content):
        encoding = kind.legacy_encoding
    encoding = encoding_of(content, name, encoding)
    text = decode_text(content, name, encoding)
    if not like and format_of(Path(name)) == ".xml" and "<xliff " in text:
        kind = _class_of(_FORMATS[".xlf"])
    return Saved(kind(text, name, like), content, encoding)


def _is_unicode(content: bytes) -> bool:
    return b"\0" in content or content.decode(errors="ignore").encode() == content


def open_text(text: str, format: str) -> Saved:
    """A request's text in `markdown`, `html` or `icu`."""
    plain = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        document = _class_of(_TEXT_FORMATS[format])(plain, "text")
    except DataError as error:
        raise InputError(str(error), "text") from None
    return Saved(document, text.encode(errors="replace"))


def _class_of(format: str) -> type[Document]:
    module, _, name = format.rpartition(".")
    kind: type[Document] = getattr(import_module(f"{__package__}.{module}"), name)
    return kind


def check_format(name: str) -> str:
    """The suffix, if it is that of a supported format."""
    if (suffix := format_of(Path(name))) not in _FORMATS:
        what = f"{suffix[:20]} files are not supported" if suffix else "its name gives no format"
        raise DataError(f"{name}: {what}. The documents are {' '.join(SUFFIXES)}.")
    return suffix


def check_output_name(source: Path, output: Path) -> None:
    """Refuses a name that promises another format. XLIFF may also be called .xml."""
    own, wanted = _FORMATS[format_of(source)], _FORMATS.get(output.suffix.lower())
    if wanted not in (None, own) and {own, wanted} != {_FORMATS[".xml"], _FORMATS[".xlf"]}:
        raise DataError(f"{source} stays in its format, so its output cannot be {output}.")
