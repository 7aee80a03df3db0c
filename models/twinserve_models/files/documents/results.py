"""What a caller gets for a document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# The gravest first.
Kind = Literal["untranslated", "plural", "update", "glossary", "check", "confidence"]


@dataclass(frozen=True)
class Finding:
    """Something in a translated file that needs a human."""

    kind: Kind
    message: str
    line: int | None = None  # in the source
    text: str = ""  # how the entry starts


@dataclass(frozen=True)
class TranslatedFile:
    name: str  # such as app.de.po
    language: str
    source: str
    content: bytes = field(repr=False)
    translated: int  # entries
    kept: int
    findings: Sequence[Finding]
    record: Mapping[str, str] = field(repr=False)  # what a later update needs to know
    path: Path | None = None  # if it was saved
