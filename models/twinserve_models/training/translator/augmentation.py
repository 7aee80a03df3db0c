"""Rewrites of training sentences that teach what real text needs and corpora hardly show.

Each takes a sentence in several languages, the source first, and changes all of them alike.
"""

import random
import re
from collections.abc import Sequence

from twinserve_models.data.alignment import Aligner
from twinserve_models.kermit.text.lexicon import Lexicon
from twinserve_models.kermit.text.spelling import (
    NUMBER,
    PLACEHOLDERS_PER_KIND,
    WORD,
    Kind,
    lower,
    placeholder,
)
from twinserve_models.kermit.text.verbatim import find_verbatim

Sentences = dict[str, str]
Matches = dict[str, re.Match[str]]

# Digits are rare in the corpora, so counts that are spelt out teach the number placeholder too.
_ENGLISH_COUNT = re.compile(r"\b(?i:two|three|four|five|six|seven|eight|nine|ten|twenty|thirty)\b")


class Augmenter:
    def __init__(self, aligner: Aligner, lexicon: Lexicon) -> None:
        self._aligner = aligner
        self._lexicon = lexicon
        self._words = {
            language: sorted(word for word in counts if len(word) > 3) or sorted(counts)
            for language, counts in lexicon.counts.items()
        }

    def augment(self, sentences: Sentences, rng: random.Random) -> Sentences:
        free = {
            kind: [placeholder(kind, i) for i in rng.sample(range(PLACEHOLDERS_PER_KIND), k=8)]
            for kind in Kind
        }
        sentences = _hide_verbatim(sentences, free)
        draw = rng.random()
        if draw < 0.015 and (term := self.pick_term(sentences, rng)):
            return {language: match[0] for language, match in term.items()}
        if draw > 0.97 and (term := self.pick_term(sentences, rng)):
            sentences = _replace(sentences, term, free[Kind.NAME].pop())
        elif draw > 0.94 and (term := self.pick_term(sentences, rng)):
            opening = free[Kind.MARKUP].pop() if rng.random() < 0.7 else ""
            sentences = _replace(sentences, term, rf"{opening} \g<0> {free[Kind.MARKUP].pop()} ")
            sentences = {key: re.sub(r"\s+([.,])", r"\1", text) for key, text in sentences.items()}
        sentences = self._hide_numbers(sentences, free[Kind.NUMBER], rng)
        sentences = self._vary_names(sentences, free[Kind.NAME], rng)
        if rng.random() < 0.06:
            sentences = {
                language: text.rstrip(".! ") or text for language, text in sentences.items()
            }
        if rng.random() < 0.06:
            source = next(iter(sentences))
            sentences = sentences | {source: lower(sentences[source])}
        return sentences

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

    def _hide_numbers(self, sentences: Sentences, free: list[str], rng: random.Random) -> Sentences:
        for number in NUMBER.findall(next(iter(sentences.values())))[: len(free) - 1]:
            pattern = rf"(?<![\d.,:]){re.escape(number)}(?![.,:]?\d)"
            if matches := _find_in_all(sentences, pattern):
                sentences = _replace(sentences, matches, free.pop())
        count = _ENGLISH_COUNT.search(sentences.get("en", ""))
        if count and rng.random() < 0.15 and (matches := self._align(sentences, "en", count)):
            sentences = _replace(sentences, matches, free.pop())
        return sentences

    def _vary_names(self, sentences: Sentences, free: list[str], rng: random.Random) -> Sentences:
        """A name becomes a placeholder, or a made-up name that can only be copied."""
        if len(sentences) == 1:
            return sentences
        for name in WORD.findall(next(iter(sentences.values())))[:40]:
            if len(name) < 3 or not free or not self._lexicon.is_name(name):
                continue
            draw = rng.random()
            # An ending may differ, as in Mary and Marie, or Tom and Tomovi.
            stem = name[: max(3, len(name) - 1)]
            matches = _find_in_all(sentences, rf"\b{stem}[^\W\d_]{{0,3}}?(?=s?\b)")
            if matches and draw < 0.3:
                sentences = _replace(sentences, matches, free.pop())
            elif matches and draw < 0.4:
                sentences = _replace(sentences, matches, self._made_up_name(list(sentences), rng))
        return sentences

    def _made_up_name(self, languages: Sequence[str], rng: random.Random) -> str:
        first, second = (rng.choice(self._words[rng.choice(languages)]) for _ in range(2))
        return lower(first[: rng.randint(2, 4)] + second[-rng.randint(2, 4) :]).capitalize()


def _hide_verbatim(sentences: Sentences, free: dict[Kind, list[str]]) -> Sentences:
    """Tags, addresses and format strings become the placeholders that serving makes of them."""
    source = next(iter(sentences.values()))
    for start, end, kind in find_verbatim(source):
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
