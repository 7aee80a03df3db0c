"""Capitals that a vocabulary lacks. T5 has ä and ș, but writes its unknown token for Ä and Ș.

Barring that token would send the model off into another sentence. It is asked instead which small
letter it finds likeliest there.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from babel import localedata

from twinserve_models.seq2seq.pieces import GAP, Pieces

_OPENING_GAP = re.compile(rf"(?<!\w){GAP}(\w*)")
_MOST_GAPS = 4  # of a sentence; with more, it is beyond saving
_CLEAR_LEAD = 5.0  # in nats
_LEAST_USES = 5  # of a letter in CLDR's texts, which have a few foreign names


def with_capitals(
    text: str, language: str, pieces: Pieces, score: Callable[[Sequence[str]], Sequence[float]]
) -> tuple[str, bool]:
    """Also whether each was a clear choice. `score` gives the log-probabilities of openings."""
    gaps, is_clear = list(_OPENING_GAP.finditer(text)), True
    letters = _lacking_capitals(language, pieces) if 0 < len(gaps) <= _MOST_GAPS else []
    for gap in gaps if letters else ():
        before = text[: gap.start()]
        scores = score([before + letter + gap[1] for letter in letters])
        (best, letter), *others = sorted(zip(scores, letters, strict=True), reverse=True)
        is_clear &= bool(others) and best - others[0][0] > _CLEAR_LEAD
        text = before + letter.upper() + text[gap.start() + 1 :]
    return text, is_clear


@lru_cache(maxsize=64)
def _lacking_capitals(language: str, pieces: Pieces) -> list[str]:
    """Those of the language's letters that the model has only in lower case."""
    code = language.partition("-")[0]
    uses = Counter(str(localedata.load(code)) if localedata.exists(code) else "")
    return [
        letter
        for letter, count in uses.items()
        if count >= _LEAST_USES and len(letter.upper()) == 1
        if pieces.spells(letter) and not pieces.spells(letter.upper())
    ]
