"""Which format a file's name gives, and the way from its bytes to a document and back."""

import codecs
import re
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from charset_normalizer.utils import any_specified_encoding

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.document import Document, Spliced, Target, spell
from twinserve_models.files.text import decode_text, format_of, read_bytes

MAX_DOCUMENT_BYTES = 8 * 2**20

# By module and class, so that a command imports only the parser that it needs.
_FORMATS = {
    ".po": "po.Po",
    ".pot": "po.Po",
    ".json": "locale_files.Json",
    ".arb": "locale_files.Json",
    ".yaml": "locale_files.Yaml",
    ".yml": "locale_files.Yaml",
    ".xlf": "xliff.Xliff",
    ".xliff": "xliff.Xliff",
    ".xml": "android.Android",
    ".md": "markdown.Markdown",
    ".markdown": "markdown.Markdown",
    ".html": "html.Html",
    ".htm": "html.Html",
    ".srt": "subtitles.Subtitles",
    ".vtt": "subtitles.Subtitles",
    ".txt": "formats.PlainText",
}
SUFFIXES = tuple(_FORMATS)
PROSE_SUFFIXES = (".md", ".markdown", ".html", ".htm", ".srt", ".vtt")
_TEXT_FORMATS = {"markdown": _FORMATS[".md"], "html": _FORMATS[".html"], "icu": "icu.IcuMessage"}
# Formats with a syntax of their own, which translating them as lines would ruin.
UNSUPPORTED = re.compile(
    r"\.(docx?|pptx?|od[tps]|pdf|rtf|epub|rst|tex|adoc|org|mdx|ipynb|xhtml|svg|properties|strings"
    r"|stringsdict|xcstrings|plist|resx|resw|ts|ftl|ini|toml|jsonc|json5|mo|tmx|ass|ssa|sub|ttml)"
)
_DECLARE_ENCODING = (".po", ".pot", ".xlf", ".xliff", ".xml", ".html", ".htm")


class PlainText(Spliced):
    has_keys = False

    def _parse(self) -> None:
        for line in re.finditer(r"\S.*", self.text):
            self._add(*line.span(), partial(_write_line, line[0]))


def _write_line(line: str, target: Target) -> str:
    return spell(target.translate([line]))


@dataclass(frozen=True)
class Saved:
    """A document, and the way that it was saved. Its translations are saved alike, in UTF-8."""

    document: Document
    newline: str
    has_mark: bool = False

    def encode(self, text: str) -> bytes:
        mark = codecs.BOM_UTF8 * self.has_mark
        # Half of a surrogate pair, which JSON can hold, is written as JSON spells it.
        return mark + text.replace("\n", self.newline).encode(errors="backslashreplace")


def read_document(path: Path, encoding: str | None = None, like: Document | None = None) -> Saved:
    """A translation is read `like` its source, whatever its own name."""
    suffix = check_format(like.name if like else str(path))
    return open_document(read_bytes(path, MAX_DOCUMENT_BYTES), str(path), encoding, suffix)


def open_document(
    content: bytes, name: str, encoding: str | None = None, suffix: str = ""
) -> Saved:
    suffix = suffix or check_format(name)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise DataError(f"{name} holds more than {MAX_DOCUMENT_BYTES:,} bytes. Split it.")
    if encoding is None and suffix in _DECLARE_ENCODING:
        declared = any_specified_encoding(content, 1024) or "utf"
        encoding = None if declared.startswith(("utf", "ascii")) else declared
    text = decode_text(content, name, encoding)
    is_xliff = suffix == ".xml" and "<xliff " in text
    format = _FORMATS[".xlf" if is_xliff else suffix]
    has_mark = content.startswith(codecs.BOM_UTF8) and format != "po.Po"  # which msgfmt refuses
    return Saved(_parse(format, text, name), "\r\n" if b"\r\n" in content else "\n", has_mark)


def open_text(text: str, format: str) -> Saved:
    """A request's text in `markdown`, `html` or `icu`."""
    plain = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        document = _parse(_TEXT_FORMATS[format], plain, "text")
    except DataError as error:
        raise InputError(str(error), "text") from None
    return Saved(document, "\r\n" if "\r\n" in text else "\n")


def _parse(format: str, text: str, name: str) -> Document:
    module, _, kind = format.partition(".")
    document: Document = getattr(import_module(f"{__package__}.{module}"), kind)(text, name)
    return document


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


def translated_name(name: str, language: str) -> str:
    """`app.de.po` for `app.pot`."""
    suffix = format_of(Path(name))
    return f"{name[: name.lower().rfind(suffix)]}.{language}{suffix.replace('.pot', '.po')}"
