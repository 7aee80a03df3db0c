"""Rewrites of training sentences that teach what real text needs and corpora hardly show.

Each takes a sentence in several languages, the source first, and changes all of them alike.
"""

import random
import re
from collections.abc import Sequence
from functools import cache

from twinserve_models.data.alignment import Aligner
from twinserve_models.translation.languages.language import language as language_of
from twinserve_models.translation.protection.figures import DIGITS
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.verbatim import find_verbatim
from twinserve_models.translation.sentences.spelling import (
    PLACEHOLDERS_PER_KIND,
    WORD,
    Kind,
    lower,
    placeholder,
)

Sentences = dict[str, str]
Figures = dict[str, str]  # by the placeholder that hides each
Matches = dict[str, re.Match[str]]

# Of the rows, for the names that serving hides and for the rest. Visible ones teach declension.
_HIDDEN_NAMES_SHARE, _OTHER_NAMES_SHARE = 0.8, 0.3
_MADE_UP_SHARE = _SPELT_COUNT_SHARE = 0.06
_NAME = f"[{placeholder(Kind.NAME, 0)}-{placeholder(Kind.NAME, PLACEHOLDERS_PER_KIND - 1)}]"
_NAME_RUN = re.compile(f"{_NAME}(?:[ -]{_NAME})+")


class Augmenter:
    def __init__(self, aligner: Aligner, lexicon: Lexicon) -> None:
        self._aligner = aligner
        self._lexicon = lexicon
        self._words = {
            language: sorted(word for word in counts if len(word) > 3) or sorted(counts)
            for language, counts in lexicon.counts.items()
        }

    def augment(
        self, sentences: Sentences, rng: random.Random, is_for_count: bool = False
    ) -> tuple[Sentences, Figures]:
        free = {
            kind: [placeholder(kind, i) for i in rng.sample(range(PLACEHOLDERS_PER_KIND), k=8)]
            for kind in Kind
        }
        sentences = _hide_verbatim(sentences, free)
        draw = rng.random()
        if draw < 0.015 and (term := self.pick_term(sentences, rng)):
            return {language: match[0] for language, match in term.items()}, {}
        if draw > 0.97 and (term := self.pick_term(sentences, rng)):
            sentences = _replace(sentences, term, free[Kind.NAME].pop())
        elif draw > 0.94 and (term := self.pick_term(sentences, rng)):
            opening = free[Kind.MARKUP].pop() if rng.random() < 0.7 else ""
            sentences = _replace(sentences, term, rf"{opening} \g<0> {free[Kind.MARKUP].pop()} ")
            sentences = {key: re.sub(r"\s+([.,])", r"\1", text) for key, text in sentences.items()}
        # Digits are rare in some corpora, so counts that are spelt out teach the placeholder too.
        if is_for_count or rng.random() < _SPELT_COUNT_SHARE:
            sentences = _with_count_in_digits(sentences)
        sentences, figures = _hide_numbers(sentences, free[Kind.NUMBER])
        sentences = self._vary_names(sentences, free[Kind.NAME], rng)
        if rng.random() < 0.06:
            sentences = {
                language: text.rstrip(".! ") or text for language, text in sentences.items()
            }
        if rng.random() < 0.06:
            source = next(iter(sentences))
            sentences = sentences | {source: lower(sentences[source])}
        return sentences, figures

    def pick_term(self, sentences: Sentences, rng: random.Random) -> Matches | None:
        """A random content word of the source and its counterpart in every other language."""
        source, text = next(iter(sentences.items()))
        terms = [match for match in WORD.finditer(text) if self._aligner.is_term(source, match[0])]
        rng.shuffle(terms)
        return next(filter(None, (self._align(sentences, source, t) for t in terms[:3])), None)

    def random_word(self, language: str, like: str, rng: random.Random) -> str:
        word = lower(rng.choice(self._words[language]))
        return word.capitalize() if like[0].isupper() else word

    def _align(self, sentences: Sentences, source: str, word: re.Match[str]) -> Matches | None:
        matches = {}
        for language, text in sentences.items():
            is_source = language == source
            match = word if is_source else self._aligner.find(word[0], source, text, language)
            if match is None:
                return None
            matches[language] = match
        return matches

    def _vary_names(self, sentences: Sentences, free: list[str], rng: random.Random) -> Sentences:
        """Names become placeholders, or made-up names that can only be copied."""
        if len(sentences) == 1:
            return sentences
        (source, first), *others = sentences.items()
        draw = rng.random()
        for name in WORD.findall(first):
            stem = name[: max(3, len(name) - 1)]
            if len(name) < 3 or name.islower() or not all(stem in text for _, text in others):
                continue
            if self._lexicon.is_carried_over(source, name, not first.startswith(name)):
                share = _HIDDEN_NAMES_SHARE
            else:
                share = _OTHER_NAMES_SHARE * self._lexicon.is_name(name)
            # An ending may differ, as in Mary and Marie, or Tom and Tomovi.
            pattern = rf"\b{stem}[^\W\d_]{{0,4}}?(?=s?\b)"
            if free and draw < share and (matches := _find_in_all(sentences, pattern)):
                is_made_up = rng.random() < _MADE_UP_SHARE
                word = self._made_up_name(list(sentences), rng) if is_made_up else free.pop()
                sentences = _replace(sentences, matches, word)
        # As in serving, a first and a last name share one placeholder.
        for run in _NAME_RUN.findall(next(iter(sentences.values()))):
            if matches := _find_in_all(sentences, run):
                sentences = _replace(sentences, matches, run[0])
        return sentences

    def _made_up_name(self, languages: Sequence[str], rng: random.Random) -> str:
        first, second = (rng.choice(self._words[rng.choice(languages)]) for _ in range(2))
        return lower(first[: rng.randint(2, 4)] + second[-rng.randint(2, 4) :]).capitalize()


