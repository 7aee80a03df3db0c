"""Training examples: which languages, objective and given words a row is shown with."""

import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from twinserve_models.data.alignment import Aligner
from twinserve_models.data.corpus import Corpus, Row
from twinserve_models.kermit.jobs.phrases import with_terms
from twinserve_models.kermit.network.canvas import LINKS, Segment, Token
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import NO_TAG, Tag
from twinserve_models.kermit.network.vocabulary import count_tags
from twinserve_models.training.translator.augmentation import Augmenter, Sentences
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.tagging import Tagger, for_counts, has_count

SAMPLE_ROWS = 50_000

_MAX_LANGUAGES = 4  # on one canvas
_GLOSSARY_SHARE = 0.07
_SWAPPED_TERM_SHARE = 0.4
_PARTIAL_SHARE = 0.04
_JOINED_SHARE = 0.04
_JOINED_CHARACTERS = 100
_FIRST_IN_AN_APP = 0.85  # how often its first language is the source: apps are written in one
_ORDERS_SHARE = 0.3  # of the rows that are sought for their form of address
_TAGGED_COUNTS_SHARE = 0.9  # a format string's count is not known
_COUNTS = (Tag.ONE, *[Tag.TWO_TO_FOUR] * 3, *[Tag.MORE_OR_NONE] * 5)


class Example(NamedTuple):
    """Finished sentences, the sources first."""

    segments: list[Segment]
    given: list[set[int]]  # for each segment, the positions that are there from the first round


