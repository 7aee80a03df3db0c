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

from charset_normalizer import from_bytes

from twinserve_models.errors import DataError

MAX_FILE_BYTES = 2**30  # after decompression

_log = logging.getLogger(__name__)
_COMPRESSED = (".gz", ".bz2", ".xz")
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_GUESSES = ["utf_16", "utf_32", "cp1252"]
# Offered cp1250, charset-normalizer reads `père` as `pčre`. Western text hardly has these bytes.
_CENTRAL_LETTER = re.compile("[řŘěýšŠžŽťłą]".encode("cp1250"))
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
    if encoding is None or content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16)):
        encoding = _encoding_of(content, source)
    try:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), encoding), 1):
            if "\0" in line:
                raise DataError(f"{source}, line {number}: this is a NUL character. {_ADVICE}")
            yield line.lstrip("\ufeff").rstrip("\x1a")  # joined files keep their marks
    except LookupError:
        raise DataError(f"Unknown encoding {encoding!r}: try utf-8 or cp1252.") from None
    except UnicodeError:
        raise DataError(f"{source} is not valid {encoding}. {_ADVICE}") from None


def _encoding_of(content: bytes, source: str) -> str:
    stream = io.BytesIO(content)
    try:
        for line in stream:
            line.decode()
    except UnicodeDecodeError:
        number = content.count(b"\n", 0, stream.tell() - 1) + 1
        problem = f"{source}, line {number}: this is not UTF-8"
        guesses = [*_GUESSES, "cp1250"] if _CENTRAL_LETTER.search(content) else _GUESSES
        if (guess := from_bytes(content, cp_isolation=guesses).best()) is None:
            raise DataError(f"{problem}. {_ADVICE}") from None
        if not guess.encoding.startswith("utf"):
            _log.warning("%s, so it is read as %s. Wrong? %s", problem, guess.encoding, _ADVICE)
        return guess.encoding
    return "utf-8"
