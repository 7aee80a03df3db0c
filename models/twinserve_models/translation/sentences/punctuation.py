"""A translation's quotation marks, brackets and final mark, which are the source's to decide."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate

from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.sentences.pairs import Likeness, Mark, carry_marks
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, SPACED

PAIRED = re.compile(r'["()\[\]]')
_SPACED = re.compile(rf"{SPACED}|[{PLACEHOLDERS}\U00100000-\U0010fffd]")
_WORD_END = re.compile(f"{_SPACED.pattern}|[.,:;]")
_EMPTY_PAIR = re.compile(r'" ?"|\( ?\)|\[ ?\]')
_FINAL_MARKS = ".!?"
_CLOSERS = "\"'”“»」\u00a0)]"
_SINGLE_QUOTED = re.compile(r"(?<![^\s(\[])'(?=[^\s\d])((?:[^']|\b'\b)++)(?<!\s)'(?!\w)")
_DOTS = re.compile(r"\.{2,}")
_GIVEN_AND_MARK = re.compile("([\U00100000-\U0010fffd]) ?([.,;:!?])")
_MOST_PEELED = 6


def peel(text: str) -> tuple[str, str, str]:
    """The marks around the whole of a plainly spelt text, and the text between them.

    Those at an edge whose partner is in another sentence count too.
    """
    before = after = ""
    for _ in range(_MOST_PEELED):
        if len(text) < 2 or not PAIRED.search(text[0] + text[-1]):
            break
        marks = _marks(text)
        depths = list(accumulate(1 if mark.opens else -1 for mark in marks))
        opens = marks[0].offset == 0 and marks[0].opens
        closes = marks[-1].offset == len(text) - 1 and not marks[-1].opens
        if opens and min(depths[:-1] if closes else depths, default=1) > 0:
            before, text = before + text[0], text[1:].lstrip()
        elif closes and depths[-1] < min([0, *depths[:-1]]):
            after, text = text[-1] + after, text[:-1].rstrip()
        else:
            break
    return before, text, after


def with_double_quotes(text: str) -> str:
    """Single quotes that enclose words as double ones, which a rule places, unless they nest."""
    return _SINGLE_QUOTED.sub(r'"\1"', text) if "'" in text and '"' not in text else text


def end_like(source: str, text: str, language: str) -> str:
    """With the final mark of `source` in `language`'s spelling, or with none if it has none."""
    ending = source[len(source.rstrip(_FINAL_MARKS)) :] or source[-1:] * (source[-1:] in ":,;")
    if not ending:
        bare = text.rstrip(".! ") or text
        return text if _ends_a_sentence(source) and not _ends_a_sentence(bare) else bare
    if text[-1:] in _CLOSERS and text.rstrip(_CLOSERS).endswith(ending):
        return text
    own, text = language_of(language), text.rstrip(f"{_FINAL_MARKS}:,; 。？！")
    opener = own.openers.get(ending[0], "")
    first = ending[0] if ending.startswith("..") else own.marks.get(ending[0], ending[0])
    return opener * (opener not in text) + text + first + ending[1:]


def ellipses_like(source: str, text: str) -> str:
    """The network writes dots one at a time, and miscounts them."""
    ellipses = set(_DOTS.findall(source))
    return _DOTS.sub(ellipses.pop(), text) if len(ellipses) == 1 else text


def pair_like(source: str, text: str, language: str, likeness: Likeness) -> str:
    """`text` with just the quotes and brackets that `source` has, in `language`'s own marks.

    The network's places for them hold if it wrote the same ones.
    """
    if not (PAIRED.search(source) or PAIRED.search(text)):
        return text
    marks = _marks(source)
    is_empty = _EMPTY_PAIR.search(text) and not _EMPTY_PAIR.search(source)
    is_doubtful = is_empty or (PAIRED.match(source) and not PAIRED.match(text))
    if PAIRED.findall(text) == [mark.text for mark in marks] and not is_doubtful:
        return _respaced(text, source, marks, language)
    # Taking a mark out moves those after it.
    bare = [
        Mark(mark.offset - number, _spelt(mark, language), mark.opens)
        for number, mark in enumerate(marks)
    ]
    text = " ".join(PAIRED.sub("", text).split()).replace(" ,", ",").replace(" .", ".")
    return carry_marks(PAIRED.sub("", source), bare, text, likeness)


def enclose(before: str, text: str, after: str, language: str) -> str:
    """Put back what `peel` took."""
    opening, closing = language_of(language).quotes
    return before.replace('"', opening) + text + after.replace('"', closing)


def _ends_a_sentence(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(tuple(_FINAL_MARKS))


def _marks(text: str) -> list[Mark]:
    """A straight quote opens or closes by the spaces around it, or else by turns."""
    marks, is_quoting = [], False
    for match in PAIRED.finditer(text):
        opens, at = match[0] in "([", match.start()
        if match[0] == '"':
            free_before = text[at - 1 : at] in " ([" or (text[at - 1] in "-–—'" and not is_quoting)
            free_after = text[at + 1 : at + 2] in " .,;:!?)]"
            opens = at == 0 or (free_before if free_before != free_after else not is_quoting)
            opens = is_quoting = opens and at < len(text) - 1
        marks.append(Mark(at, match[0], opens))
    return marks


def _spelt(mark: Mark, language: str) -> str:
    return language_of(language).quotes[not mark.opens] if mark.text == '"' else mark.text


def _respaced(text: str, source: str, marks: Sequence[Mark], language: str) -> str:
    """A mark hugs what it encloses, and stands apart from a word outside, but for `file(s)`."""
    result, *parts = PAIRED.split(text)
    for mark, following in zip(marks, parts, strict=True):
        spelt = _spelt(mark, language)
        if mark.opens:
            is_apart = not source[mark.offset - 1 : mark.offset].isalnum()
            space = " " if is_apart and _WORD_END.match(result[-1:]) else ""
            result += space + spelt + following.lstrip()
        else:
            is_apart = not source[mark.offset + 1 : mark.offset + 2].isalnum()
            space = " " if is_apart and _SPACED.match(following) else ""
            result = result.rstrip() + spelt + space + following
    return result


def without_doubled_marks(text: str, given: Mapping[str, str]) -> str:
    """A phrase that brings its own punctuation needs no more of the same, nor a full stop."""

    def keep(match: re.Match[str]) -> str:
        phrase, mark = match.groups()
        is_doubled = given[phrase].endswith((".", "!", "?") if mark == "." else mark)
        return phrase if is_doubled else match[0]

    return _GIVEN_AND_MARK.sub(keep, text) if given else text