class Examples:
    def __init__(
        self, mix: Mix, sample: Sequence[Row], model: Kermit, recipe: Recipe, is_plain: bool = False
    ) -> None:
        """`sample` shows which words translate each other. If `is_plain`, no tag has an effect."""
        self._is_plain = is_plain
        self._mix = mix
        self._recipe = recipe
        self._vocabulary = model.vocabulary
        self._languages = model.languages
        self._augmenter = Augmenter(Aligner(sample), model.lexicon)
        self._tagger = Tagger(model, mix.corpora, sample)
        self._tags_counts = "counts" in model.tags and not is_plain

    def draw(self, rng: random.Random) -> Example:
        recipe, tagger = self._recipe, self._tagger
        [objective] = rng.choices(list(recipe.objectives), list(recipe.objectives.values()))
        draw = rng.random() if objective != "joint" and not self._is_plain else 1.0
        is_for_address = draw < recipe.address_share
        is_for_count = 0 <= draw - recipe.address_share < recipe.count_share
        if is_for_address:
            is_order = rng.random() < _ORDERS_SHARE
            corpus, row = self._mix.seek(partial(tagger.teaches_address, is_order=is_order), rng)
        elif is_for_count:
            corpus, row = self._mix.seek(partial(has_count, wanted=rng.choice(_COUNTS)), rng)
        else:
            corpus, row = self._mix.draw(rng, joint=objective == "joint")
        languages, sources = self._pick_languages(corpus, row, objective, rng)
        if is_for_count and len(for_counts(row)) > 1:
            languages, sources = for_counts(row), 1
        sentences = {language: rng.choice(row[language]) for language in languages}
        domain, addresses, figures = NO_TAG, dict[str, Tag](), dict[str, str]()
        if sources:
            domain = NO_TAG if self._is_plain else tagger.domain(corpus, rng)
            # Two sentences as one show longer canvases than a corpus of short ones holds.
            if rng.random() < _JOINED_SHARE and not domain:
                sentences = _joined(sentences, self._mix.draw(rng)[1])
            addresses = tagger.idle_addresses(sentences, sources, rng)
            if not (addresses or self._is_plain):
                sentences, addresses = tagger.with_addresses(
                    sentences, sources, is_for_address, rng
                )
            sentences, figures = self._augmenter.augment(sentences, rng, is_for_count)
        tokens = {language: self._vocabulary.encode(text) for language, text in sentences.items()}
        draw = rng.random()
        if sources and draw < _GLOSSARY_SHARE:
            languages = languages[: sources + 1]  # as in serving, where it gets its own canvas
            tokens |= self._with_glossary({key: sentences[key] for key in languages}, rng)
        segments = [
            Segment(
                self._languages.index(language),
                tokens[language],
                is_open=number >= sources,
                tags=domain | addresses.get(language, NO_TAG),
            )
            for number, language in enumerate(languages)
        ]
        if self._tags_counts and rng.random() < _TAGGED_COUNTS_SHARE:
            segments[0].counts = count_tags(sentences[languages[0]], figures)
        if draw > 1 - _PARTIAL_SHARE:
            return Example(segments, [self._random_words(s.tokens, rng) for s in segments])
        return Example(segments, [{i for i, t in enumerate(s.tokens) if t.link} for s in segments])

    def _pick_languages(
        self, corpus: Corpus, row: Row, objective: str, rng: random.Random
    ) -> tuple[list[str], int]:
        """The canvas's languages, and how many of them, from the left, are finished sources."""
        languages = rng.sample(list(row), len(row))
        first = next(iter(row))
        share = _FIRST_IN_AN_APP if corpus.interface else self._recipe.first_language_as_source
        if rng.random() < share:
            languages.sort(key=lambda language: language != first)
        languages = languages[:_MAX_LANGUAGES]
        if objective == "joint" or len(languages) == 1:
            return languages if rng.random() < 0.8 else languages[: rng.randint(1, 2)], 0
        if objective == "bilingual":
            return languages[:2], 1
        if objective == "multi_source" and len(languages) > 2:
            return languages, rng.randint(2, len(languages) - 1)
        return languages, 1

    def _with_glossary(self, sentences: Sentences, rng: random.Random) -> dict[str, list[Token]]:
        """Link a word or two of the last language, and put them in the source's words' place."""
        source, *_, target = sentences
        pair = {language: sentences[language] for language in (source, target)}
        terms: dict[str, dict[range, int]] = {source: {}, target: {}}
        for link in rng.sample(range(1, LINKS + 1), rng.choice([1, 1, 2])):
            matches = self._augmenter.pick_term(pair, rng) or {}
            found = {language: range(*match.span()) for language, match in matches.items()}
            if not any(offsets in terms[language] for language, offsets in found.items()):
                for language, offsets in found.items():
                    terms[language][offsets] = link
        # Any word in the counterpart's place teaches the network to trust the link.
        if terms[target] and rng.random() < _SWAPPED_TERM_SHARE:
            last = max(terms[target], key=lambda offsets: offsets.start)
            text = pair[target]
            word = self._augmenter.random_word(target, text[last.start :], rng)
            pair[target] = text[: last.start] + word + text[last.stop :]
            terms[target][range(last.start, last.start + len(word))] = terms[target].pop(last)
        tokens = {key: self._vocabulary.encode_linked(pair[key], terms[key]) for key in pair}
        links = dict.fromkeys(token.link for token in tokens[source] if token.link)
        given = [[token for token in tokens[target] if token.link == link] for link in links]
        return tokens | {source: with_terms(tokens[source], given)}

    def _random_words(self, tokens: Sequence[Token], rng: random.Random) -> set[int]:
        """The positions of a few whole words, as `partial` would give them."""
        positions, is_given = set(), False
        for position, token in enumerate(tokens):
            if not self._vocabulary.continues_word(token.piece):
                is_given = rng.random() < 0.2
            if is_given:
                positions.add(position)
        return positions


def _joined(sentences: Sentences, other: Row) -> Sentences:
    if not other.keys() >= sentences.keys():
        return sentences
    joined = {key: f"{text} {other[key][0]}" for key, text in sentences.items()}
    return joined if len(next(iter(joined.values()))) <= 2 * _JOINED_CHARACTERS else sentences
