"""From a canvas's tokens to the text that a user reads."""

from collections.abc import Sequence
from itertools import groupby

from twinserve_models.kermit.draft import Written
from twinserve_models.kermit.phrases import Phrase
from twinserve_models.kermit.protection import ProtectedSentence
from twinserve_models.kermit.vocabulary import PLACEHOLDER_PIECES, SPACE, Vocabulary, join_pieces

# A phrase travels as one private-use character, so that no change of case or spacing touches it.
_FIRST_PHRASE = 0x100000


def render(
    vocabulary: Vocabulary,
    written: Written,
    phrases: Sequence[Phrase],
    source: ProtectedSentence | None = None,
    is_finished: bool = True,
) -> str:
    pieces = []
    for phrase, group in groupby(written, key=lambda pair: pair[1]):
        tokens = [token for token, _ in group]
        if phrase is None or any(token.piece in PLACEHOLDER_PIECES for token in tokens):
            pieces += [vocabulary.spell(token) for token in tokens]
        else:
            pieces.append(SPACE + chr(_FIRST_PHRASE + phrase))
    text = join_pieces(pieces)
    given = {chr(_FIRST_PHRASE + number): phrase.text for number, phrase in enumerate(phrases)}
    if source is None:
        return text.translate(str.maketrans(given))
    text = _end_like(source.text, text) if is_finished else text
    return source.restore(text.upper() if source.is_shouted else text, given)


def _end_like(source: str, text: str) -> str:
    """A full stop is neither added nor lost: layout is the source's to decide."""
    mark = source[-1:]
    if mark in (".", "!", "?", ":"):
        return text if text.endswith((*'.!?:"', "…")) else text.rstrip(",; ") + mark
    if mark in (",", ";"):
        return text.rstrip(".,; ") + mark
    return text if mark in "\"')" else text.rstrip(". ") or text
