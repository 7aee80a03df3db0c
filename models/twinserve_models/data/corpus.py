"""Parallel text in memory: rows of sentences that mean the same."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from twinserve_models.kermit.text.spelling import WORD, plain_spelling

MAX_SENTENCE_WORDS = 60
MAX_SENTENCE_CHARACTERS = 500

_log = logging.getLogger(__name__)

Row = dict[str, list[str]]  # by language, one or more wordings


@dataclass
class Corpus:
    name: str
    weight: float  # its share of the training examples
    rows: list[Row]
    validation: list[Row]

    def summary(self) -> str:
        counts = Counter(language for row in self.rows for language in row)
        languages = ", ".join(f"{language} {count:,}" for language, count in counts.items())
        rows = f"{len(self.rows):,} rows ({languages})"
        return f"{self.name}: {rows}, {len(self.validation):,} to validate"


def merge_rows(tables: Sequence[Sequence[dict[str, str]]]) -> list[Row]:
    """Clean the tables' sentences, and join the rows that share one in a common language.

    So `en-de` and `en-fr` files give three-way rows, and repeated sentences give several wordings.
    """
    languages = [dict.fromkeys(key for row in table for key in row) for table in tables]
    pivot = next((key for key in languages[0] if all(key in other for other in languages)), "")
    merged: dict[object, Row] = {}
    too_long = 0
    for table in tables:
        for record in table:
            cleaned = {language: plain_spelling(text) for language, text in record.items()}
            worded = {language: text for language, text in cleaned.items() if WORD.search(text)}
            sentences = {key: text for key, text in worded.items() if _fits(text)}
            too_long += len(worded) - len(sentences)
            if not sentences:
                continue
            row = merged.setdefault(sentences.get(pivot) or len(merged), {})
            for language, text in sentences.items():
                if text not in row.setdefault(language, []):
                    row[language].append(text)
    if too_long:
        _log.warning(
            "%d sentences over %d words or %d characters are left out.",
            too_long,
            MAX_SENTENCE_WORDS,
            MAX_SENTENCE_CHARACTERS,
        )
    return list(merged.values())


def hold_out(rows: Sequence[Row], share: float) -> tuple[list[Row], list[Row]]:
    """Split into training and validation rows by a hash, so that every run splits alike."""
    training: list[Row] = []
    validation: list[tuple[int, Row]] = []
    for row in rows:
        digest = zlib.crc32(next(iter(row.values()))[0].encode())
        if len(row) > 1 and digest < share * 2**32:
            validation.append((digest, row))
        else:
            training.append(row)
    return training, [row for _, row in sorted(validation, key=lambda pair: pair[0])]


def row_weights(rows: Sequence[Row], balance: float) -> list[float]:
    """Rows with a scarce language weigh more: not at all at `balance` 0, in full at 1."""
    counts = Counter(language for row in rows for language in row)
    most = max(counts.values())
    return [(most / min(counts[language] for language in row)) ** balance for row in rows]


def languages_of(corpora: Iterable[Corpus]) -> list[str]:
    return list(dict.fromkeys(key for corpus in corpora for row in corpus.rows for key in row))


def _fits(sentence: str) -> bool:
    return len(sentence) <= MAX_SENTENCE_CHARACTERS and len(sentence.split()) <= MAX_SENTENCE_WORDS
