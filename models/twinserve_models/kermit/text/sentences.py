"""Cutting a document into sentences, with all that lies between them kept as it is."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import sentencex

from twinserve_models.kermit.text.spelling import WORD
from twinserve_models.kermit.text.verbatim import Verbatim, blank_out, find_verbatim

_CELL = re.compile(r"[^\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029|]+")  # a line, or a table's cell
_LEAD = re.compile(r"[\s\ufeff]*(?:(?:[-–—*+•·>#]+|\d{1,3}[.)]|[a-z]\)|\[[ xX]\])\s+)*")
_QUOTED = re.compile(r"""["“„«(][^"“”„«»()]*["”“»)]""")
_INITIAL = re.compile(r"(?:^|\s)[A-HJ-Z]\.\s*$")
# Places to cut a sentence that is too long, the best kind first.
_CLAUSE_CUTS = (re.compile(r"(?<=[.!?;:])\s+|\s+[-–—]\s+"), re.compile(r"(?<=,)\s+"))
_WORD_CUTS = (re.compile(r"\s+"), re.compile(r"(?<=[,;/])(?=[^\W\d])"))
_MAX_SENTENCE_CHARACTERS = 1000


@dataclass(frozen=True)
class Sentence:
    """A part of a document, by offsets."""

    start: int
    end: int
    text: str
    verbatim: list[Verbatim]  # relative to `text`
    continues: bool  # it is a later piece of a sentence that was too long


class Document:
    def __init__(
        self,
        text: str,
        language: str,
        keep: Sequence[str] = (),
        fits: Callable[[Sentence], bool] = lambda _: True,
    ) -> None:
        """Sentences that do not `fit` are cut into pieces that do."""
        self._text = text
        self._fits = fits
        self.skipped = 0  # characters in runs that are too long and cannot be cut
        self._spans = find_verbatim(text, keep)
        # The splitter sees each address or placeholder as a plain word, and no markup.
        self._masked = blank_out(text, self._spans, "X")
        self._words_only = blank_out(text, self._spans)
        self.sentences = [
            piece
            for cell in _CELL.finditer(self._masked)
            for start, end in _sentence_bounds(cell, language)
            for piece in self._pieces(start, end, continues=False)
        ]

    def as_one_sentence(self) -> Sentence:
        return Sentence(0, len(self._text), self._text, self._spans, continues=False)

    def rebuild(self, translations: Sequence[str]) -> str:
        """The document with each sentence replaced."""
        parts, position = [], 0
        for sentence, translation in zip(self.sentences, translations, strict=True):
            parts += [self._text[position : sentence.start], translation]
            position = sentence.end
        return "".join(parts) + self._text[position:]

    def _pieces(self, start: int, end: int, continues: bool) -> Iterator[Sentence]:
        masked = self._masked[start:end]
        start, end = start + len(masked) - len(masked.lstrip()), start + len(masked.rstrip())
        if not WORD.search(self._words_only, start, end):
            return
        spans = self._spans[bisect_left(self._spans, (start,)) : bisect_left(self._spans, (end,))]
        verbatim = [Verbatim(span.start - start, span.end - start, span.kind) for span in spans]
        sentence = Sentence(start, end, self._text[start:end], verbatim, continues)
        letters = end - start - sum(span.end - span.start for span in spans)
        if letters <= _MAX_SENTENCE_CHARACTERS and self._fits(sentence):
            yield sentence
        elif cut := self._best_cut(start, end):
            yield from self._pieces(start, cut.start(), continues)
            yield from self._pieces(cut.end(), end, self._masked[cut.start() - 1] not in ".!?")
        else:
            self.skipped += end - start

    def _best_cut(self, start: int, end: int) -> re.Match[str] | None:
        middle = (start + end) / 2
        for pattern in _CLAUSE_CUTS + _WORD_CUTS:
            cuts = pattern.finditer(self._masked, start + 1, end)
            cut = min(cuts, key=lambda match: abs(match.start() - middle), default=None)
            if cut and (pattern in _WORD_CUTS or abs(cut.start() - middle) < 0.35 * (end - start)):
                return cut
        return None


def _sentence_bounds(cell: re.Match[str], language: str) -> Iterator[tuple[int, int]]:
    lead = _LEAD.match(cell[0])
    offset = cell.start() + (lead.end() if lead else 0)
    line = cell.string[offset : cell.end()].rstrip()
    # The splitter never cuts inside quotes or brackets, which may hold the whole line.
    if _QUOTED.fullmatch(line):
        offset, line = offset + 1, line[1:-1]
    start = 0
    for boundary in sentencex.get_sentence_boundaries(language, line):
        end = boundary["end_index"]
        is_spaced = line[end - 1 : end].isspace() or line[end : end + 1].isspace()
        if start < end < len(line) and is_spaced and not _INITIAL.search(line[start:end]):
            yield offset + start, offset + end
            start = end
    yield offset + start, offset + len(line)
