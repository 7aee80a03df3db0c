"""Parallel text in memory: rows of sentences that mean the same."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from twinserve_models.translation.sentences.spelling import WORD, plain_spelling

MAX_SENTENCE_WORDS = 60
MAX_SENTENCE_CHARACTERS = 500
WORDINGS = "\x1f"  # between several wordings in one cell

_log = logging.getLogger(__name__)

Row = dict[str, list[str]]  # by language, one or more wordings


class Rows(Sequence[Row]):
    """Rows as one block of bytes, which is small and which forked workers share.

    A line has a cell for each language, between tabs. It gets its plain spelling when it is read.
    """

    def __init__(self, languages: Sequence[str], lines: Sequence[bytes]) -> None:
        self.languages = list(languages)
        self.text = b"".join(lines)
        self._bounds = np.cumsum([0, *map(len, lines)])
        # [rows, languages]
        self.has_language: NDArray[np.bool_] = np.frombuffer(
            bytes(bool(cell) for line in lines for cell in line[:-1].split(b"\t")), np.bool_
        ).reshape(len(lines), len(languages))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        return {
            language: list(dict.fromkeys(map(plain_spelling, cell.split(WORDINGS))))
            for language, cell in zip(self.languages, self.cells(index), strict=True)
            if cell
        }

    def cells(self, index: int) -> list[str]:
        """As the file spelt them."""
        return self.line(index)[:-1].decode().split("\t")

    def line(self, index: int) -> bytes:
        index = range(len(self))[index]
        return self.text[self._bounds[index] : self._bounds[index + 1]]


@dataclass
class Corpus:
    name: str
    weight: float  # its share of the training examples
    rows: Rows
    validation: list[Row]
    joint: bool = True  # whether joint samples may be like its sentences
    interface: bool = False  # whether it holds apps' strings

    def summary(self) -> str:
        counts = zip(self.rows.languages, self.rows.has_language.sum(0), strict=True)
        languages = ", ".join(f"{language} {count:,}" for language, count in counts)
        rows = f"{len(self.rows):,} rows ({languages})"
        return f"{self.name}: {rows}, {len(self.validation):,} to validate"


def merge_rows(tables: Sequence[Iterable[Mapping[str, str]]]) -> Rows:
    """Clean the tables' sentences, and join the rows that share one in a common language.

    So `en-de` and `en-fr` files give three-way rows, and repeated sentences give several wordings.
    """
    too_long: Counter[str] = Counter()
    cleaned = [[row for record in table if (row := _clean(record, too_long))] for table in tables]
    if too_long:
        _log.warning(
            "%d sentences over %d words or %d characters are left out.",
            too_long.total(),
            MAX_SENTENCE_WORDS,
            MAX_SENTENCE_CHARACTERS,
        )
    present = [dict.fromkeys(key for row in table for key in row) for table in cleaned]
    pivot = next((key for key in present[0] if all(key in other for other in present)), "")
    merged: dict[object, dict[str, str]] = {}
    for table in cleaned:
        for row in table:
            first = merged.setdefault(row.get(pivot) or len(merged), row)
            if first is not row:
                for key, cell in row.items():
                    if key != pivot:
                        first[key] = first[key] + WORDINGS + cell if key in first else cell
    languages = list(dict.fromkeys(key for keys in present for key in keys))
    lines = ["\t".join([row.get(key, "") for key in languages]) + "\n" for row in merged.values()]
    return Rows(languages, [line.encode(errors="replace") for line in lines])


def hold_out(rows: Rows, share: float) -> tuple[Rows, list[Row]]:
    """Split into training and validation rows by a hash, so that every run splits alike."""
    training: list[bytes] = []
    validation: list[tuple[int, Row]] = []
    for number in range(len(rows)):
        first, *others = filter(None, rows.cells(number))
        digest = zlib.crc32(plain_spelling(first.partition(WORDINGS)[0]).encode())
        if others and digest < share * 2**32:
            validation.append((digest, rows[number]))
        else:
            training.append(rows.line(number))
    validation.sort(key=lambda pair: pair[0])
    return Rows(rows.languages, training), [row for _, row in validation]


def languages_of(corpora: Iterable[Corpus]) -> list[str]:
    return list(dict.fromkeys(key for corpus in corpora for key in corpus.rows.languages))


def _clean(record: Mapping[str, str], too_long: Counter[str]) -> dict[str, str]:
    """The cells with the wordings that have words and are short enough."""
    row = {}
    for language, cell in record.items():
        wordings = []
        for text in cell.split(WORDINGS) if cell else ():
            text = text.strip() if text.isprintable() else " ".join(text.split())
            if len(text) > MAX_SENTENCE_CHARACTERS or text.count(" ") >= MAX_SENTENCE_WORDS:
                too_long[language] += 1
            elif WORD.search(text):
                wordings.append(text)
        if wordings:
            row[language] = WORDINGS.join(wordings)
    return row
