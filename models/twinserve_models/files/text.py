"""Reading a text file however it was saved: compressed, with a BOM, in UTF-16 or a code page."""

import bz2
import codecs
import gzip
import logging
import lzma
import re
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from twinserve_models.errors import DataError

__all__ = ["MAX_FILE_BYTES", "decode_text", "format_of", "read_bytes", "read_lines", "read_text"]

MAX_FILE_BYTES = 2**30  # after decompression

_log = logging.getLogger(__name__)
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY&SY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Statistical detectors often confuse the Latin code pages, which differ in a few letters. The right
# one is that whose accented letters come from the alphabets that it was made for.
_WESTERN = "àâäçèéêëîïôöùûüÿœßáíñóúãõåæøìò"
_LATIN_CODE_PAGES = {
    "cp1252": ("àâçèéêëîïôùûüœäöß", "áéíñóúüãõâêôàç", "àèéìòù", "åæøäöé"),
    "cp1250": ("áčďéěíňóřšťúůýžäöüß", "ąćęłńóśźż"),
    "iso8859-2": ("áčďéěíňóřšťúůýžäöüß", "ąćęłńóśźż"),
    "mac-roman": (_WESTERN,),
    "cp850": (_WESTERN,),
}
_PUNCTUATION = "‘’‚“”„«»–—…•€£°©®™\xa0"


def format_of(path: Path) -> str:
    """The suffix that tells the format: `.tsv` for `pairs.TSV.gz`."""
    inner = path.with_suffix("") if path.suffix.lower() in _COMPRESSED_SUFFIXES else path
    return inner.suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The file's content, decompressed if it is gzip, bzip2 or xz."""
    try:
        with path.open("rb") as file:
            start = file.peek(10)
            opener = next(
                (o for magic, o in _OPENERS.items() if re.match(magic, start)), nullcontext
            )
            with opener(file) as stream:
                content: bytes = stream.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or "the compressed file is truncated or damaged"
        raise DataError(f"{path}: {cause}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise DataError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes. Split it.")
    return content


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, with every line ending turned into a newline."""
    return decode_text(read_bytes(path), str(path), encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The lines, blank ones included. Unlike `str.splitlines`, U+2028 and the like split none."""
    text = read_text(path, encoding)
    return text.removesuffix("\n").split("\n") if text else []


def decode_text(content: bytes, source: str, encoding: str | None = None) -> str:
    """Decode by the byte order mark, else by `encoding`, else by what fits the bytes."""
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    encoding = marked or encoding or _guess_encoding(content, source)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DataError(f"Unknown encoding {encoding!r}: try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataError(
            f"{source}, line {line}: this is not valid {encoding}. Save the whole file as UTF-8."
        ) from None
    text = text.rstrip("\0\x1a")  # padding, and the end-of-file mark of DOS
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise DataError(
            f"{source} is not a text file: line {line} has a NUL character. Save it as UTF-8 text."
        )
    # Files that were joined together keep their marks at the starts of lines.
    return re.sub("(?m)^\ufeff+", "", re.sub(r"\r*\n|\r", "\n", text))


def _guess_encoding(content: bytes, source: str) -> str:
    even, odd = content[:4096:2].count(0), content[1:4096:2].count(0)
    if abs(even - odd) > min(len(content), 4096) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    lenient = content.decode("utf-8", "surrogateescape")
    invalid = len(re.findall("[\udc80-\udcff]", lenient))
    # UTF-8 with a few damaged bytes is still UTF-8, and is reported by line rather than garbled.
    if not invalid or b"\0" in content or len(re.findall("[^\0-\x7f]", lenient)) >= 2 * invalid:
        return "utf-8"
    sample = b"\n".join(line for line in content.splitlines() if not line.isascii())[:200_000]
    fit, encoding = max(
        ((_fit(sample, name), name) for name in _LATIN_CODE_PAGES), key=lambda pair: pair[0]
    )
    is_latin = len(re.findall(rb"[\x80-\xff]", sample)) < len(re.findall(rb"[A-Za-z]", sample))
    if (fit < 0.5 or not is_latin) and (best := from_bytes(sample).best()):
        encoding = best.encoding
    _log.warning("%s is not UTF-8, so it is read as %s.", source, encoding)
    return encoding


def _fit(sample: bytes, encoding: str) -> float:
    """The share of non-ASCII characters that one language would use, read in this code page."""
    text = sample.decode(encoding, "replace")
    others = re.findall("[^\0-\x7f]", text)
    # A capital or an opening quote in the middle of a word is another code page's letter.
    misplaced = len(re.findall("(?<=[a-z])[À-ÖØ-ÞŠŽŒŸ‚„“«»©®•](?=[a-z])", text))
    known = max(
        sum(character.lower() in letters + _PUNCTUATION for character in others)
        for letters in _LATIN_CODE_PAGES[encoding]
    )
    return (known - misplaced) / max(1, len(others))
