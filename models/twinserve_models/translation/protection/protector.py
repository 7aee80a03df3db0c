"""Hiding from a network what it must only carry over."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from twinserve_models.files.inline.parts import splice
from twinserve_models.translation.protection.figures import find_figures
from twinserve_models.translation.protection.glossary import Term
from twinserve_models.translation.protection.placeholders import STAND_IN, Hidden, ProtectedSentence
from twinserve_models.translation.protection.words import PLAIN, Treatment, WordRules
from twinserve_models.translation.sentences.punctuation import peel, with_double_quotes
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS_PER_KIND,
    SPACED,
    Kind,
    placeholder,
    plain_spelling,
)
from twinserve_models.translation.sentences.splitting import Sentence
from twinserve_models.translation.traits import Traits

# A word with all that belongs to it (v1.2, O'Brien), or any other character.
_CHUNK = re.compile(
    rf"(?:O['’](?=[A-Z]))?(?:{SPACED}++|[\u0300-\u036f]|(?<=\d)[.,:/](?=\d))+|\S",
)
_DIGIT = re.compile(r"\d")
_JOINS: Mapping[Kind, tuple[str, ...]] = {
    Kind.NAME: ("", " ", "-"),
    Kind.NUMBER: ("", "-", "–"),
    Kind.MARKUP: ("", " "),
}


class Protector:
    """Of the sentences of one language."""

    def __init__(self, traits: Traits, spells: Callable[[str], bool], language: str) -> None:
        self._traits, self._spells, self._language = traits, spells, language
        self._words = traits.lexicon and WordRules(traits.lexicon, spells, language)

    def protect(
        self,
        sentence: Sentence,
        terms: Sequence[Term] = (),
        hides_figures: bool = False,
        strictly_for: str | None = None,
        lost: Sequence[Hidden] = (),
    ) -> ProtectedSentence:
        """A second try is `strictly_for` a target, and also hides the words that the first `lost`.

        Then even the names and figures that the network should know to copy are hidden.
        """
        text, traits = sentence.text, self._traits
        spans = [
            Hidden(s.start, s.end, text[s.start : s.end], s.kind, is_positional=s.code.is_ordered)
            for s in sentence.verbatim
        ]
        given = [Hidden(t.offsets.start, t.offsets.stop, t.translation, Kind.NAME) for t in terms]
        spans += [*lost] if traits.places_terms else [*lost, *given]
        rest = _blanked(text, [*spans, *given] if traits.places_terms else spans)
        has_no_case = self._words is not None and (rest.islower() or _is_shouted(rest))
        source = ProtectedSentence("", self._language, {})
        source.is_shouted = has_no_case and rest.isupper()
        if _DIGIT.search(rest):
            hides_figures |= traits.hides_figures or strictly_for is not None
            figures = [*self._figures(text, rest, hides_figures)]
            spans, rest = spans + figures, _blanked(rest, figures)
        chunks = list(_CHUNK.finditer(rest))
        for chunk, how in zip(chunks, self._treat(chunks, has_no_case), strict=True):
            if how == PLAIN:
                continue
            if (kind := Kind.NAME if strictly_for in how.kept_in else how.kind) is not None:
                start, end = chunk.start(), chunk.end() - how.ending
                spans.append(Hidden(start, end, how.base or text[start:end], kind))
            elif how.kept_in and not has_no_case:
                source.names[chunk[0]] = how.kept_in
            if how.is_rare:
                source.rare_words.append(chunk[0])
        shown, source.hidden, source.overflows = _hide(text, spans)
        if traits.reads_plain_spelling:
            before, shown, after = peel(with_double_quotes(plain_spelling(shown)))
            source.around = before, after
        source.text = self.ordinary_case(shown, has_no_case)
        return source

    def ordinary_case(self, text: str, recase: bool) -> str:
        return self._words.ordinary_case(text, recase) if self._words else text

    def _figures(self, text: str, rest: str, hides_all: bool) -> Iterator[Hidden]:
        lexicon = self._traits.lexicon
        is_name = lexicon.is_name if lexicon else str.istitle
        for start, end, is_amount, ending in find_figures(text, rest, self._language, is_name):
            if hides_all or not self._spells(text[start:end]):
                figure = re.sub(r"\D", "", text[start:end]) if ending else text[start:end]
                yield Hidden(start, end, figure, Kind.NUMBER, is_amount, ending=ending)

    def _treat(self, chunks: Sequence[re.Match[str]], has_no_case: bool) -> list[Treatment]:
        words = [chunk[0] for chunk in chunks]
        if self._words:
            return self._words.treat(words, has_no_case)
        return [
            PLAIN
            if self._spells(word) and not STAND_IN.match(word)
            else Treatment(Kind.NAME if word[0].isalnum() else Kind.MARKUP)
            for word in words
        ]


def _is_shouted(text: str) -> bool:
    return text.isupper() and sum(map(str.isalpha, text)) > 3


def _blanked(text: str, spans: Sequence[Hidden]) -> str:
    return splice(text, [(s.start, s.end, " " * (s.end - s.start)) for s in spans])


def _join_neighbours(text: str, spans: Sequence[Hidden]) -> list[Hidden]:
    """A first and a last name, or a run of tags, need only one placeholder."""
    joined: list[Hidden] = []
    for span in sorted(spans, key=lambda span: span.start):
        last = joined[-1] if joined else None
        between = text[last.end : span.start] if last else ""
        if last and last.kind == span.kind and between in _JOINS[span.kind] and not last.ending:
            last.end, last.text = span.end, last.text + between + span.text
            last.ending = span.ending
            last.is_amount &= span.is_amount
            last.is_positional |= span.is_positional
        else:
            joined.append(span)
    return joined


def _hide(text: str, spans: Sequence[Hidden]) -> tuple[str, dict[str, Hidden], bool]:
    """The text with placeholders, what each hides, and whether they were too few."""
    used: Counter[Kind] = Counter()
    hidden, edits = {}, []
    for span in _join_neighbours(text, spans):
        mark = placeholder(span.kind, used[span.kind] % PLACEHOLDERS_PER_KIND)
        used[span.kind] += 1
        hidden[mark] = span
        if span.kind == Kind.MARKUP:
            before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
            span.space_before, span.space_after = before.isspace(), after.isspace()
            mark = f" {mark} " if after.isalnum() else f" {mark}"
        edits.append((span.start, span.end, mark + span.ending))
    overflows = max(used.values(), default=0) > PLACEHOLDERS_PER_KIND
    return " ".join(splice(text, edits).split()), hidden, overflows
