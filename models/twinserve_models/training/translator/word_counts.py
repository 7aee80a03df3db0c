"""Reading a lexicon off the corpora."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex

from twinserve_models.data.corpus import Corpus, Rows, languages_of
from twinserve_models.training.translator.processes import side_by_side
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.sentences.spelling import WORD, plain_spelling

_LEXICON_WORDS = 100_000  # of each language
_COUNTED_ROWS = 20_000  # at a time
_CAPITALISED_RUN = regex.compile(r"\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+\b")
# A name comes this often in every language, and at least this share of where it is commonest.
_NAME_COUNT, _NAME_SHARE = 2, 0.5


def read_lexicon(corpora: Sequence[Corpus]) -> Lexicon:
    runs = {language: Counter[str]() for language in languages_of(corpora)}
    pairs = {language: Counter[str]() for language in runs}
    for counted in side_by_side(_count, [corpus.rows for corpus in corpora]):
        for language, (own_runs, own_pairs) in counted.items():
            runs[language].update(own_runs)
            pairs[language].update(own_pairs)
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


def _count(rows: Rows) -> dict[str, tuple[Counter[str], Counter[str]]]:
    """By language, the runs between spaces, and the pairs of words with capitals.

    Runs are counted before words, so that each distinct one is spelt and cut only once.
    """
    counted = {language: (Counter[str](), Counter[str]()) for language in rows.languages}
    for start in range(0, len(rows), _COUNTED_ROWS):
        cells = map(rows.cells, range(start, min(len(rows), start + _COUNTED_ROWS)))
        columns = map("\n".join, zip(*cells, strict=True))
        for (runs, pairs), text in zip(counted.values(), columns, strict=True):
            runs.update(text.split())
            for words in map(str.split, _CAPITALISED_RUN.findall(text)):
                pairs.update(map(" ".join, pairwise(words)))
    return counted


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
