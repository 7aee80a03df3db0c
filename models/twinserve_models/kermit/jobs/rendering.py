"""From a canvas's tokens to the text that a user reads."""

import re
from collections.abc import Mapping, Sequence

from twinserve_models.kermit.decoding.draft import Written
from twinserve_models.kermit.jobs.phrases import Phrase
from twinserve_models.kermit.network.vocabulary import (
    PLACEHOLDER_PIECES,
    SPACE,
    Vocabulary,
    join_pieces,
)
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.pairs import Likeness
from twinserve_models.translation.sentences.punctuation import (
    PAIRED,
    ellipses_like,
    enclose,
    end_like,
    pair_like,
)
from twinserve_models.translation.sentences.spelling import WORD

# A phrase travels as one private-use character, so that no change of case or spacing touches it.
_FIRST_PHRASE = 0x100000
_PHRASE_AND_MARK = re.compile(f"([{chr(_FIRST_PHRASE)}-\U0010fffd]) ?([.,;:!?])")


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
    given = _by_mark(phrases)
    return _without_doubled_marks(text, given).translate(str.maketrans(given))


def punctuate(
    text: str,
    phrases: Sequence[Phrase],
    source: ProtectedSentence,
    language: str,
    likeness: Likeness,
) -> str:
    """Give a finished sentence the marks of its source."""
    if not any(PAIRED.search(phrase.text) for phrase in phrases):
        text = pair_like(source.text, text, language, likeness)
    text = ellipses_like(source.text, text)
    before, after = source.around
    return enclose(before, end_like(source.text, text, language), after, language)


def reveal(
    text: str, phrases: Sequence[Phrase], source: ProtectedSentence, localised_for: str | None
) -> str:
    given = _by_mark(phrases)
    text = _without_doubled_marks(text, given) if given else text
    return source.restore(text.upper() if source.is_shouted else text, given, localised_for)


def _by_mark(phrases: Sequence[Phrase]) -> dict[str, str]:
    return {chr(_FIRST_PHRASE + number): phrase.text for number, phrase in enumerate(phrases)}


def _without_copies(text: str, phrases: Sequence[Phrase]) -> str:
    """Decoding bars a word that is one piece, but cannot see one of several pieces coming."""
    words = {word for phrase in phrases for word in WORD.findall(phrase.text) if len(word) > 3}
    if not words:
        return text
    copies = re.compile(rf"(?:^| )(?:{'|'.join(words)})(?=[ .,;:!?]|$)", re.IGNORECASE)
    return copies.sub("", text).lstrip()


def _without_doubled_marks(text: str, given: Mapping[str, str]) -> str:
    """A phrase that brings its own punctuation needs no more of the same, nor a full stop."""

    def keep(match: re.Match[str]) -> str:
        phrase, mark = match.groups()
        is_doubled = given[phrase].endswith((".", "!", "?") if mark == "." else mark)
        return phrase if is_doubled else match[0]

    return _PHRASE_AND_MARK.sub(keep, text)
