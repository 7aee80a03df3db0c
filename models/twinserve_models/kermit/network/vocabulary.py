"""Text to tokens and back, with a SentencePiece unigram vocabulary.

Pieces are lower case and a token carries its own case. Every word starts with a space mark, and
punctuation that touches the next word carries a joiner. So `Eau` and `l'eau` share a piece.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from tokenizers.models import Unigram

from twinserve_models.kermit.network.canvas import Case, Token
from twinserve_models.kermit.network.tags import Tag, count_tag
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, lower

SPACE = "▁"
JOINER = "￭"
UNKNOWN = 0
RESERVED_PIECES = ("<unknown>", "<boundary>", *(SPACE + mark for mark in PLACEHOLDERS))
PLACEHOLDER_PIECES = range(len(RESERVED_PIECES) - len(PLACEHOLDERS), len(RESERVED_PIECES))

_LETTER = r"[^\W_]"
_CLITIC = r"'(?i:s|t|m|d|re|ve|ll)\b"
_TOUCHING = re.compile(
    rf"(?<={_LETTER}|[{PLACEHOLDERS}])({_CLITIC})"
    rf"|[^\w\s{PLACEHOLDERS}](?={_LETTER})|_(?={_LETTER})|\S(?=[{PLACEHOLDERS}])"
)
_UNIT = re.compile(rf"{SPACE}?(?:{_LETTER}+(?:'{JOINER})?|{_CLITIC}|[{PLACEHOLDERS}]|.{JOINER}?)")


def count_tags(text: str, figures: Mapping[str, str]) -> dict[int, Tag]:
    """A segment's `counts`, from the figure behind each placeholder that stands before a word."""
    marks = [mark for mark in figures if re.search(f"{mark} {_LETTER}", text)]
    return {PLACEHOLDER_PIECES[PLACEHOLDERS.index(m)]: count_tag(figures[m]) for m in marks}


@lru_cache(maxsize=8)  # a sentence is measured, and then encoded
def split_units(text: str) -> Sequence[str]:
    """The words and marks of plainly spelt text. No piece spans two of them."""
    joined = _TOUCHING.sub(lambda match: match[1] or f"{match[0]}{JOINER} ", text)
    return _UNIT.findall("".join(SPACE + chunk for chunk in joined.split()))


class Vocabulary:
    def __init__(self, scored_pieces: Sequence[tuple[str, float]]) -> None:
        self.scored_pieces = [(piece, score) for piece, score in scored_pieces]
        self.pieces = [piece for piece, _ in scored_pieces]
        self.characters = {piece for piece in self.pieces if len(piece) == 1} - {SPACE, JOINER}
        self.continuing_pieces = [piece[0].isalnum() for piece in self.pieces]
        self._model = Unigram(self.scored_pieces, UNKNOWN, False)
        self.encode_unit = lru_cache(maxsize=200_000)(self._split_into_pieces)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[Token]:
        return [token for unit in split_units(text) for token in self.encode_unit(unit)]

    def encode_linked(self, text: str, links: Mapping[range, int]) -> list[Token]:
        """Encode `text`, with a link on the tokens of each range of whole words."""
        tokens = self.encode(text)
        for offsets, link in links.items():
            # Counted from the end, since a word changes how the mark before it is cut.
            first = max(0, len(tokens) - len(self.encode(text[offsets.start :])))
            term = slice(first, first + len(self.encode(text[offsets.start : offsets.stop])))
            tokens[term] = [token._replace(link=link) for token in tokens[term]]
        return tokens

    def decode(self, tokens: Sequence[Token]) -> str:
        plain = self.pieces
        return join_pieces([self.spell(t) if t.case else plain[t.piece] for t in tokens])

    def spell(self, token: Token) -> str:
        """A token's piece in its case, with its space mark and joiner."""
        piece = self.pieces[token.piece]
        if token.case == Case.TITLE:
            return _titled(piece)
        return piece.upper() if token.case else piece

    def continues_word(self, piece: int) -> bool:
        return self.continuing_pieces[piece]

    def _split_into_pieces(self, unit: str) -> tuple[Token, ...]:
        tokens, start = [], 0
        for piece in self._model.tokenize(lower(unit)):
            end = start + len(piece.value)
            tokens.append(Token(piece.id, _case_of(unit[start:end])))
            start = end
        return tuple(tokens)


def join_pieces(spelt_pieces: Sequence[str]) -> str:
    text = "".join(spelt_pieces).replace(JOINER + SPACE, "").replace(JOINER, "")
    return " ".join(text.replace(SPACE, " ").split())


@lru_cache(maxsize=50_000)
def _titled(piece: str) -> str:
    return re.sub(_LETTER, lambda match: match[0].upper(), piece, count=1)


def _case_of(written: str) -> Case:
    letters = [character for character in written if character.isalpha()]
    if not letters or not letters[0].isupper():
        return Case.LOWER
    return Case.UPPER if len(letters) > 1 and written.isupper() else Case.TITLE
