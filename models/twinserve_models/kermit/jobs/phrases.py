"""The words that a translation must hold: glossary terms and `partial` words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice, permutations
from typing import NamedTuple

from twinserve_models.kermit.network.canvas import Token
from twinserve_models.kermit.network.vocabulary import SPACE, UNKNOWN, Vocabulary
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.sentences.pairs import Likeness, share_out
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS,
    lower,
    plain_spelling,
)

_MAX_REORDERED = 3
_WITHOUT_PLACEHOLDERS = str.maketrans(dict.fromkeys(PLACEHOLDERS, " "))


class Phrase(NamedTuple):
    text: str  # what the output shows, as it was given
    tokens: list[Token]  # what the network sees
    marks: str = ""  # the placeholders among them, unless it is nothing but one


def make_phrase(vocabulary: Vocabulary, text: str, link: int = 0) -> Phrase:
    tokens = vocabulary.encode(plain_spelling(text.translate(_WITHOUT_PLACEHOLDERS)))
    return Phrase(text, [token._replace(link=link) for token in tokens or [Token(UNKNOWN)]])


def with_terms(source: Sequence[Token], terms: Iterable[Sequence[Token]]) -> list[Token]:
    """`source` with each run of linked tokens replaced by the next term's translation."""
    translations = iter(terms)
    runs = groupby(source, key=lambda token: token.link)
    return [token for link, run in runs for token in (next(translations, []) if link else run)]


def partial_phrases(
    vocabulary: Vocabulary, words: Sequence[str], source: ProtectedSentence
) -> list[Phrase]:
    """What is carried over anyway is placed as its placeholder, or it would come twice."""
    masked = source.mask_exactly(" ".join(words))
    strings = {mark: hidden.text for mark, hidden in source.hidden.items()}
    unplaced = {mark: text.split() for mark, text in strings.items() if mark not in masked}
    phrases = []
    for word in masked.split():
        whole = next((mark for mark, parts in unplaced.items() if word in parts), word)
        unplaced.pop(whole, None)
        tokens = vocabulary.encode(plain_spelling(whole)) or [Token(UNKNOWN)]
        marks = "".join(PLACEHOLDER.findall(whole)) if tokens[1:] else ""
        phrases.append(Phrase(whole.translate(str.maketrans(strings)), tokens, marks))
    return phrases


def positional_phrases(vocabulary: Vocabulary, source: ProtectedSentence) -> list[Phrase]:
    """Arguments that must keep their order are given, so that the sentence is built around them."""
    marks = source.positional
    return [Phrase(mark, vocabulary.encode(mark)) for mark in marks] if len(marks) > 1 else []


def orders(
    likeness: Likeness, source: str, terms: Mapping[range, Phrase], partial: Sequence[Phrase]
) -> list[list[Phrase]]:
    """The orders worth trying, the source's first. `partial` always keeps its own.

    `terms` are by their offsets in `source`.
    """
    if not terms:
        return [list(partial)]
    fixed, free = _merge_terms(partial, terms)
    cuts = [0, *(end for offsets in free for end in (offsets.start, offsets.stop)), len(source)]
    stretches = [source[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    *shares, last = share_out(likeness, [phrase.text for phrase in fixed], stretches)
    numbers = iter(range(len(fixed)))
    first: list[int] = []
    for number, share in enumerate(shares, len(fixed)):
        first += [*islice(numbers, len(share)), number]
    first += islice(numbers, len(last))
    phrases = [*fixed, *free.values()]
    return [
        [phrases[number] for number in order]
        for order in (permutations(first) if len(first) <= _MAX_REORDERED else [first])
        if [number for number in order if number < len(fixed)] == list(range(len(fixed)))
    ]


def _merge_terms(
    partial: Sequence[Phrase], terms: Mapping[range, Phrase]
) -> tuple[list[Phrase], dict[range, Phrase]]:
    """`partial` with each term in the place of its words, and the terms that it does not name."""
    fixed: list[Phrase] = []
    free, rest_of_term = dict(terms), list[str]()
    for phrase in partial:
        word = _key(phrase.text)
        if word in rest_of_term:
            rest_of_term.remove(word)
            continue
        named = next((at for at, term in free.items() if word in _key(term.text).split()), None)
        fixed.append(phrase if named is None else free.pop(named))
        rest_of_term = [other for other in _key(fixed[-1].text).split() if other != word]
    return fixed, free


def doubling_pieces(vocabulary: Vocabulary, phrases: Sequence[Phrase]) -> list[int]:
    """The pieces that open each phrase's longer words; short ones may fairly occur again."""
    pieces = (token.piece for phrase in phrases for token in phrase.tokens)
    return [
        piece for piece in pieces if re.fullmatch(rf"{SPACE}\w{{4,}}", vocabulary.pieces[piece])
    ]


def _key(text: str) -> str:
    return lower(plain_spelling(text))
