"""What a caller gets for a document."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# The gravest first.
Kind = Literal[
    "broken", "missing", "untranslated", "stale", "update", "glossary", "check", "confidence"
]


_EXCERPT_CHARACTERS = 60


@dataclass(frozen=True)
class Finding:
    """Something in a translated file that needs a human."""

    kind: Kind
    message: str
    line: int | None = None  # in the source
    text: str = ""  # how the entry starts; all of a person's translation that had to give way


@dataclass(frozen=True)
class TranslatedFile:
    name: str  # such as app.de.po
    language: str
    source: str
    content: bytes = field(repr=False)
    translated: int  # entries
    kept: int
    from_memory: int  # entries that a reviewed translation of the same text has filled
    findings: Sequence[Finding]
    path: Path | None = None  # if it was saved


def excerpt(text: str) -> str:
    text = "".join(filter(str.isprintable, " ".join(text[: 8 * _EXCERPT_CHARACTERS].split())))
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[: _EXCERPT_CHARACTERS - 1]}…"
