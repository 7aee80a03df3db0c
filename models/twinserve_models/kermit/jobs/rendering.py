"""From a canvas's tokens to text."""

import re
from collections.abc import Sequence

from twinserve_models.kermit.decoding.draft import Written
from twinserve_models.kermit.jobs.phrases import Phrase
from twinserve_models.kermit.network.vocabulary import (
    PLACEHOLDER_PIECES,
    SPACE,
    Vocabulary,
    join_pieces,
)
from twinserve_models.translation.sentences.punctuation import (
    without_doubled_marks,
)
from twinserve_models.translation.sentences.spelling import WORD

# A phrase travels as one private-use character, so that no change of case or spacing touches it.
_FIRST_PHRASE = 0x100000


def spell(
    vocabulary: Vocabulary, written: Written, phrases: Sequence[Phrase], may_repeat: bool = True
) -> str:
    """Unless words `may_repeat`, the network's copies of phrases are left out."""
    pieces, previous, plain = [], None, vocabulary.pieces
    for token, phrase in written:
        if phrase is None or (
            len(phrases[phrase].tokens) == 1 and token.piece in PLACEHOLDER_PIECES
        ):
            pieces.append(vocabulary.spell(token) if token.case else plain[token.piece])
        elif phrase != previous:
            pieces.append(SPACE + chr(_FIRST_PHRASE + phrase))
        previous = phrase
    text = join_pieces(pieces)
    return text if may_repeat else _without_copies(text, phrases)


def with_phrases(text: str, phrases: Sequence[Phrase]) -> str:
    """For a sentence that has no source."""
    given = by_mark(phrases)
    return without_doubled_marks(text, given).translate(str.maketrans(given))


def by_mark(phrases: Sequence[Phrase]) -> dict[str, str]:
    return {chr(_FIRST_PHRASE + number): phrase.text for number, phrase in enumerate(phrases)}


def _without_copies(text: str, phrases: Sequence[Phrase]) -> str:
    """Decoding bars a word that is one piece, but cannot see one of several pieces coming."""
    words = {word for phrase in phrases for word in WORD.findall(phrase.text) if len(word) > 3}
    if not words:
        return text
    copies = re.compile(rf"(?:^| )(?:{'|'.join(words)})(?=[ .,;:!?]|$)", re.IGNORECASE)
    return copies.sub("", text).lstrip()
