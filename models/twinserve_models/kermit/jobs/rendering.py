"""From a canvas's tokens to the text that a user reads."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from twinserve_models.kermit.decoding.draft import Written
from twinserve_models.kermit.jobs.phrases import Phrase
from twinserve_models.kermit.network.vocabulary import (
    PLACEHOLDER_PIECES,
    SPACE,
    Vocabulary,
    join_pieces,
)
from twinserve_models.kermit.text.protection import ProtectedSentence
from twinserve_models.kermit.text.spelling import WORD

# A phrase travels as one private-use character, so that no change of case or spacing touches it.
_FIRST_PHRASE = 0x100000
_PHRASE_AND_MARK = re.compile(f"([{chr(_FIRST_PHRASE)}-\U0010fffd]) ?([.,;:!?])")


def render(
    vocabulary: Vocabulary,
    written: Written,
    phrases: Sequence[Phrase],
    source: ProtectedSentence | None = None,
    is_finished: bool = True,
    may_repeat: bool = True,
) -> str:
    """Unless the phrases' words `may_repeat`, the network's own copies of them are left out."""
    pieces = []
    for phrase, group in groupby(written, key=lambda pair: pair[1]):
        tokens = [token for token, _ in group]
        if phrase is None or (len(tokens) == 1 and tokens[0].piece in PLACEHOLDER_PIECES):
            pieces += [vocabulary.spell(token) for token in tokens]
        else:
            pieces.append(SPACE + chr(_FIRST_PHRASE + phrase))
    text = join_pieces(pieces)
    text = text if may_repeat else _without_copies(text, phrases)
    given = {chr(_FIRST_PHRASE + number): phrase.text for number, phrase in enumerate(phrases)}
    if source is None:
        return _without_doubled_marks(text, given).translate(str.maketrans(given))
    text = _without_doubled_marks(_end_like(source.text, text) if is_finished else text, given)
    return source.restore(text.upper() if source.is_shouted else text, given)


def _without_copies(text: str, phrases: Sequence[Phrase]) -> str:
    """Decoding bars a word that is one piece, but cannot see one of several pieces coming."""
    words = {word for phrase in phrases for word in WORD.findall(phrase.text) if len(word) > 3}
    copies = re.compile(rf"(?:^| )(?:{'|'.join(words)})(?=[ .,;:!?]|$)", re.IGNORECASE)
    return copies.sub("", text).lstrip() if words else text


def _without_doubled_marks(text: str, given: Mapping[str, str]) -> str:
    """A phrase that brings its own punctuation needs no more of the same, nor a full stop."""

    def keep(match: re.Match[str]) -> str:
        phrase, mark = match.groups()
        is_doubled = given[phrase].endswith((".", "!", "?") if mark == "." else mark)
        return phrase if is_doubled else match[0]

    return _PHRASE_AND_MARK.sub(keep, text)


def _end_like(source: str, text: str) -> str:
    """A full stop is neither added nor lost: layout is the source's to decide."""
    mark = source[-1:]
    if mark in (".", "!", "?", ":"):
        return text if text.endswith((*'.!?:"', "…")) else text.rstrip(",; ") + mark
    if mark in (",", ";"):
        return text.rstrip(".,; ") + mark
    return text if mark in "\"')" else text.rstrip(". ") or text
