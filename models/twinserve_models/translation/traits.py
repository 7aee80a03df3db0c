"""What a network needs hidden, and which controls it has."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.sentences.pairs import Likeness

# A request's options, and values of its `decoding`, that only some networks can follow.
Control = Literal["known", "partial", "trace", "interface", "serial", "sample"]


@dataclass(frozen=True)
class Traits:
    """The defaults suit a network that reads any text as it is written."""

    controls: Set[Control] = frozenset()
    addresses_in: Set[str] = frozenset()  # the languages in which it follows `formality`
    hides_figures: bool = False  # otherwise only on a second try
    places_terms: bool = False  # otherwise a mark stands for each glossary term
    # It reads straight quotes and ordinary case, and the source decides its quotes and final mark.
    reads_plain_spelling: bool = False
    rules: Set[str] = frozenset()  # the names of those in `rules/` that it gains from
    lexicon: Lexicon | None = None  # its training words, by which names and new words are hidden
    likeness: Likeness | None = None  # without it, paired tags travel as marks
