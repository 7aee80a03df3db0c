"""Finding a glossary's terms in a sentence, in any letter case and in their inflected forms."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.sentences.spelling import SPACED, lower, plain_spelling

_UNIT = re.compile(rf"(?:{SPACED}++|[\u0300-\u036f])+|\S")


class Term(NamedTuple):
    """A term where a sentence has it."""

    offsets: range
    term: str  # as the glossary spells it
    translation: str
    is_inflected: bool


@dataclass
class _Node:
    """Of a trie over words, so that the number of terms costs a search nothing."""

    following: dict[str, "_Node"] = field(default_factory=dict)
    entries: dict[str, tuple[str, str]] = field(default_factory=dict)  # by target language

    def add(self, term: str, translations: Mapping[str, str]) -> None:
        node = self
        for unit in _UNIT.findall(lower(plain_spelling(term))):
            node = node.following.setdefault(unit, _Node())
        node.entries |= {target: (term, given) for target, given in translations.items()}


class Termbase:
    """Terms, indexed once for any number of texts. A row holds one term in several languages."""

    def __init__(self, rows: Iterable[Mapping[str, str]] = ()) -> None:
        self._roots: dict[str | None, _Node] = {}  # by source language; None stands for any
        for row in rows:
            filled = {language: term.strip() for language, term in row.items() if term.strip()}
            for language, term in filled.items():
                self._roots.setdefault(language, _Node()).add(term, filled)

    @staticmethod
    def of_request(glossary: Mapping[str, Mapping[str, str]]) -> "Termbase":
        """From terms by target language. The texts of a list share one index."""
        return Termbase._indexed(tuple((t, tuple(terms.items())) for t, terms in glossary.items()))

    @staticmethod
    @lru_cache(maxsize=8)
    def _indexed(glossary: Sequence[tuple[str, Sequence[tuple[str, str]]]]) -> "Termbase":
        termbase = Termbase()
        root = termbase._roots[None] = _Node()
        for target, terms in glossary:
            for term, given in terms:
                root.add(term, {target: given})
        return termbase

    def root(self, source: str) -> _Node:
        return self._roots.get(source) or self._roots.get(None) or _Node()


def find_terms(text: str, source: str, termbases: Sequence[Termbase]) -> dict[str, list[Term]]:
    """By target, in order and apart. The longest term wins, and then the earlier termbase."""
    if not termbases:
        return {}
    units = list(_UNIT.finditer(text))
    words = [lower(plain_spelling(unit[0])) for unit in units]
    forms = [list(dict.fromkeys([word, *language_of(source).base_forms(word)])) for word in words]
    found: dict[str, list[Term]] = {}
    for first, unit in enumerate(units):
        matches = [
            (-last, rank, is_inflected, node)
            for rank, termbase in enumerate(termbases)
            for last, is_inflected, node in _walk(termbase.root(source), forms, first)
        ]
        for negated_last, _, is_inflected, node in sorted(matches, key=lambda match: match[:3]):
            offsets = range(unit.start(), units[-negated_last].end())
            for target, entry in node.entries.items():
                terms = found.setdefault(target, [])
                if not terms or terms[-1].offsets.stop <= offsets.start:
                    terms.append(Term(offsets, *entry, is_inflected))
    return found


def _walk(
    root: _Node, forms: Sequence[Sequence[str]], first: int
) -> Iterator[tuple[int, bool, _Node]]:
    """Each term that begins at word `first`: its last word, whether it is inflected, its node."""
    reached = [(root, False)]
    for last in range(first, len(forms)):
        reached = [
            (node.following[form], is_inflected or form != forms[last][0])
            for node, is_inflected in reached
            for form in forms[last]
            if form in node.following
        ]
        if not reached:
            return
        yield from ((last, is_inflected, node) for node, is_inflected in reached if node.entries)
