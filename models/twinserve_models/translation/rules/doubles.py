"""Taking out what the network wrote twice in a row, since it cannot take an insertion back."""

import re
from itertools import pairwise, starmap
from operator import eq, itemgetter

from twinserve_models.translation.languages.language import language
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.pairs import Likeness, same_words
from twinserve_models.translation.sentences.spelling import WORD, words_of
from twinserve_models.translation.traits import Traits

_WORD = rf"{WORD.pattern}(?:'{WORD.pattern})?"
# A single word may end one clause and open the next, so only a phrase counts across a mark.
_DOUBLE = re.compile(
    rf"""(?<![\w'-]) (?: ({_WORD}(?:[ ]{_WORD}){{1,5}}) (?:[,:]?[ ](?i:\1))+
    | (?P<opens>^)? ({_WORD}) (?:[ ] (?(opens)(?i:\3)|\3) )+ ) (?![\w'-])""",
    re.VERBOSE,
)
_EXTRA_COMMAS = re.compile(r"([,;:])(?: ?,)+")
_STEM = slice(4)


def without_doubles(source: ProtectedSentence, output: str, target: str, traits: Traits) -> str:
    """`on Thursday on Thursday` once, unless the source says it twice too."""
    by_grammar = language(target).doubled_words

    def once(match: re.Match[str]) -> str:
        phrase, _, word = match.groups()
        if _DOUBLE.search(" ".join(source.words)):
            return match[0]
        if word:  # even one that the source has in two places
            return match[0] if by_grammar is None or word.lower() in by_grammar else word
        longest = max(words_of(match[0]), key=len)
        return match[0] if _says_twice(source, longest, traits.likeness or same_words) else phrase

    if "," in output and not _EXTRA_COMMAS.search(source.text):
        output = _EXTRA_COMMAS.sub(itemgetter(1), output)
    # Far quicker than the search, which most outputs then do not need.
    words = words_of(output)
    pairs = list(pairwise(words)) if len(set(words)) < len(words) else []
    has_double = any(starmap(eq, pairs)) or len(set(pairs)) < len(pairs)
    return _DOUBLE.sub(once, output) if source.words and has_double else output


def _says_twice(source: ProtectedSentence, word: str, likeness: Likeness) -> bool:
    stems = [each[_STEM] for each in source.words]
    origin = stems[int(likeness([word], source.words).argmax())]
    return stems.count(origin) > 1
