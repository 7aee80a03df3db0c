"""Cutting a document into sentences, with all that lies between them kept as it is."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import sentencex

from twinserve_models.files.inline.parts import Role
from twinserve_models.translation.languages.language import Language
from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.protection.tags import take_out_pairs
from twinserve_models.translation.protection.verbatim import Verbatim, blank_out, find_verbatim
from twinserve_models.translation.sentences.pairs import Likeness, Mark, carry_marks, insert_marks
from twinserve_models.translation.sentences.speech import MAY_END, SPEECH, find_single_quotes
from twinserve_models.translation.sentences.spelling import WORD

_CELL = re.compile(r"[^\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029|]+")  # a line, or a table's cell
_BULLET = r"(?:[-–—*+•·>#]+|\d{1,3}[.)]|[a-z]\)|\[[ xX]\])\s"
_LEAD = re.compile(rf"[\s\ufeff]*(?:{_BULLET}\s*)*")
_LINE_END = re.compile(r"(\r\n|[\n\r])")
_STANDS_ALONE = re.compile(r"\s*(?:[#|]|[-=_*]{3,}\s*$|$)")  # a heading, a row, a rule, a gap
_OPENS_BLOCK = re.compile(rf"\s*{_BULLET}")
_INSIDE_WORD = re.compile(r"(?<=\w)(?:[\u00ad\u200b\u2060\ufeff]|&shy;)+(?=\w)")
_QUOTED = re.compile(r"""["“„«(\[][^"“”„«»()\[\]]*["”“»)\]]""")
_FRENCH_OPENER = re.compile(r"(?<=\s)«\s*$")
_WIDE_END = re.compile("[。！？][」』）]*$")  # no space follows these
# Places to cut a sentence that is too long, the best kind first.
_CLAUSE_CUTS = (
    re.compile(r"(?<=[!?;:])\s+|(?<=\D\D\D\.)\s+|(?<!\s)\s++[-–—]\s+"),
    re.compile(r"(?<=,)\s+|(?<=[、，])"),
)
_WORD_CUTS = (re.compile(r"\s+"), re.compile(r"(?<=[,;/])(?=[^\W\d])"))
_FILLER = "Ẋ"  # a letter that the splitter does not take for an initial
_MAX_SENTENCE_CHARACTERS = 1000
_SPLIT_AT_ONCE = 3000  # characters: the splitter's time grows faster than a line's length


class Sentence(NamedTuple):
    """A part of a document, by offsets."""

    start: int
    end: int
    text: str
    language: str
    verbatim: Sequence[Verbatim]  # relative to `text`
    continues: bool = False  # it is a later piece of a sentence that was too long


class Document:
    """Its sentences lack soft hyphens, wraps if it `is_wrapped`, and pairs if it `lifts_tags`."""

    def __init__(
        self,
        text: str,
        language: str,
        keep: Sequence[str] = (),
        is_wrapped: bool = False,
        lifts_tags: bool = True,
    ) -> None:
        text = _INSIDE_WORD.sub("", _unwrapped(text) if is_wrapped else text)
        self._spans = find_verbatim(text, keep)
        self._text, self._tags = take_out_pairs(text, self._spans) if lifts_tags else (text, [])
        if self._tags:
            self._spans = find_verbatim(self._text, keep)
        self._language = language
        self.skipped = 0  # characters in runs that are too long and cannot be cut
        # The splitter sees each address or placeholder as a plain word, and no markup.
        masked = blank_out(self._text, self._spans, _FILLER)
        quotes = find_single_quotes(masked)
        self._masked = blank_out(masked, quotes, '"')
        self._requoted = blank_out(self._text, quotes, '"')
        self._words_only = blank_out(self._text, self._spans)
        self.sentences = [
            piece
            for start, end in self._cells()
            for whole in _sentence_bounds(self._masked, start, end, language_of(language))
            for bounds in _spoken_bounds(self._masked, *whole, language_of(language))
            for piece in self._pieces(*bounds, language, False, lambda _: True)
        ]

    def words_of(self, sentence: Sentence) -> list[str]:
        return WORD.findall(self._words_only, sentence.start, sentence.end)

    def line_of(self, number: int) -> int:
        """Where the line of that sentence starts."""
        return self._text.rfind("\n", 0, self.sentences[number].start)

    def plain_text(self, first: int, last: int) -> str:
        """From one sentence to another. It is empty if a tag has been lifted out of it."""
        start, end = self.sentences[first].start, self.sentences[last].end
        offsets = (
            bisect_left(self._tags, at, key=lambda tag: tag.offset) for at in (start, end + 1)
        )
        return self._text[start:end] if len(set(offsets)) == 1 else ""

    def cut_to_fit(self, fits: Callable[[Sentence], bool]) -> None:
        self.sentences = [
            piece
            for s in self.sentences
            for piece in self._pieces(s.start, s.end, s.language, s.continues, fits)
        ]

    def as_one_sentence(self) -> Sentence:
        return Sentence(0, len(self._text), self._text, self._language, self._spans)

    def rebuild(self, translations: Sequence[str | None], likeness: Likeness) -> str:
        """The document with each sentence replaced, and its tags around the same words.

        None stands for a sentence whose translation is part of the one before.
        """
        parts: list[str] = []
        position = first = 0

        def tags_from(start: int, stop: int) -> list[Mark]:
            nonlocal first
            if first == len(self._tags):
                return []
            last = bisect_left(self._tags, stop, first, key=lambda tag: tag.offset)
            tags, first = self._tags[first:last], last
            return [tag._replace(offset=tag.offset - start) for tag in tags]

        for (start, end, text, *_), translation in zip(self.sentences, translations, strict=True):
            if translation is None:
                position = end
                continue
            gap = insert_marks(self._text[position:start], tags_from(position, start))
            if position and gap in ("", " "):
                was_wide = _WIDE_END.search(self._text, position - 4, position) is not None
                is_wide = _WIDE_END.search(parts[-1][-4:]) is not None
                gap = gap if was_wide == is_wide else " " * was_wide
            parts.append(gap)
            written = self._text[start:end] if translation == text else translation
            parts.append(carry_marks(text, tags_from(start, end + 1), written, likeness))
            position = end
        rest = insert_marks(self._text[position:], tags_from(position, len(self._text) + 1))
        return "".join(parts) + rest

    def _cells(self) -> Iterator[tuple[int, int]]:
        blocks = [span for span in self._spans if span.code.role is Role.BREAK]
        position = 0
        for start, end in [*(s[:2] for s in blocks), (len(self._text), 0)]:
            yield from (cell.span() for cell in _CELL.finditer(self._masked, position, start))
            position = end

    def _pieces(
        self, start: int, end: int, language: str, continues: bool, fits: Callable[[Sentence], bool]
    ) -> Iterator[Sentence]:
        masked = self._masked[start:end]
        start, end = start + len(masked) - len(masked.lstrip()), start + len(masked.rstrip())
        if not WORD.search(self._words_only, start, end):
            return
        spans = self._spans[bisect_left(self._spans, (start,)) : bisect_left(self._spans, (end,))]
        verbatim = [span._replace(start=span.start - start, end=span.end - start) for span in spans]
        sentence = Sentence(start, end, self._requoted[start:end], language, verbatim, continues)
        letters = end - start - sum(span.end - span.start for span in spans)
        if letters <= _MAX_SENTENCE_CHARACTERS and fits(sentence):
            yield sentence
        elif cut := self._best_cut(start, end):
            yield from self._pieces(start, cut.start(), language, continues, fits)
            continues = self._masked[cut.start() - 1] not in ".!?"
            yield from self._pieces(cut.end(), end, language, continues, fits)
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


