"""Reading a lexicon off the corpora."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from twinserve_models.data.corpus import Corpus, languages_of
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.sentences.spelling import WORD, plain_spelling

_LEXICON_WORDS = 100_000  # of each language
_COUNTED_ROWS = 20_000  # at a time
_CAPITALISED_RUN = regex.compile(r"\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+\b")
# A name comes this often in every language, and at least this share of where it is commonest.
_NAME_COUNT, _NAME_SHARE = 2, 0.5


def read_lexicon(corpora: Sequence[Corpus]) -> Lexicon:
    # Runs between spaces are counted first, so that each distinct one is spelt and cut only once.
    runs = {language: Counter[str]() for language in languages_of(corpora)}
    pairs = {language: Counter[str]() for language in runs}
    for language, text in _columns(corpora):
        runs[language].update(text.split())
        for words in map(str.split, _CAPITALISED_RUN.findall(text)):
            pairs[language].update(map(" ".join, pairwise(words)))
    lexicon = Lexicon({language: _commonest_words(counted) for language, counted in runs.items()})
    left = _left_by_translators([pairs[tag] for tag in lexicon.well_covered])
    # Two ordinary words are left as a song's title, and translated as a greeting: Good Morning.
    lexicon.name_pairs = {pair for pair in left if any(map(lexicon.is_name, pair.split()))}
    return lexicon


def merge_lexicons(old: Lexicon, new: Lexicon) -> Lexicon:
    """The larger count, not the sum: both may have been read off the same corpora."""
    counts = new.counts | {
        language: words | new.counts.get(language, words) for language, words in old.counts.items()
    }
    merged = Lexicon(counts)
    merged.name_pairs = old.name_pairs | new.name_pairs
    return merged


def _columns(corpora: Sequence[Corpus]) -> Iterator[tuple[str, str]]:
    """A language and many of its cells, a line each."""
    for rows in (corpus.rows for corpus in corpora):
        for start in range(0, len(rows), _COUNTED_ROWS):
            cells = map(rows.cells, range(start, min(len(rows), start + _COUNTED_ROWS)))
            yield from zip(rows.languages, map("\n".join, zip(*cells, strict=True)), strict=True)


def _commonest_words(runs: Counter[str]) -> dict[str, int]:
    words = Counter[str]()
    for run, count in runs.items():
        for word in WORD.findall(plain_spelling(run)):
            words[word] += count
    return dict(words.most_common(_LEXICON_WORDS))


def _left_by_translators(by_language: Sequence[Counter[str]]) -> set[str]:
    """The corpus is parallel, so each language has such a pair about as often."""
    if len(by_language) < 2:
        return set()
    counts = {pair: [pairs[pair] for pairs in by_language] for pair in by_language[0]}
    return {
        pair
        for pair, each in counts.items()
        if min(each) >= max(_NAME_COUNT, _NAME_SHARE * max(each))
    }
