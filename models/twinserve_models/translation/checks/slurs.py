"""A slur that the source does not hold is never written. Each language's file lists its own."""

import re
from functools import lru_cache

from twinserve_models.translation.languages.language import language


def adds_slur(source: str, source_language: str, output: str, target: str) -> bool:
    return bool(_slurs(target).search(output)) and not _slurs(source_language).search(source)


def without_slurs(text: str, target: str) -> str:
    """For a sample, which has no source to fall back on."""
    return _slurs(target).sub("…", text)


@lru_cache(maxsize=256)
def _slurs(tag: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(language(tag).slurs) or '(?!)'})\b", re.IGNORECASE)