def _unwrapped(text: str) -> str:
    """Lines of one paragraph as one line. Lists, headings and tables keep theirs."""
    first, *rest = _LINE_END.split(text)
    parts, runs_on = [first], not _STANDS_ALONE.match(first)
    for line_end, line in zip(rest[::2], rest[1::2], strict=True):
        stands_alone = _STANDS_ALONE.match(line)
        if runs_on and not stands_alone and not _OPENS_BLOCK.match(line):
            parts[-1] = parts[-1].rstrip()
            breaks_word = parts[-1][-1] in "-\u00ad" and parts[-1][-2:-1].isalpha()
            parts += ["" if breaks_word else " ", line.lstrip()]
        else:
            parts += [line_end, line]
        runs_on = not stands_alone
    return "".join(parts)


def _sentence_bounds(
    text: str, start: int, end: int, language: Language
) -> Iterator[tuple[int, int]]:
    lead = _LEAD.match(text, start, end)
    start = lead.end() if lead else start
    end = start + len(text[start:end].rstrip())
    # The splitter never cuts inside quotes or brackets, which may hold the whole line.
    inset = 1 if _QUOTED.fullmatch(text, start, end) else 0
    position = start + inset
    while MAY_END.search(text, position, end):
        offset, stop = position, min(position + _SPLIT_AT_ONCE, end - inset)
        for boundary in sentencex.get_sentence_boundaries(language.code, text[offset:stop]):
            cut = offset + boundary["end_index"]
            if opener := _FRENCH_OPENER.search(text, position, cut):
                cut = opener.start()  # the splitter takes one that never closes for German's closer
            if position < cut < stop and _is_sentence_end(text, cut, language):
                yield start, cut
                start = position = cut
        if stop == end - inset:
            break
        position = max(position, offset + _SPLIT_AT_ONCE // 2)
    yield start, end


def _spoken_bounds(
    text: str, start: int, end: int, language: Language
) -> Iterator[tuple[int, int]]:
    """Cut inside direct speech too: given several sentences, the network may leave one out."""
    offset = start
    for speech in SPEECH.finditer(text[start:end]):
        *finished, _ = _sentence_bounds(
            text, offset + speech.start(1), offset + speech.end(1), language
        )
        for _, cut in finished:
            yield start, cut
            start = cut
    yield start, end


def _is_sentence_end(text: str, cut: int, language: Language) -> bool:
    """To miss an end costs little, since the network reads on; to cut at `3. Stock` costs much."""
    tail = text[max(0, cut - 16) : cut].rstrip()
    if not (text[cut - 1].isspace() or text[cut].isspace()):
        return bool(_WIDE_END.search(tail))
    return not _false_ends(language).search(tail)


@lru_cache(maxsize=1024)
def _false_ends(language: Language) -> re.Pattern[str]:
    """Initials, ordinals, abbreviations, and CLDR's short names of months and days."""
    calendar = (
        name for kind in ("months", "days") for name in language.calendar(kind, "abbreviated")
    )
    short = [*language.abbreviations, *(name for name in calendar if name.endswith("."))]
    patterns = [
        r"[A-HJ-Z]\.",
        *(re.escape(each) for word in short for each in (word, word.capitalize())),
    ]
    if language.ordinals.get("other") == ".":
        patterns.append(r"\d{1,3}\.")
    return re.compile(rf"(?<![^\s(–-])(?:{'|'.join(patterns)})$")
