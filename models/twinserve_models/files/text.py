"""Reading a text file however it was saved: compressed, with a BOM, in UTF-16 or a code page."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from twinserve_models.errors import DataError

MAX_FILE_BYTES = 2**30  # after decompression

_log = logging.getLogger(__name__)
_COMPRESSED = (".gz", ".bz2", ".xz")
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1250"]
_ADVICE = "Save it as UTF-8 text, or name its encoding with --encoding."


def format_of(path: Path) -> str:
    """The suffix that tells the format: `.tsv` for `pairs.TSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file's content, decompressed if it is gzip, bzip2 or xz."""
    try:
        with path.open("rb") as file:
            openers = (each for mark, each in _OPENERS.items() if re.match(mark, file.peek(10)))
            with next(openers, nullcontext)(file) as stream:
                content: bytes = stream.read(limit + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or "the compressed file is truncated or damaged"
        raise DataError(f"{path}: {cause}.") from error
    if len(content) > limit:
        raise DataError(f"{path} holds more than {limit:,} bytes. Split it.")
    return content


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode_text(read_bytes(path), str(path), encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return [line.rstrip("\n") for line in decode_lines(read_bytes(path), str(path), encoding)]


def decode_text(content: bytes, source: str, encoding: str | None = None) -> str:
    return "".join(decode_lines(content, source, encoding))


def decode_lines(content: bytes, source: str, encoding: str | None = None) -> Iterator[str]:
    """The lines one by one, with every line ending turned into a newline."""
    encoding = encoding_of(content, source, encoding)
    try:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), encoding), 1):
            if "\0" in line:
                raise DataError(f"{source} is not text: line {number} has a NUL. {_ADVICE}")
            yield line.lstrip("\ufeff").rstrip("\x1a")  # joined files keep their marks
    except LookupError:
        raise DataError(f"Unknown encoding {encoding!r}: try utf-8 or cp1252.") from None
    except UnicodeError:
        raise DataError(f"{source} is not text in {encoding}. {_ADVICE}") from None


def encoding_of(content: bytes, source: str, encoding: str | None = None) -> str:
    """The codec to read `content` with. A byte order mark overrules the `encoding` given."""
    if encoding and not content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16)):
        return encoding
    import chardet  # it takes 0.1 s to load

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    codec = codecs.lookup(found["encoding"] or "utf-8").name.replace("ascii", "utf-8")
    if not codec.startswith("utf"):
        _log.warning("%s is not UTF-8, so it is read as %s. Wrong? %s", source, codec, _ADVICE)
    return codec
