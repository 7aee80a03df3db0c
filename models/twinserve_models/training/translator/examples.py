"""The training mix: which rows, languages, objectives and given words make up each batch."""

import random
from collections.abc import Sequence
from itertools import accumulate

from torch.utils.data import Dataset

from twinserve_models.data.alignment import Aligner
from twinserve_models.data.corpus import Corpus, Row, row_weights
from twinserve_models.kermit.jobs.phrases import with_terms
from twinserve_models.kermit.network.canvas import LINKS, Segment, Token, size
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.training.translator.augmentation import Augmenter, Sentences
from twinserve_models.training.translator.canvases import sample_example
from twinserve_models.training.translator.loss import Example
from twinserve_models.training.translator.recipe import Recipe

_MAX_LANGUAGES = 4  # on one canvas
_GLOSSARY_SHARE = 0.08
_SWAPPED_TERM_SHARE = 0.4
_PARTIAL_SHARE = 0.05
_JOINED_SHARE = 0.03


class Batches(Dataset[list[Example]]):
    """Item n is the batch of step n, the same in every process and after every resumption."""

    def __init__(self, corpora: Sequence[Corpus], model: Kermit, recipe: Recipe) -> None:
        self._recipe = recipe
        self._vocabulary = model.vocabulary
        self._languages = model.languages
        self._rows = [row for corpus in corpora for row in corpus.rows]
        self._augmenter = Augmenter(Aligner(self._rows), model.lexicon)
        self._cumulative_weights = list(accumulate(mix_weights(corpora, recipe.language_balance)))

    def __getitem__(self, step: int) -> list[Example]:
        rng = random.Random(f"{self._recipe.seed}/{step}")
        examples, tokens = [], 0
        while tokens < self._recipe.batch_tokens:
            examples.append(self._example(rng))
            tokens += size(examples[-1].canvas)
        return examples

    def _example(self, rng: random.Random) -> Example:
        row = self._pick_row(rng)
        languages, sources = self._pick_languages(row, rng)
        sentences = {language: rng.choice(row[language]) for language in languages}
        # Two sentences as one show the network longer canvases than the corpora hold.
        if rng.random() < _JOINED_SHARE and (other := self._pick_row(rng)).keys() >= {*languages}:
            sentences = {key: f"{text} {other[key][0]}" for key, text in sentences.items()}
        if sources:
            sentences = self._augmenter.augment(sentences, rng)
        tokens = {language: self._vocabulary.encode(text) for language, text in sentences.items()}
        draw = rng.random()
        if sources and draw < _GLOSSARY_SHARE:
            languages = languages[: sources + 1]  # as in serving, where it gets its own canvas
            tokens |= self._with_glossary({key: sentences[key] for key in languages}, rng)
        segments = [
            Segment(self._languages.index(language), tokens[language], is_open=number >= sources)
            for number, language in enumerate(languages)
        ]
        given = [{i for i, token in enumerate(s.tokens) if token.link} for s in segments]
        if draw > 1 - _PARTIAL_SHARE:
            given = [self._random_words(segment.tokens, rng) for segment in segments]
        return sample_example(segments, given, self._recipe.tree_temperature, rng)

    def _pick_row(self, rng: random.Random) -> Row:
        return rng.choices(self._rows, cum_weights=self._cumulative_weights)[0]

    def _pick_languages(self, row: Row, rng: random.Random) -> tuple[list[str], int]:
        """The canvas's languages, and how many of them, from the left, are finished sources."""
        languages = rng.sample(list(row), len(row))
        first = next(iter(row))
        if rng.random() < self._recipe.first_language_as_source:
            languages.sort(key=lambda language: language != first)
        languages = languages[:_MAX_LANGUAGES]
        shares = self._recipe.objectives
        objective = rng.choices(list(shares), list(shares.values()))[0]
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


def mix_weights(corpora: Sequence[Corpus], balance: float) -> list[float]:
    """The chance of drawing each row of each corpus, in order."""
    weights = []
    for corpus in corpora:
        within = row_weights(corpus.rows, balance)
        scale = corpus.weight / sum(within)
        weights += [weight * scale for weight in within]
    return weights
