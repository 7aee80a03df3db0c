"""Hiding from the network what it must only carry over, and putting that back in its output."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from twinserve_models.kermit.text.lexicon import RARE_COUNT, Lexicon
from twinserve_models.kermit.text.sentences import Sentence
from twinserve_models.kermit.text.spelling import (
    PLACEHOLDERS,
    PLACEHOLDERS_PER_KIND,
    WORD,
    Kind,
    lower,
    placeholder,
    plain_spelling,
)
from twinserve_models.kermit.text.verbatim import Verbatim, blank_out, whole_words

_CURRENCY = "[$€£¥¢₹₩₽]"
_SPACE = r"[ \u00a0\u202f]"
# A word, a mark, or a figure with all that belongs to it: -$1,500.25, 10:30am, 20 %.
_CHUNK = re.compile(
    rf"""(?: (?<![^\s(]) [-−+±] (?={_CURRENCY}?\d) )?
    (?: {_CURRENCY} (?=\d) )?
    [\w\u0300-\u036f]+
    (?: (?<=\d) (?: [.,:/] (?=\d) | {_SPACE} (?=\d{{3}}\b) ) \w+ )*
    (?: (?<=\d) {_SPACE}? (?: % | {_CURRENCY} | °[CF]? ) (?!\w) )?
    | \S""",
    re.VERBOSE,
)
_FIGURE = re.compile(r"\W{0,2}\d")
_NUMBER_WITH_ENDING = re.compile(r"\d+(?=(?:st|nd|rd|th|e|er|ème|h)$)")
# German capitalises every noun, so only a title shows that the next word is a name.
_AFTER_TITLE = re.compile(
    r"(?:\b([Dd]ie|[Dd]e[mnr]|\w*[Ee]ine?[mnr]?) )?\b(?:Herrn?|Frau|Dr\.|Prof\.) $"
)
_PLACEHOLDER = re.compile(f"[{PLACEHOLDERS}]")
_MARKUP = re.compile(f"( ?)([{placeholder(Kind.MARKUP, 0)}-{PLACEHOLDERS[-1]}])( ?)")


class Hidden(NamedTuple):
    text: str
    kind: Kind
    # Markup takes its spacing from the source: `<b>` hugs the next word, an emoji does not.
    space_before: bool = True
    space_after: bool = True


@dataclass
class ProtectedSentence:
    text: str  # in plain spelling and ordinary case, with placeholders
    hidden: dict[str, Hidden]  # by placeholder, in the source's order
    is_shouted: bool = False
    overflows: bool = False  # it needs more placeholders than there are
    rare_words: list[str] = field(default_factory=list)

    def mask(self, translation: str) -> str:
        """A given translation in plain spelling, with placeholders for the same strings.

        Figures count as the same in each language's way of writing them: $3.50 and 3,50 $.
        """
        text = self.mask_exactly(translation)
        free = {
            mark: _figure_parts(hidden.text)
            for mark, hidden in self.hidden.items()
            if hidden.kind == Kind.NUMBER and mark not in text
        }

        def hide(chunk: re.Match[str]) -> str:
            parts = _figure_parts(chunk[0])
            mark = next((mark for mark in free if free[mark] == parts), None)
            free.pop(mark or "", None)
            return mark or chunk[0]

        return plain_spelling(_CHUNK.sub(hide, text) if free else text)

    def mask_exactly(self, text: str) -> str:
        """`text` with a placeholder for the first occurrence of each hidden string."""
        free = {mark: hidden.text for mark, hidden in self.hidden.items()}

        def hide(match: re.Match[str]) -> str:
            mark = next((mark for mark, text in free.items() if text == match[0]), None)
            if mark is None:
                return match[0]
            del free[mark]
            return f" {mark} " if self.hidden[mark].kind == Kind.MARKUP else mark

        text = _PLACEHOLDER.sub(" ", text)
        return whole_words(free.values()).sub(hide, text) if free else text

    def restore(self, output: str, others: Mapping[str, str]) -> str:
        """Put back the hidden strings, and those that `others` has for its own marks.

        Markup keeps the source's order, so tags still nest.
        """
        markup = iter(mark for mark, hidden in self.hidden.items() if hidden.kind == Kind.MARKUP)

        def respace(match: re.Match[str]) -> str:
            mark = next(markup)
            hidden = self.hidden[mark]
            if not (hidden.space_before or hidden.space_after):
                return mark + match[3]
            return match[1] * hidden.space_before + mark + match[3] * hidden.space_after

        # One pass, since any of the strings may itself hold a character that is a mark.
        strings = {mark: hidden.text for mark, hidden in self.hidden.items()} | dict(others)
        return _MARKUP.sub(respace, output).translate(str.maketrans(strings))


class Protector:
    def __init__(self, lexicon: Lexicon, characters: Set[str], language: str) -> None:
        self._characters = characters
        self._lexicon = lexicon
        self._language = language
        self._counts = lexicon.counts[language]

    def protect(self, sentence: Sentence, exempt: Sequence[range] = ()) -> ProtectedSentence:
        """`exempt` are offsets, such as glossary terms, whose words are never hidden."""
        text = sentence.text
        words_only = blank_out(text, sentence.verbatim)
        is_shouted = words_only.isupper() and len("".join(WORD.findall(words_only))) > 3
        spans, rare_words = list(sentence.verbatim), []
        for chunk in _CHUNK.finditer(words_only):
            if any(chunk.start() in offsets for offsets in exempt):
                continue
            word = plain_spelling(chunk[0])
            is_rare = word.isalpha() and self._lexicon.count(self._language, word) < RARE_COUNT
            if number := _NUMBER_WITH_ENDING.match(chunk[0]):
                spans.append(Verbatim(chunk.start(), chunk.start() + number.end(), Kind.NUMBER))
            elif is_rare and word.istitle() and _follows_title(text, chunk.start()):
                spans.append(Verbatim(*chunk.span(), Kind.NAME))
            elif (kind := self._kind_to_hide(word, is_shouted)) is not None:
                spans.append(Verbatim(*chunk.span(), kind))
            if is_rare:
                rare_words.append(chunk[0])
        protected = _hide(text, _join_neighbours(text, sorted(spans)))
        protected.text = self.ordinary_case(protected.text, is_shouted or words_only.islower())
        protected.is_shouted, protected.rare_words = is_shouted, rare_words
        return protected

    def ordinary_case(self, text: str, recase: bool) -> str:
        """Give words in capitals their usual case, or with `recase` all words."""

        def usual(match: re.Match[str]) -> str:
            word = match[0]
            is_odd = recase or (word.isupper() and len(word) > 1)
            is_clitic = text[match.start() - 1 : match.start()] == "'" and len(word) < 3
            if is_odd and is_clitic:
                return lower(word)
            return self._lexicon.usual_case(self._language, word) if is_odd else word

        text = WORD.sub(usual, text)
        return text[:1].upper() + text[1:]

    def _kind_to_hide(self, word: str, is_shouted: bool) -> Kind | None:
        if _FIGURE.match(word):
            return Kind.NUMBER
        if not set(lower(word)) <= self._characters:
            return Kind.NAME if any(character.isalnum() for character in word) else Kind.MARKUP
        if not word.isalpha():
            return Kind.NAME if any(character.isalnum() for character in word) else None
        if len(word) == 1 or self._lexicon.count(self._language, word) >= RARE_COUNT:
            return None
        if (
            word[0].isupper()
            and not is_shouted
            and not self._lexicon.capitalises_nouns(self._language)
        ):
            # It is a name, unless the capital only opens the sentence or marks a title.
            return None if self._has_known_stem(word, lambda w: self._counts[w]) else Kind.NAME
        # A word that the network cannot even guess at is more use copied than garbled.
        is_guessable = self._has_known_stem(word, lambda w: self._lexicon.count(self._language, w))
        return None if is_guessable or self._is_compound(word) else Kind.NAME

    def _has_known_stem(self, word: str, count: Callable[[str], int]) -> bool:
        stems = [lower(word)[: len(word) - cut] for cut in range(4)]
        return count(stems[0]) > 0 or any(count(s) >= RARE_COUNT for s in stems if len(s) > 4)

    def _is_compound(self, word: str) -> bool:
        parts = [part for cut in range(3, len(word) - 2) for part in (word[:cut], word[cut:])]
        known = (p for p in parts if self._lexicon.count(self._language, p) >= RARE_COUNT)
        return any(len(part) > 3 and not self._is_only_a_name(part) for part in known)

    def _is_only_a_name(self, word: str) -> bool:
        """Capitalised in another language too, which a German noun is not."""
        others = (c for key, c in self._lexicon.counts.items() if key != self._language)
        name = word.capitalize()
        return self._lexicon.is_name(name) and any(counts[name] for counts in others)


def _figure_parts(text: str) -> tuple[list[str], list[str]]:
    """Its groups of digits, and its signs and units in any order."""
    return re.findall(r"\d+", text), sorted(re.sub(r"[\d\s.,]", "", text))


def _follows_title(text: str, position: int) -> bool:
    """With an article, "Frau" is only a woman."""
    title = _AFTER_TITLE.search(text, max(0, position - 20), position)
    return title is not None and title[1] is None


def _join_neighbours(text: str, spans: Sequence[Verbatim]) -> list[Verbatim]:
    """A first and a last name, or a run of tags, need only one placeholder."""
    joined: list[Verbatim] = []
    for span in spans:
        last = joined[-1] if joined else None
        between = text[last.end : span.start] if last else None
        if last and last.kind == span.kind and between in _JOINS[span.kind]:
            joined[-1] = last._replace(end=span.end)
        else:
            joined.append(span)
    return joined


_JOINS: Mapping[Kind, tuple[str, ...]] = {
    Kind.NAME: ("", " ", "-"),
    Kind.NUMBER: ("", "-", "–"),
    Kind.MARKUP: ("", " "),
}


def _hide(text: str, spans: Sequence[Verbatim]) -> ProtectedSentence:
    used: Counter[Kind] = Counter()
    hidden, parts, position = {}, [], 0
    for start, end, kind in spans:
        mark = placeholder(kind, used[kind] % PLACEHOLDERS_PER_KIND)
        used[kind] += 1
        before, after = text[start - 1 : start], text[end : end + 1]
        hidden[mark] = Hidden(text[start:end], kind, before.isspace(), after.isspace())
        if kind == Kind.MARKUP:
            mark = f" {mark} " if after.isalnum() else f" {mark}"
        parts += [text[position:start], mark]
        position = end
    overflows = max(used.values(), default=0) > PLACEHOLDERS_PER_KIND
    return ProtectedSentence(
        plain_spelling("".join(parts) + text[position:]), hidden, overflows=overflows
    )