def first_count(text: str, language: str) -> str:
    """In digits, the first number that stands before a word in lower case; else nothing."""
    values = _spelt_values(language)
    found = re.search(
        rf"(?i)(?<![\w.,:-])(\d+(?:[.,]\d+)?|{'|'.join(values)}) (?-i:[a-zß-ž])", text
    )
    return values.get(lower(found[1]), found[1]) if found else ""


@cache
def _spelt_values(language: str) -> dict[str, str]:
    numerals = language_of(language).numerals
    return {form: str(value) for value, forms in numerals.items() if value < 100 for form in forms}


def _with_count_in_digits(sentences: Sentences) -> Sentences:
    source, text = next(iter(sentences.items()))
    value, matches = first_count(text, source), {}
    for language, text in sentences.items():
        forms = [form for form, own in _spelt_values(language).items() if own == value]
        forms += filter(None, [language_of(language).ones] * (value == "1"))
        pattern = rf"(?i)(?<![\w'-])(?:{'|'.join([re.escape(value), *forms])})(?= )"
        if not (value and (match := re.search(pattern, text))):
            return sentences
        matches[language] = match
    return _replace(sentences, matches, value)


def _hide_numbers(sentences: Sentences, free: list[str]) -> tuple[Sentences, Figures]:
    """1,000 and 1.000 and 1 000 are one figure, and its sign or unit is part of it."""
    source, figures = next(iter(sentences)), {}
    for number in DIGITS.findall(sentences[source])[: len(free)]:
        digits = "[.,: /]?".join(re.findall(r"\d+", number))
        bare = rf"(?<![\d.,:]){digits}(?![.,:]?\d)"
        matches = _find_in_all(sentences, rf"[$€£]?{bare}(?: ?[%$€£])?")
        if matches and len({re.sub(r"[^%$€£]", "", m[0]) for m in matches.values()}) > 1:
            matches = _find_in_all(sentences, bare)
        if matches:
            mark, own = free.pop(), matches[source]
            is_ordinal = own.string[own.end() : own.end() + 1].isalpha()
            figures[mark] = "" if is_ordinal else own[0]
            sentences = _replace(sentences, matches, mark)
    return sentences, figures


def _hide_verbatim(sentences: Sentences, free: dict[Kind, list[str]]) -> Sentences:
    """Tags, addresses and format strings become the placeholders that serving makes of them."""
    source = next(iter(sentences.values()))
    for start, end, kind, *_ in find_verbatim(source):
        # Two of each kind are left for the other rewrites.
        if free[kind][2:] and (matches := _find_in_all(sentences, re.escape(source[start:end]))):
            mark = free[kind].pop()
            sentences = _replace(sentences, matches, f" {mark} " if kind == Kind.MARKUP else mark)
    return sentences


def _find_in_all(sentences: Sentences, pattern: str) -> Matches | None:
    found = {language: re.search(pattern, text) for language, text in sentences.items()}
    matches = {language: match for language, match in found.items() if match}
    return matches if len(matches) == len(sentences) else None


def _replace(sentences: Sentences, matches: Matches, template: str) -> Sentences:
    return {
        language: text[: match.start()] + match.expand(template) + text[match.end() :]
        for language, text in sentences.items()
        for match in [matches[language]]
    }
