"""Hiding from the network what it must only carry over."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import groupby, pairwise

from twinserve_models.translation.protection.figure_roles import hide_figures
from twinserve_models.translation.protection.figures import FIGURE
from twinserve_models.translation.protection.full_forms import spelt_out
from twinserve_models.translation.protection.glossary import Term
from twinserve_models.translation.protection.lexicon import LEARNT_COUNT, Lexicon
from twinserve_models.translation.protection.placeholders import STAND_IN, Hidden, ProtectedSentence
from twinserve_models.translation.protection.times import CLOCK, WITH_H
from twinserve_models.translation.protection.verbatim import Verbatim, blank_out
from twinserve_models.translation.protection.words import PLAIN, Place, Treatment, WordRules
from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.rules.ages import AGE_DIGITS
from twinserve_models.translation.rules.countries import Countries
from twinserve_models.translation.rules.day_ranges import find_day_ranges
from twinserve_models.translation.sentences.punctuation import peel, with_double_quotes
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS_PER_KIND,
    WORD,
    Kind,
    lower,
    placeholder,
    plain_spelling,
)
from twinserve_models.translation.sentences.splitting import Sentence
from twinserve_models.translation.traits import Traits

# A figure, a word with all that belongs to it (v1.2, O'Brien), or a mark.
_CHUNK = re.compile(
    rf"""(?=[-−+±\d$€£¥¢₹₩₽])
      (?P<figure> {CLOCK.pattern} | {WITH_H.pattern} | {AGE_DIGITS.pattern} | {FIGURE.pattern} )
    | (?: O['’](?=[A-Z]) )? [\w\u0300-\u036f]+ (?: (?<=\d) [.,:/] (?=\d) \w+ )*
    | \S""",
    re.VERBOSE,
)
_TITLE = re.compile("Mrs?|Ms|Dr|Prof|Sir|Herrn?|Frau|Mme|Mlle|pan[auí]?")
# After these, even May or Day is a name, unless it is an office.
_BEFORE_SURNAME = ("Mr", "Mrs", "Ms", "Dr", "Prof")
_NO_SURNAME = re.compile(
    r"And|Or|Ambassador|Chair\w*|Chancellor|Commissioner|Deputy|Director|Mayor|Minister|President"
    "|Prime|Secretary|Speaker|Vice"
)
_ARTICLE = re.compile(r"[Dd]ie|[Dd]e[mnr]|\w{0,4}[Ee]ine?[mnr]?")  # with one, a Frau is a woman
_OPENERS = frozenset('.:!?"“„«([–—')
_CAPITALS = re.compile(r"[A-ZÀ-Ž]{2}")
_JOINS: Mapping[Kind, tuple[str, ...]] = {
    Kind.NAME: ("", " ", "-"),
    Kind.NUMBER: ("", "-", "–"),
    Kind.MARKUP: ("", " "),
}


class Protector:
    def __init__(self, traits: Traits, spells: Callable[[str], bool], language: str) -> None:
        self._traits, self._spells, self._language = traits, spells, language
        if lexicon := traits.lexicon:
            self._lexicon = lexicon
            self._rules = WordRules(lexicon, spells, language)
            self._countries = Countries(lexicon, language)

    def protect(
        self,
        sentence: Sentence,
        terms: Sequence[Term] = (),
        strictly_for: str | None = None,
        request: TranslationRequest | None = None,
    ) -> ProtectedSentence:
        """`strictly_for` a target, even what the network should know to copy is hidden."""
        if not self._traits.lexicon:
            keeps = request is not None and request.numbers == "keep"
            hides_figures = self._traits.hides_figures or keeps or strictly_for is not None
            return self._as_written(sentence, terms, hides_figures)
        # A user's words name countries and days themselves, so a placeholder would double them.
        with_named = request is not None and not (request.partial or request.known)
        exempt: Sequence[range] = [term.offsets for term in terms]
        sentence, exempt = spelt_out(sentence, exempt, self._language, self._lexicon, with_named)
        text = sentence.text
        words_only = blank_out(text, sentence.verbatim)
        is_shouted = words_only.isupper() and sum(map(str.isalpha, words_only)) > 3
        has_no_case = is_shouted or words_only.islower()
        chunks = list(_CHUNK.finditer(words_only))
        spans = _verbatim(sentence)
        figures = hide_figures(text, chunks, self._language, self._lexicon)
        rare_words, names, countries = [], {}, []
        for span in self._named(words_only) if with_named else ():
            place = range(span.start, span.end)
            if any(place.start in offsets or offsets.start in place for offsets in exempt):
                continue
            if span.country and self._countries.is_learnt(span.country) and not strictly_for:
                countries.append(span.country)
            else:
                spans.append(span)
                exempt = [*exempt, place]
        for number, treatment in enumerate(self._treat(chunks, has_no_case)):
            if treatment == PLAIN:
                continue
            chunk = chunks[number]
            if any(chunk.start() in offsets for offsets in exempt):
                continue
            kind = Kind.NAME if strictly_for in treatment.kept_in else treatment.kind
            if kind == Kind.NUMBER:
                spans.append(figures[number])
            elif kind is not None:
                start, end = chunk.start(), chunk.end() - treatment.ending
                spans.append(Hidden(start, end, treatment.base or text[start:end], kind))
            elif treatment.kept_in and not has_no_case:
                names[chunk[0]] = treatment.kept_in
            if treatment.is_rare:
                rare_words.append(chunk[0])
        shown, hidden, overflows = _hide(text, spans)
        before, shown, after = peel(with_double_quotes(plain_spelling(shown)))
        shown = self.ordinary_case(shown, has_no_case)
        around = before, after
        return ProtectedSentence(
            shown,
            self._language,
            hidden,
            around,
            is_shouted,
            overflows,
            rare_words,
            names,
            countries,
        )

    def _as_written(
        self, sentence: Sentence, terms: Sequence[Term], hides_figures: bool
    ) -> ProtectedSentence:
        text, spans = sentence.text, _verbatim(sentence)
        spans += [Hidden(t.offsets.start, t.offsets.stop, t.translation, Kind.NAME) for t in terms]
        taken = sorted(Verbatim(span.start, span.end, span.kind) for span in spans)
        chunks = list(_CHUNK.finditer(blank_out(text, taken)))
        figures = hide_figures(text, chunks, self._language, Lexicon({}))
        for number, chunk in enumerate(chunks):
            is_spelt = self._spells(chunk[0]) and not STAND_IN.match(chunk[0])
            if number in figures and (hides_figures or not is_spelt):
                spans.append(figures[number])
            elif not is_spelt:
                kind = Kind.NAME if chunk[0][0].isalnum() else Kind.MARKUP
                spans.append(Hidden(*chunk.span(), chunk[0], kind))
        shown, hidden, overflows = _hide(text, spans)
        return ProtectedSentence(shown, self._language, hidden, overflows=overflows)

    def ordinary_case(self, text: str, recase: bool) -> str:
        """Give words in capitals their usual case, but for US and IT; with `recase`, all words."""
        counts = self._lexicon.counts[self._language]

        def usual(match: re.Match[str]) -> str:
            word = match[0]
            if not (recase or (word.isupper() and len(word) > 1 and counts[word] < LEARNT_COUNT)):
                return word
            is_clitic = text[match.start() - 1 : match.start()] == "'" and len(word) < 3
            return lower(word) if is_clitic else self._lexicon.usual_case(self._language, word)

        if recase or _CAPITALS.search(text):
            text = WORD.sub(usual, text)
        return text[:1].upper() + text[1:]

    def _named(self, text: str) -> Iterator[Hidden]:
        yield from find_day_ranges(text, self._language)
        for place, code in self._countries.find(text):
            name = text[place.start : place.stop]
            yield Hidden(place.start, place.stop, name, Kind.NAME, country=code)

    def _treat(self, chunks: Sequence[re.Match[str]], has_no_case: bool) -> list[Treatment]:
        words = [chunk[0] for chunk in chunks]
        is_heading = not any(len(word) > 3 and word.islower() for word in words)
        places, treatments = [], []
        for number, word in enumerate(words):
            if has_no_case:
                place = Place.NO_CASE
            elif word.islower():
                place = Place.INSIDE
            elif _follows_title(words, number):
                place = Place.AFTER_A_TITLE
            elif is_heading or number == 0 or words[number - 1] in _OPENERS:
                place = Place.OPENING
            else:
                place = Place.INSIDE
            is_figure = chunks[number]["figure"]
            treatment = Treatment(Kind.NUMBER) if is_figure else self._rules.treat(word, place)
            if place is Place.AFTER_A_TITLE and treatment == PLAIN and _is_surname(words, number):
                treatment = Treatment(Kind.NAME)
            places.append(place)
            treatments.append(treatment)
        names = [(n, t) for n, t in enumerate(treatments) if t.kind == Kind.NAME or t.is_name]
        for number, name in () if has_no_case else names:
            for other in _capitalised_neighbours(words, number):
                if treatments[other].kind is None:
                    treatments[other] = self._rules.treat_beside(name, words[other], places[other])
        for run in _runs_of_pairs(words, self._lexicon.name_pairs):
            # A name that is safe already stays in sight, where Czech can decline it.
            if not all(treatments[number].kind or treatments[number].kept_in for number in run):
                for number in run:
                    treatments[number] = Treatment(Kind.NAME, treatments[number].is_rare)
        return treatments


def _verbatim(sentence: Sentence) -> list[Hidden]:
    spans = ((span, sentence.text[span.start : span.end]) for span in sentence.verbatim)
    return [
        Hidden(span.start, span.end, text, span.kind, is_positional=span.is_ordered)
        for span, text in spans
    ]


def _capitalised_neighbours(words: Sequence[str], number: int) -> Iterator[int]:
    for step in (-1, 1) if words[number].istitle() else ():
        other = number + step * (1 + (words[number + step : number + step + 1] == ["-"]))
        if 0 <= other < len(words) and words[other].istitle():
            yield other


def _runs_of_pairs(words: Sequence[str], pairs: Set[str]) -> Iterator[range]:
    """Where each word makes one of `pairs` with the next: New York Stock Exchange."""
    start = 0
    for is_pair, group in groupby(" ".join(pair) in pairs for pair in pairwise(words)):
        end = start + len(list(group))
        if is_pair:
            yield range(start, end + 1)
        start = end


def _follows_title(words: Sequence[str], number: int) -> bool:
    title = number - 1 - (words[number - 1] == ".")
    if (
        title < 0
        or not _TITLE.fullmatch(words[title])
        or (title < number - 1 and len(words[title]) > 4)
    ):
        return False
    return title == 0 or words[title] != "Frau" or not _ARTICLE.fullmatch(words[title - 1])


def _is_surname(words: Sequence[str], number: int) -> bool:
    word, title = words[number], words[number - 1 - (words[number - 1] == ".")]
    return title in _BEFORE_SURNAME and word.istitle() and not _NO_SURNAME.fullmatch(word)


def _join_neighbours(text: str, spans: Sequence[Hidden]) -> list[Hidden]:
    """A first and a last name, or a run of tags, need only one placeholder."""
    joined: list[Hidden] = []
    for span in sorted(spans, key=lambda span: span.start):
        last = joined[-1] if joined else None
        between = text[last.end : span.start] if last else ""
        is_alike = last and last.kind == span.kind and not last.is_named_by_rule
        if last and is_alike and not span.is_named_by_rule and between in _JOINS[span.kind]:
            last.end, last.text = span.end, last.text + between + span.text
            last.is_amount &= span.is_amount
            last.is_positional |= span.is_positional
            last.unit, last.month, last.scale = span.unit, span.month, span.scale
        else:
            joined.append(span)
    return joined


def _hide(text: str, spans: Sequence[Hidden]) -> tuple[str, dict[str, Hidden], bool]:
    """The text with placeholders, what each hides, and whether they were too few."""
    used: Counter[Kind] = Counter()
    hidden, parts, position = {}, [], 0
    for span in _join_neighbours(text, spans):
        mark = placeholder(span.kind, used[span.kind] % PLACEHOLDERS_PER_KIND)
        used[span.kind] += 1
        hidden[mark] = span
        if span.kind == Kind.MARKUP:
            before, after = text[span.start - 1 : span.start], text[span.end : span.end + 1]
            span.space_before, span.space_after = before.isspace(), after.isspace()
            mark = f" {mark} " if after.isalnum() else f" {mark}"
        parts += [text[position : span.start], mark]
        position = span.end
    overflows = max(used.values(), default=0) > PLACEHOLDERS_PER_KIND
    return " ".join(("".join(parts) + text[position:]).split()), hidden, overflows
